"""The kinds of grammar and sentence in each regime."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.families.pcfg.grammar import Grammar, Rule, Words
from emverify.checker.search.dice import Dice, Kinds, impossible_data, joined, kind

Names = tuple[tuple[str, ...], tuple[str, ...]]  # nonterminals and words
PLAIN: Names = ("S", "A", "B", "C"), ("a", "b", "c", "d")
AWKWARD: list[Names] = [
    (tuple(f"{'Long' * 9}{c}" for c in "SABC"), tuple(f"{'long' * 9}{c}" for c in "abcd")),
    (("NP", "N", "P", "PN"), ("a", "b", "ab", "ba")),  # alike when joined
    (("root", "s", "np", "vp"), ("The", "the", "THE", "S")),  # case tells nothing
    (("1", "0", "10", "01"), (".", "#", "'s", "2")),
    (("TOP", "S", "S'", "@S"), ("s", "top", "<unk>", "é")),
]


@dataclass
class Grower:
    """Grows random trees and keeps their rules, so that each sentence has a parse."""

    dice: Dice
    names: Names
    branching: int = 9  # the most rules with several symbols that one nonterminal gets
    tags: int = 0  # if not 0, the last so many nonterminals derive the words, and nothing else
    rights: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)

    def grow(self, length: int, symbol: str | None = None) -> Words:
        symbol = symbol or self.names[0][0]
        known = self.rights.setdefault(symbol, [])
        if length == 1:
            known.append((self.dice.pick(self.names[1]),))
            return known[-1]
        split = self.dice.between(1, length - 1)
        wide = list(dict.fromkeys(right for right in known if len(right) == 2))
        full = len(wide) >= self.branching and not self.tags
        first, second = self.dice.pick(wide) if full else map(self._label, (split, length - split))
        known.append((first, second))
        return self.grow(split, first) + self.grow(length - split, second)

    def _label(self, length: int) -> str:
        every, tags = self.names[0], self.tags
        return self.dice.pick(
            every if not tags else every[-tags:] if length == 1 else every[:-tags]
        )

    def case(self, *lengths: int, extra: int = 2, most: int = 9) -> Case:
        """Sentences of these lengths. The `extra` trees make the grammar more ambiguous."""
        fitting = (min(self.dice.size("length", n), max(n, 6)) for n in lengths)  # a tree is costly
        sentences = list(map(self.grow, fitting))
        for _ in range(extra):
            self.grow(self.dice.between(2, 4))
        rules = dict.fromkeys((left, r) for left, rights in self.rights.items() for r in rights)
        order = self.dice.shuffled(list(rules)) if self.dice.chance(0.5) else list(rules)
        weights = {rule: float(self.dice.between(1, most)) for rule in order}
        return Grammar(weights, self.names[0][0]).case(sentences)


def small(dice: Dice, *lengths: int, names: Names = PLAIN, most: int = 9) -> Case:
    symbols = tuple(dice.shuffled(names[0][: dice.between(2, 4)]))
    symbols = tuple(sorted(symbols, key=names[0].index)) if dice.chance(0.6) else symbols
    tags = len(symbols) // 2 if dice.chance(0.3) and 1 not in lengths else 0
    grower = Grower(dice, (symbols, names[1][: dice.between(2, 4)]), dice.between(1, 3), tags)
    lengths = lengths or tuple(dice.between(2, 5) for _ in range(dice.between(1, 3)))
    return grower.case(*lengths, most=most)


def _changed(case: Case, weights: Mapping[Rule, float]) -> Case:
    """With these weights beside the old ones, of which the least is 1 in each row."""
    grammar = Grammar.of(case)
    return Grammar({**grammar.weights, **weights}, grammar.start).case(case.sentences)


def short(dice: Dice, count: int) -> Case:
    longest = 5 if count < 8 else 4 if count < 200 else 2
    return small(dice, *(dice.between(1, longest) for _ in range(count)))


def ordinary(dice: Dice, equal: bool) -> Case:
    """Distinct sentences of two words or more."""
    lengths = [dice.between(2, 5) for _ in range(dice.size("sequences", 1, 3))]
    case = small(dice, *(lengths[:1] * len(lengths) if equal else lengths))
    return case.with_text(dict.fromkeys(case.sentences))


def unparsable(dice: Dice, *more: str) -> Case:
    """Mostly without a parse: known words in any order, and any `more` that no rule has."""
    case = small(dice)
    return case.with_text([tuple(dice.shuffled([*case.sentences[0], *more]))])


def chain(dice: Dice, length: int, rare: float = 1) -> Case:
    """A left- or right-branching grammar, whose trees are as deep as the sentence is long."""
    way = dice.pick((1, -1))
    rules: list[Rule] = [("S", ("A", "S")[::way]), ("S", ("c",)), ("A", ("z",))]
    weights = {rule: dice.between(1, 4) for rule in rules}
    words = (*(dice.pick("ab") for _ in range(length - 1)), "c")[::way]
    return Grammar(weights | {("A", (word,)): rare for word in "ab"}, "S").case([words])


def flat(dice: Dice, *sentences: str) -> Case:
    grammar = Grammar({("S", (word,)): dice.between(1, 9) for word in "abc"}, "S")
    return grammar.case(map(tuple, sentences))


def lookalikes(dice: Dice) -> Case:
    """Different sentences with the same letters or words."""
    rights = ("S", "S"), ("S", "A"), ("a",), ("b",), ("ab",)
    rules: list[Rule] = [*(("S", right) for right in rights), ("A", ("b",)), ("A", ("ab",))]
    text = ("a", "b"), ("ab",), ("b", "a"), ("a", "b", "b")
    return Grammar({rule: dice.between(1, 9) for rule in rules}, "S").case(text)


def starved(dice: Dice) -> Case:
    """A nonterminal that nothing leads to, or that derives no word of the text."""
    case = small(dice)
    start, word = Grammar.of(case).start, dice.pick((case.sentences[0][0], "z"))
    rules: list[Rule] = [("X", (word,)), ("X", ("X", start)), (start, ("X", "X"))]
    return _changed(case, {rule: dice.between(1, 3) for rule in rules[: dice.between(1, 3)]})


def improbable(dice: Dice, length: int, share: float) -> Case:
    """A sentence near `share` of the decades that the precision allows: its words are rare."""
    case = Grower(dice, (PLAIN[0][:2], PLAIN[1][:2]), 1).case(length, extra=0, most=2)
    rare = float(f"1e-{max(round(share * dice.decades / length), 1)}")
    words = {rule: rare for rule in Grammar.of(case).weights if len(rule[1]) == 1}
    case = _changed(case, words | {(left, ("z",)): 1 for left in Grammar.of(case).totals})
    return case.with_text([*case.sentences, ("z", "z")])


def faint(dice: Dice, share: float) -> Case:
    """A nonterminal with tiny counts, since only a tiny rule leads to it."""
    case = small(dice, 2, 3)
    rules: list[Rule] = [("X", (word,)) for word in (*case.sentences[0], "z")]
    entry = {(Grammar.of(case).start, ("X", "X")): dice.tiny(share)}
    return _changed(case, dict.fromkeys(rules, 1.0) | entry)


def overshadowed(dice: Dice, length: int, share: float) -> Case:
    """In every span, a nonterminal that no parse uses outweighs those that do."""
    case = improbable(dice, length, share)
    rules: list[Rule] = [("X", ("X", "X")), *(("X", (word,)) for word in case.sentences[0])]
    return _changed(case, dict.fromkeys(rules, 1))


def sized(dice: Dice, symbols: int, words: int, branching: int, *lengths: int) -> Case:
    """Each nonterminal has every word, and so every span has many parses."""
    names = tuple("SABCDEFGHI")[:symbols], PLAIN[1][:words]
    rights: dict[str, list[tuple[str, ...]]] = {a: [(w,) for w in names[1]] for a in names[0]}
    return Grower(dice, names, branching, 0, rights).case(*lengths, extra=symbols // 2)


def wide(dice: Dice, symbols: int, words: int, dense: bool = False) -> Case:
    """Every nonterminal and binary rule bears on the first sentence, as the last word does."""
    lefts, vocabulary = [f"N{i}" for i in range(symbols)], [f"w{i}" for i in range(words)]
    rules: list[Rule] = [(a, (word,)) for a in lefts for word in vocabulary]
    if dense:
        rules += [(a, (b, c)) for a, b, c in itertools.product(lefts, repeat=3)]
    for a, b in zip(lefts, dice.shuffled(lefts), strict=True):
        rules += [(lefts[0], (a, b)), (a, (b, dice.pick(lefts)))]
    first = (vocabulary[-1], max(vocabulary), vocabulary[0], dice.pick(vocabulary))
    second = tuple(dice.pick(vocabulary) for _ in range(3))
    return Grammar({rule: dice.between(1, 9) for rule in rules}, lefts[0]).case([first, second])


def general(dice: Dice, cycles: bool = False) -> Case:
    """Long, mixed and unary rules; with `cycles`, also empty rules and unary cycles."""
    case = small(dice, *[dice.between(1, 4) for _ in range(dice.between(1, 2))])
    lefts, words = sorted(Grammar.of(case).totals), case.sentences[0]
    rules: list[Rule] = [(Grammar.of(case).start, words)] if len(words) > 1 else []
    for _ in range(dice.between(2, 5)):
        right = [dice.pick(dice.pick((lefts, lefts, words))) for _ in range(dice.between(2, 4))]
        rules.append((dice.pick(lefts), tuple(right)))
    pairs = itertools.product(lefts, repeat=2) if cycles else itertools.combinations(lefts, 2)
    rules += [(left, (right,)) for left, right in pairs if dice.chance(0.4)]
    if cycles and dice.chance(0.6):  # only E derives nothing, so that the cycles stay linear
        start, word = Grammar.of(case).start, words[0]
        rules += [
            ("E", ()),
            ("E", (word, "E")),
            (start, dice.pick([("E", start), (start, "E", "E")])),
        ]
    case = _changed(case, {rule: dice.between(1, 3) for rule in rules})
    return _changed(case, {(left, ("z",)): w for left, w in Grammar.of(case).totals.items()})


def recursive(dice: Dice, *rights: str) -> Case:
    """S → a, and these right sides, with one letter for each symbol."""
    weights = {("S", tuple(right)): 1 for right in rights} | {("S", ("a",)): dice.between(2, 4)}
    return Grammar(weights, "S").case([("a",) * dice.between(1, len(rights))])


CNF: Kinds = {
    "ordinary": [
        kind("positive probabilities", ordinary, True, count=25),
        kind("unequal sentences", ordinary, False, count=25),
    ],
    "boundary": [
        *(kind("one word", small, *lengths) for lengths in ([1], [1, 1], [1, 3], [3, 1])),
        *(kind("no binary rules", flat, *words) for words in (["a"], ["a", "b"], ["ab"])),
        kind("one nonterminal", sized, 1, 2, 1, 4, 2, count=3),
        kind("repeated sentences", lookalikes, count=2),
        kind("starved nonterminals", starved, count=10),
        *(impossible_data(unparsable, *more, count=4) for more in ([], ["z"])),
        *(kind("tiny probabilities", faint, share) for share in (0.1, 0.9)),
        *(kind("tiny probabilities", overshadowed, 3, share) for share in (0.1, 0.9)),
        *(kind("tiny probabilities", improbable, 3, share) for share in (0.06, 0.2, 0.5, 0.9)),
        *(kind("awkward names", small, names=names, count=5) for names in AWKWARD),
    ],
    "large": [
        *(kind("long sentences", sized, 3, 3, 2, length) for length in (7, 8, 9, 11, 13, 17)),
        *(kind("long sentences", sized, 2, 3, 1, length) for length in (22, 33)),
        kind("long sentences", sized, 1, 2, 1, 52),
        kind("long sentences", sized, 10, 4, 2, 16),
        kind("long sentences", sized, 2, 2, 2, 65, count=0),
        *(kind("long sentences", chain, length) for length in (31, 41, 66, 90)),
        kind("long sentences", chain, 130, count=0),
        kind("improbable sentences", chain, 90, 2e-4),
        kind("improbable sentences", overshadowed, 12, 0.9),
        *(kind("improbable sentences", improbable, 20, share) for share in (0.3, 0.9)),
        kind("long and short sentences together", sized, 2, 3, 1, 2, 18, 1, 5),
        *(kind("many rules", wide, symbols, 3, True) for symbols in (3, 5, 11)),
        *(kind("many nonterminals", wide, symbols, 2) for symbols in (6, 12, 20, 35, 70, 135)),
        *(kind("many word types", wide, 2, words) for words in (12, 40, 300, 1100)),
    ],
    "extreme": [kind("spans beyond reach", overshadowed, n, 1.9) for n in (3, 4, 12)],
}
ACYCLIC = joined(CNF, {"ordinary": [kind("rules of any shape", general, count=30)]})
CYCLES = [
    kind("empty rules and cycles", general, True, count=30),
    *(
        kind("empty rules and cycles", recursive, *r, count=3)
        for r in (["S"], ["", "aS"], ["", "SS"])
    ),
]
KINDS = {"cnf": CNF, "acyclic": ACYCLIC, "general": joined(ACYCLIC, {"boundary": CYCLES})}


def kinds(conventions: Conventions) -> Kinds:
    return KINDS[conventions.grammars]
