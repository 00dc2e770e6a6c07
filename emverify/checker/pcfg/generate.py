"""The kinds of grammar and sentence in each regime."""

import itertools
from dataclasses import dataclass, field, replace
from functools import partial

from emverify.checker.cases import Dice, Kind, kind
from emverify.checker.layouts import Rule
from emverify.checker.pcfg.case import Grammar, PCFGCase
from emverify.checker.pcfg.oracle import Sentence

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

    def grow(self, length: int, symbol: str | None = None) -> Sentence:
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

    def case(self, *lengths: int, extra: int = 2, most: int = 9) -> PCFGCase:
        """Sentences of these lengths. The `extra` trees make the grammar more ambiguous."""
        sentences = tuple(map(self.grow, lengths))
        for _ in range(extra):
            self.grow(self.dice.between(2, 4))
        rules = dict.fromkeys((left, r) for left, rights in self.rights.items() for r in rights)
        order = self.dice.shuffled(list(rules)) if self.dice.chance(0.5) else list(rules)
        weights = {rule: float(self.dice.between(1, most)) for rule in order}
        return PCFGCase(Grammar(weights, self.names[0][0]), sentences)


def small(dice: Dice, *lengths: int, names: Names = PLAIN, most: int = 9) -> PCFGCase:
    symbols = tuple(dice.shuffled(names[0][: dice.between(2, 4)]))
    symbols = tuple(sorted(symbols, key=names[0].index)) if dice.chance(0.6) else symbols
    tags = len(symbols) // 2 * dice.chance(0.3) * (1 not in lengths)
    grower = Grower(dice, (symbols, names[1][: dice.between(2, 4)]), dice.between(1, 3), tags)
    lengths = lengths or tuple(dice.between(2, 5) for _ in range(dice.between(1, 3)))
    return grower.case(*lengths, most=most)


def _changed(case: PCFGCase, weights: dict[Rule, float]) -> PCFGCase:
    return replace(case, grammar=Grammar({**case.grammar.weights, **weights}, case.grammar.start))


def _sprinkled(dice: Dice, value: float) -> PCFGCase:
    """Some rules weigh `value`, but never all those of a nonterminal."""
    case = small(dice)
    spared = {left: (left, right) for left, right in dice.shuffled(list(case.grammar.weights))}
    others = [rule for rule in case.grammar.weights if rule not in spared.values()]
    return _changed(case, {rule: value for rule in others if dice.chance(0.4)})


def ordinary(dice: Dice) -> PCFGCase:
    case = small(dice, *[dice.between(2, 5)] * dice.between(1, 3))
    return replace(case, sentences=tuple(dict.fromkeys(case.sentences)))


def flat(dice: Dice, *sentences: str) -> PCFGCase:
    grammar = Grammar({("S", (word,)): dice.between(1, 9) for word in "abc"}, "S")
    return PCFGCase(grammar, tuple(map(tuple, sentences)))


def lookalikes(dice: Dice) -> PCFGCase:
    """Different sentences with the same letters or words."""
    rights = ("S", "S"), ("S", "A"), ("a",), ("b",), ("ab",)
    rules: list[Rule] = [*(("S", right) for right in rights), ("A", ("b",)), ("A", ("ab",))]
    text = ("a", "b"), ("ab",), ("b", "a"), ("a", "b", "b")
    return PCFGCase(Grammar({rule: dice.between(1, 9) for rule in rules}, "S"), text)


def starved(dice: Dice) -> PCFGCase:
    """A nonterminal that nothing leads to, or that derives no word of the text."""
    case = small(dice)
    start, word = case.grammar.start, dice.pick((case.sentences[0][0], "z"))
    rules: list[Rule] = [("X", (word,)), ("X", ("X", start)), (start, ("X", "X"))]
    return _changed(case, {rule: dice.between(1, 3) for rule in rules[: dice.between(1, 3)]})


def impossible(dice: Dice) -> PCFGCase:
    """Mostly without a parse: known words in any order, or one that no rule has."""
    case = _sprinkled(dice, 0)
    words = [*case.sentences[0], *["z"] * dice.chance(0.3)]
    return replace(case, sentences=(tuple(dice.shuffled(words)[: dice.between(1, len(words))]),))


