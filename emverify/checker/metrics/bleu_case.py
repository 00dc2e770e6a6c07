"""Hypotheses with their references, and the kinds of them in each regime."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from emverify.checker.cases import Dice, Kind, each_changed, kind, shorter

Tokens = tuple[str, ...]
Segment = tuple[Tokens, ...]  # a hypothesis, then its references


@dataclass(frozen=True)
class BleuCase:
    segments: tuple[Segment, ...]
    order: int

    @property
    def work(self) -> float:
        return 15 + sum(2 + len(tokens) * self.order / 20 for s in self.segments for tokens in s)

    @property
    def sizes(self) -> dict[str, int]:
        return {
            "sentences": len(self.segments),
            "words": max(len(segment[0]) for segment in self.segments),
            "references": max(map(len, self.segments)) - 1,
            "orders": self.order,
        }

    @property
    def is_plain(self) -> bool:
        """Whether no hypothesis is shorter than the order, and none has a length tie."""
        gaps = [{len(reference) - len(s[0]) for reference in s[1:]} for s in self.segments]
        ties = (
            min(map(abs, own)) > 0 and {min(map(abs, own)), -min(map(abs, own))} <= own
            for own in gaps
        )
        return not any(ties) and all(len(segment[0]) >= self.order for segment in self.segments)

    def argument(self, name: str) -> Any:
        if name == "hypotheses":
            return [list(segment[0]) for segment in self.segments]
        if name == "references":
            return [list(map(list, segment[1:])) for segment in self.segments]
        return self.order

    def siblings(self, dice: Dice) -> Iterator["BleuCase"]:
        yield replace(self, order=self.order % 4 + 1)
        yield replace(self, segments=tuple((s[0], s[0][1:], s[1][::-1]) for s in self.segments))
        yield replace(self, segments=tuple((s[1][1:], *s[1:]) for s in self.segments))

    def smaller(self) -> Iterator["BleuCase"]:
        yield from (replace(self, segments=new) for new in shorter(self.segments))
        yield from (replace(self, order=order) for order in range(1, self.order))
        yield from (replace(self, segments=new) for new in each_changed(self.segments, _smaller))


def _smaller(segment: Segment) -> Iterator[Segment]:
    yield from ((segment[0], *references) for references in shorter(segment[1:]))
    for length in sorted({len(tokens) for tokens in shorter(max(segment, key=len))}):
        yield tuple(tokens[:length] for tokens in segment)
    if min(map(len, segment)) > 1:
        yield tuple(tokens[1:] for tokens in segment)
    yield from each_changed(segment, shorter)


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
) -> BleuCase:
    words, references = words or LETTERS[: dice.between(2, 6)], dice.between(1, 3)
    sizes = [dice.between(*lengths) for _ in range(count or dice.between(1, 4))]
    return BleuCase(tuple(_segment(dice, words, n, references) for n in sizes), dice.between(1, 4))


def spelt(dice: Dice, vocabularies: list[Tokens]) -> BleuCase:
    """Unrelated sentences beside related ones: any two words taken as equal add matches."""
    words = dice.pick(vocabularies)
    apart = tuple(tuple(dice.pick(words) for _ in range(12)) for _ in range(2))
    same = (apart[0][:4],) * 2
    return BleuCase((same, apart), dice.between(2, 3))


def beside(dice: Dice, hypothesis: int, references: int = 0) -> BleuCase:
    """A hypothesis of this length and number of references, mostly among ordinary ones."""
    case = corpus(dice)
    tokens, *others = _segment(
        dice, LETTERS[:3], hypothesis + 1, references or len(case.segments[0]) - 1
    )
    segments = [(tokens[:hypothesis], *others), *case.segments * dice.chance(0.8)]
    return replace(case, segments=tuple(dice.shuffled(segments)))


def tied(dice: Dice) -> BleuCase:
    """A longer and a shorter reference, equally close or nearly so; or one of equal length."""
    base, gap = tuple(dice.pick(LETTERS) for _ in range(14)), dice.pick((0, 1, 1, 2, 3))
    length = gap + dice.between(2, 7)
    references = [base[: length + gap], base[: length - gap - dice.chance(0.3)]]
    return BleuCase(((base[:length], *dice.shuffled(references)),), dice.between(1, 4))


def unmatched(dice: Dice) -> BleuCase:
    """Some order has no match, in one sentence or in all."""
    words = tuple(dice.shuffled(LETTERS))
    segment = (words, dice.pick([words[::-1], words[4:] + words[2:4] + words[:2], ("x", "y")]))
    others = [(words, words)] * dice.chance(0.3)
    return BleuCase((segment, *others), dice.between(1, 4))


def high_order(dice: Dice, order: int) -> BleuCase:
    return replace(corpus(dice, 2, (4 * order, 5 * order), LETTERS[:2]), order=order)


def repetitive(dice: Dice, length: int) -> BleuCase:
    """One n-gram, more often than a narrow integer can count."""
    return BleuCase(((("a",) * length + ("b",), ("a",) * (length - 20), ("b", "a") * 9),), 2)


def last_reference(dice: Dice, count: int) -> BleuCase:
    """Only the last of many references is close."""
    others = (_segment(dice, LETTERS, dice.between(2, 5), 0)[0] for _ in range(count - 1))
    hypothesis, close = _segment(dice, LETTERS, 12, 1)
    return BleuCase(((hypothesis, *others, close + hypothesis[-2:]),), 2)


def brief(dice: Dice, share: float) -> BleuCase:
    """A brevity penalty near `share` of the decades that the precision allows."""
    return BleuCase(
        ((("a", "b"), ("a", "b") * round(share * dice.decades * 2.3)),), dice.between(1, 2)
    )


def _types(count: int) -> list[str]:
    return [f"w{i}" for i in range(count)]


def bulky(dice: Dice, count: int, length: int, order: int) -> BleuCase:
    """Counts whose sum, or whose product over the orders, overflows a fixed-size integer."""
    pairs = (_segment(dice, LETTERS, length, 1) for _ in range(count))
    return BleuCase(tuple((words, other + other[: length // 5]) for words, other in pairs), order)


def empty_reference(dice: Dice) -> BleuCase:
    """The closest reference has no words."""
    length = dice.between(1, 3)
    references = dice.shuffled([(), LETTERS[:length] * 3])
    return BleuCase(((LETTERS[:length], *references),), dice.between(1, length))


def varied(dice: Dice, types: int) -> BleuCase:
    return replace(corpus(dice, types // 15, (15, 25), _types(types)), order=4)


def repeated(dice: Dice) -> BleuCase:
    case = corpus(dice, 2)
    return replace(case, segments=case.segments[:1] + case.segments)


KINDS: dict[str, list[Kind[BleuCase]]] = {
    "ordinary": [Kind("related sentences", corpus, 80)],
    "boundary": [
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
    "extreme": [kind("brevity beyond reach", brief, share) for share in (1.1, 1.5)],
}
