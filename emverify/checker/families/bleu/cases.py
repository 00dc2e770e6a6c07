"""Hypotheses with their references, and the kinds of them in each regime."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from emverify.checker.search.dice import Dice, Kind, Kinds, kind

Tokens = tuple[str, ...]
Segment = tuple[Tokens, ...]  # a hypothesis, then its references


@dataclass(frozen=True)
class Translations:
    segments: tuple[Segment, ...]
    order: int


LETTERS = tuple("abcdef")
COLLIDING: list[Tokens] = [("a", "b", "ab", "ba", "aa"), ("1", "2", "12", "21", "01")]
COLLIDING += [("a", "b", f"a{s}b", f"b{s}a", f"a{s}a") for s in "_-,|"]
COLLIDING += [tuple(f"{'long' * 10}{letter}" for letter in "abc")]
CASED = [("the", "The", "THE", "cat", "Cat"), ("é", "É", "e", "e\u0301", "ß", "ss")]
MARKED = [("a", ".", ",", "a.", "it's", "&amp;", "&"), ("a", "<s>", "</s>", "<pad>", "<unk>", "0")]


def _edited(dice: Dice, base: Tokens, words: Sequence[str], rate: float) -> Tokens:
    def edit(word: str) -> Tokens:
        return dice.pick([(), (dice.pick(words),), (word, word), (word, dice.pick(words))])

    return tuple(w for word in base for w in (edit(word) if dice.chance(rate) else (word,))) or base


def _segment(dice: Dice, words: Sequence[str], length: int, references: int) -> Segment:
    """Variations on one sentence, so that long n-grams match too."""
    base, rate = tuple(dice.pick(words) for _ in range(length)), dice.pick((0.1, 0.2, 0.4))
    return tuple(_edited(dice, base, words, rate) for _ in range(references + 1))


def corpus(
    dice: Dice, count: int = 0, lengths: tuple[int, int] = (5, 10), words: Sequence[str] = ()
) -> Translations:
    words, references = words or LETTERS[: dice.between(2, 6)], dice.size("references", 1, 3)
    sizes = [dice.between(*lengths) for _ in range(count or dice.size("sequences", 1, 4))]
    return Translations(
        tuple(_segment(dice, words, n, references) for n in sizes), dice.between(1, 4)
    )


def spelt(dice: Dice, vocabularies: list[Tokens]) -> Translations:
    """Unrelated sentences beside related ones: any two words taken as equal add matches."""
    words = dice.pick(vocabularies)
    apart = tuple(tuple(dice.pick(words) for _ in range(12)) for _ in range(2))
    same = (apart[0][:4],) * 2
    return Translations((same, apart), dice.between(2, 3))


def beside(dice: Dice, hypothesis: int, references: int = 0) -> Translations:
    """A hypothesis of this length and number of references, mostly among ordinary ones."""
    case = corpus(dice)
    tokens, *others = _segment(
        dice, LETTERS[:3], hypothesis + 1, references or len(case.segments[0]) - 1
    )
    segments = [(tokens[:hypothesis], *others), *(case.segments if dice.chance(0.8) else ())]
    return replace(case, segments=tuple(dice.shuffled(segments)))


def tied(dice: Dice) -> Translations:
    """A longer and a shorter reference, equally close or nearly so; or one of equal length."""
    base, gap = tuple(dice.pick(LETTERS) for _ in range(14)), dice.pick((0, 1, 1, 2, 3))
    length = gap + dice.between(2, 7)
    references = [base[: length + gap], base[: length - gap - dice.chance(0.3)]]
    return Translations(((base[:length], *dice.shuffled(references)),), dice.between(1, 4))


def unmatched(dice: Dice) -> Translations:
    """Some order has no match, in one sentence or in all."""
    words = tuple(dice.shuffled(LETTERS))
    segment = (words, dice.pick([words[::-1], words[4:] + words[2:4] + words[:2], ("x", "y")]))
    others = [(words, words)] if dice.chance(0.3) else []
    return Translations((segment, *others), dice.between(1, 4))


def high_order(dice: Dice, order: int) -> Translations:
    return replace(corpus(dice, 2, (4 * order, 5 * order), LETTERS[:2]), order=order)


def repetitive(dice: Dice, length: int) -> Translations:
    """One n-gram, more often than a narrow integer can count."""
    return Translations(((("a",) * length + ("b",), ("a",) * (length - 20), ("b", "a") * 9),), 2)


def last_reference(dice: Dice, count: int) -> Translations:
    """Only the last of many references is close."""
    others = (_segment(dice, LETTERS, dice.between(2, 5), 0)[0] for _ in range(count - 1))
    hypothesis, close = _segment(dice, LETTERS, 12, 1)
    return Translations(((hypothesis, *others, close + hypothesis[-2:]),), 2)


def brief(dice: Dice, share: float) -> Translations:
    """A brevity penalty near `share` of the decades that the precision allows."""
    return Translations(
        ((("a", "b"), ("a", "b") * round(share * dice.decades * 2.3)),), dice.between(1, 2)
    )


def _types(count: int) -> list[str]:
    return [f"w{i}" for i in range(count)]


def bulky(dice: Dice, count: int, length: int, order: int) -> Translations:
    """Counts whose sum, or whose product over the orders, overflows a fixed-size integer."""
    pairs = (_segment(dice, LETTERS, length, 1) for _ in range(count))
    return Translations(
        tuple((words, other + other[: length // 5]) for words, other in pairs), order
    )


def empty_reference(dice: Dice) -> Translations:
    """The closest reference has no words."""
    length = dice.between(1, 3)
    references = dice.shuffled([(), LETTERS[:length] * 3])
    return Translations(((LETTERS[:length], *references),), dice.between(1, length))


def varied(dice: Dice, types: int) -> Translations:
    return replace(corpus(dice, types // 15, (15, 25), _types(types)), order=4)


def repeated(dice: Dice) -> Translations:
    case = corpus(dice, 2)
    return replace(case, segments=case.segments[:1] + case.segments)


def written(dice: Dice, text: str, order: int) -> Translations:
    """Segments apart by ";", with the hypothesis and its references apart by "|"."""
    segments = (tuple(tuple(part.split()) for part in one.split("|")) for one in text.split(";"))
    return Translations(tuple(segments), order)


def unrelated(dice: Dice, length: int) -> Translations:
    """So many n-grams without a match that some collide in any table of hashes."""
    common = ("a", "b", "c", "d")
    hypothesis, reference = ((*common, *(f"{c}{i}" for i in range(length))) for c in "hr")
    return Translations(((hypothesis, reference),), 2)


EDGES = [
    *(("only empty hypotheses", text) for text in ("| a", "| a b ; | c | d e")),
    *(("a corpus of one word", text) for text in ("a | a", "a | b", "a | a b", "a | b | a")),
    *(
        ("perfect translations", text)
        for text in ("a b c d | a b c d", "a b c d e | x | a b c d e")
    ),
    ("no word in common", "a b c d | e f g h"),
]
KINDS: Kinds = {
    "ordinary": [Kind("related sentences", corpus, 80)],
    "boundary": [
        *(kind(name, written, text, order) for name, text in EDGES for order in (1, 2, 4)),
        *(kind("short hypotheses", beside, length, count=6) for length in (1, 2, 3)),
        kind("short hypotheses", corpus, 0, (1, 3), count=10),
        kind("empty hypotheses", beside, 0, count=12),
        *(kind("unequal numbers of references", beside, 6, n, count=4) for n in (1, 2, 4)),
        Kind("empty references", empty_reference, 3),
        Kind("length ties", tied, 20),
        Kind("orders without a match", unmatched, 14),
        Kind("repeated sentences", repeated, 6),
        *(kind("words that collide when joined", spelt, [words], count=4) for words in COLLIDING),
        *(kind("words that differ in case", spelt, [words], count=3) for words in CASED),
        *(kind("punctuation and markers", spelt, [words], count=3) for words in MARKED),
        *(kind("high orders", high_order, order, count=2) for order in (5, 6, 9)),
    ],
    "large": [
        *(
            kind("long sentences", corpus, 1, (n, n), _types(30))
            for n in (20, 40, 70, 140, 280, 600, 1100, 5200)
        ),
        *(kind("many different n-grams", unrelated, length) for length in (4200, 66_000)),
        kind("long sentences", corpus, 1, (70_000, 70_000), _types(300), count=0),
        *(
            kind("many sentences", corpus, count, (3, 8))
            for count in (9, 17, 33, 70, 130, 300, 1100)
        ),
        *(kind("many words", bulky, *sizes) for sizes in ((60, 30, 8), (330, 200, 1))),
        kind("many sentences", corpus, 4200, (3, 4)),
        kind("many sentences", corpus, 10_100, (3, 8), count=0),
        *(kind("many word types", varied, count) for count in (300, 3000)),
        *(kind("many references", last_reference, count, count=2) for count in (5, 9, 17, 40)),
        *(kind("repetitive sentences", repetitive, length) for length in (140, 300, 2100)),
        *(kind("very brief hypotheses", brief, share) for share in (0.02, 0.1, 0.9)),
    ],
    "extreme": [kind("the smallest numbers", brief, share) for share in (1.1, 1.5)],
}