def repeated(dice: Dice, times: int = 0) -> PCFGCase:
    case = small(dice)
    more = [case.sentences[0]] * (times or dice.between(1, 3))
    return replace(case, sentences=tuple(dice.shuffled([*case.sentences, *more])))


def improbable(dice: Dice, length: int, share: float) -> PCFGCase:
    """A sentence near `share` of the decades that the precision allows: its words are rare."""
    case = Grower(dice, (PLAIN[0][:2], PLAIN[1][:2]), 1).case(length, extra=0, most=2)
    rare = float(f"1e-{max(round(share * dice.decades / length), 1)}")
    words = {rule: rare for rule in case.grammar.weights if len(rule[1]) == 1}
    case = _changed(case, words | {(left, ("z",)): 1 for left in case.grammar.totals})
    return replace(case, sentences=(*case.sentences, ("z", "z")))


def faint(dice: Dice, share: float) -> PCFGCase:
    """A nonterminal with tiny counts, since only a tiny rule leads to it."""
    case = small(dice, 2, 3)
    rules: list[Rule] = [("X", (word,)) for word in (*case.sentences[0], "z")]
    entry = {(case.grammar.start, ("X", "X")): 10.0 ** -int(share * dice.decades)}
    return _changed(case, dict.fromkeys(rules, 1.0) | entry)


def overshadowed(dice: Dice, length: int, share: float) -> PCFGCase:
    """In every span, a nonterminal that no parse uses outweighs those that do."""
    case = improbable(dice, length, share)
    rules: list[Rule] = [("X", ("X", "X")), *(("X", (word,)) for word in case.sentences[0])]
    return _changed(case, dict.fromkeys(rules, 1))


def sized(dice: Dice, symbols: int, words: int, branching: int, *lengths: int) -> PCFGCase:
    """Each nonterminal has every word, and so every span has many parses."""
    names = tuple("SABCDEFGHI")[:symbols], PLAIN[1][:words]
    rights: dict[str, list[tuple[str, ...]]] = {a: [(w,) for w in names[1]] for a in names[0]}
    return Grower(dice, names, branching, 0, rights).case(*lengths, extra=symbols // 2)


def wide(dice: Dice, symbols: int, words: int, dense: bool = False) -> PCFGCase:
    """Every nonterminal and binary rule bears on the first sentence, as the last word does."""
    lefts, vocabulary = [f"N{i}" for i in range(symbols)], [f"w{i}" for i in range(words)]
    rules: list[Rule] = [(a, (word,)) for a in lefts for word in vocabulary]
    if dense:
        rules += [(a, (b, c)) for a, b, c in itertools.product(lefts, repeat=3)]
    for a, b in zip(lefts, dice.shuffled(lefts), strict=True):
        rules += [(lefts[0], (a, b)), (a, (b, dice.pick(lefts)))]
    first = (vocabulary[-1], max(vocabulary), vocabulary[0], dice.pick(vocabulary))
    second = tuple(dice.pick(vocabulary) for _ in range(3))
    return PCFGCase(
        Grammar({rule: dice.between(1, 9) for rule in rules}, lefts[0]), (first, second)
    )


def chain(dice: Dice, length: int) -> PCFGCase:
    """A left- or right-branching grammar, whose trees are as deep as the sentence is long."""
    way = dice.pick((1, -1))
    rules: list[Rule] = [("S", ("A", "S")[::way]), ("S", ("c",)), ("A", ("a",)), ("A", ("b",))]
    words = (*(dice.pick("ab") for _ in range(length - 1)), "c")[::way]
    return PCFGCase(Grammar({rule: dice.between(1, 4) for rule in rules}, "S"), (words,))


def general(dice: Dice, cycles: bool = False) -> PCFGCase:
    """Long, mixed and unary rules; with `cycles`, also empty rules and unary cycles."""
    case = small(dice, *[dice.between(1, 4) for _ in range(dice.between(1, 2))])
    lefts, words = sorted(case.grammar.totals), case.sentences[0]
    rules: list[Rule] = [(case.grammar.start, words)] * (len(words) > 1)
    for _ in range(dice.between(2, 5)):
        right = [dice.pick(dice.pick((lefts, lefts, words))) for _ in range(dice.between(2, 4))]
        rules.append((dice.pick(lefts), tuple(right)))
    pairs = itertools.product(lefts, repeat=2) if cycles else itertools.combinations(lefts, 2)
    rules += [(left, (right,)) for left, right in pairs if dice.chance(0.4)]
    if cycles and dice.chance(0.6):  # only E derives nothing, so that the cycles stay linear
        start, word = case.grammar.start, words[0]
        rules += [
            ("E", ()),
            ("E", (word, "E")),
            (start, dice.pick([("E", start), (start, "E", "E")])),
        ]
    case = _changed(case, {rule: dice.between(1, 3) for rule in rules})
    return _changed(case, {(left, ("z",)): w for left, w in case.grammar.totals.items()})


def recursive(dice: Dice, *rights: str) -> PCFGCase:
    """S → a, and these right sides, with one letter for each symbol."""
    weights = {("S", tuple(right)): 1 for right in rights} | {("S", ("a",)): dice.between(2, 4)}
    return PCFGCase(Grammar(weights, "S"), (("a",) * dice.between(1, len(rights)),))


def _ragged(dice: Dice, count: int, longest: int) -> PCFGCase:
    return small(dice, 1, *[dice.between(1, longest) for _ in range(count - 1)])


CNF: dict[str, list[Kind[PCFGCase]]] = {
    "ordinary": [Kind("positive probabilities", ordinary, 50)],
    "boundary": [
        kind("one word", small, 1, count=4),
        *(kind("no binary rules", flat, *words) for words in (["a", "b"], ["ab"])),
        kind("one nonterminal", sized, 1, 2, 1, 4, 2, count=3),
        Kind("unequal sentences", lambda dice: _ragged(dice, dice.between(2, 4), 6), 8),
        Kind("repeated sentences", repeated, 6),
        Kind("repeated sentences", lookalikes, 2),
        kind("zeros", _sprinkled, 0, count=20),
        Kind("starved nonterminals", starved, 10),
        Kind("impossible data", impossible, 20),
        Kind("ties", lambda dice: small(dice, most=1), 6),
        Kind("tiny probabilities", lambda dice: _sprinkled(dice, dice.tiny()), 30),
        *(kind("tiny probabilities", faint, share) for share in (0.1, 0.9)),
        *(kind("tiny probabilities", overshadowed, 3, share) for share in (0.1, 0.9)),
        *(kind("tiny probabilities", improbable, 3, share) for share in (0.06, 0.2, 0.5, 0.9)),
        *(Kind("awkward names", partial(small, names=names), 5) for names in AWKWARD),
    ],
    "large": [
        *(kind("long sentences", sized, 3, 3, 2, length) for length in (7, 8, 9, 11, 13, 17)),
        *(kind("long sentences", sized, 2, 3, 1, length) for length in (22, 33)),
        kind("long sentences", sized, 1, 2, 1, 52),
        kind("long sentences", sized, 10, 4, 2, 16),
        kind("long sentences", sized, 2, 2, 2, 65, count=0),
        *(kind("long sentences", chain, length) for length in (31, 41, 66)),
        *(kind("long sentences", chain, length, count=0) for length in (101, 130)),
        kind("improbable sentences", overshadowed, 12, 0.9),
        *(kind("improbable sentences", improbable, 20, share) for share in (0.3, 0.9)),
        kind("long and short sentences together", sized, 2, 3, 1, 2, 18, 1, 5),
        *(kind("many sentences", _ragged, count, 4) for count in (9, 17, 33, 70)),
        *(kind("many sentences", _ragged, count, 2) for count in (270, 1100)),
        kind("many sentences", repeated, 300),
        *(kind("many rules", wide, symbols, 3, True) for symbols in (3, 5, 11)),
        *(kind("many nonterminals", wide, symbols, 2) for symbols in (6, 12, 20, 35, 70, 135)),
        *(kind("many word types", wide, 2, words) for words in (12, 40, 300, 1100)),
    ],
    "extreme": [kind("sentences beyond reach", improbable, n, 1.5) for n in (3, 4, 20)],
}
ACYCLIC = CNF | {"ordinary": [*CNF["ordinary"], kind("rules of any shape", general, count=30)]}
GENERAL = ACYCLIC | {
    "boundary": [
        *CNF["boundary"],
        kind("empty rules and cycles", general, True, count=30),
        *(
            kind("empty rules and cycles", recursive, *r, count=3)
            for r in (["S"], ["", "aS"], ["", "SS"])
        ),
    ]
}
KINDS = {"cnf": CNF, "acyclic": ACYCLIC, "general": GENERAL}
