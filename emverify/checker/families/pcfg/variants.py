"""Known ways to get a grammar's inside and outside passes wrong."""

import math
from collections.abc import Callable

import numpy as np

from emverify.checker.case import Case
from emverify.checker.families.pcfg.grammar import Grammar, Rule, Words
from emverify.checker.families.pcfg.textbook import InsideOutside
from emverify.checker.family import Pattern, Trial, whenever
from emverify.checker.precision import Floats
from emverify.checker.textbook import Change, Variant, instead, only, vary
from emverify.checker.verbs.variants import STEPS, round_numbers_below

Shares = tuple[Floats, Floats]


def _each(change: Callable[[Words], Words]) -> Change:
    return lambda _, text: tuple(map(change, text))


def _twins_once(one: InsideOutside, _: object) -> Callable[..., Shares]:
    differ = one.em.binary.left != one.em.binary.right
    return lambda above, p, left, right: (above * p * right, above * p * left * differ)


def _positions(keep: Callable[[Words, int], bool]) -> Change:
    """The counts of the words at some positions."""
    return lambda one, counts: counts * np.array([[keep(one.x, i)] for i in range(len(one.x))])


INSIDE = [
    *vary(
        "sentences",
        {
            "the children of a rule are swapped": _each(lambda x: x[::-1]),
            "the last word is left out": _each(lambda x: x[:-1] or x),
            "words are lowercased": _each(lambda x: tuple(map(str.lower, x))),
            "sentences of one word are left out": lambda _, text: [x for x in text if len(x) > 1],
        },
    ),
    Variant(
        "sentences of over {} words are left out",
        {"sentences": lambda k, _, text: [x for x in text if len(x) <= k]},
        lambda case: round_numbers_below(max(map(len, case.sentences))),
    ),
    *vary(
        "root",
        {
            "the first rule's left side is taken as the start symbol": instead(0),
            "S is taken as the start symbol": lambda one, _: one.em.symbols["S"],
        },
    ),
    *vary(
        "splits",
        {
            "the last split of each span is left out": instead(
                lambda i, j: np.arange(i + 1, j - 1)
            ),
            "only the first split of each span is used": instead(lambda i, j: np.array([i + 1])),
        },
    ),
    *vary(
        "combine",
        {
            "the inside pass keeps only the last split: = stands for +=": instead(lambda x: x[-1]),
            "the inside pass takes the best split, not the sum": instead(lambda x: x.max(axis=0)),
        },
    ),
]
OUTSIDE = [
    Variant(
        "every nonterminal starts with the outside weight 1, not just the start symbol",
        {"top": lambda _, top: np.ones_like(top)},
    ),
    *vary(
        "hand_down",
        {
            "the outside pass reaches only left children": instead(
                lambda above, p, left, right: (above * p * right, 0 * left)
            ),
            "the outside pass reaches only right children": instead(
                lambda above, p, left, right: (0 * right, above * p * left)
            ),
            "the outside pass takes a child's own inside weight, not its sibling's": instead(
                lambda above, p, left, right: (above * p * left, above * p * right)
            ),
            "the outside pass leaves out the rule's probability": instead(
                lambda above, _, left, right: (above * right, above * left)
            ),
            "the outside pass leaves out the sibling's inside weight": instead(
                lambda above, p, left, right: (above * p + 0 * right, above * p + 0 * left)
            ),
            "the outside pass leaves out the parent's outside weight": instead(
                lambda _, p, left, right: (p * right, p * left)
            ),
            "the outside pass serves a rule with two equal children only once": _twins_once,
        },
    ),
    *vary(
        "word_counts",
        {
            "rules that yield a word get no counts": lambda _, counts: 0 * counts,
            "the last word's rule is not counted": _positions(lambda x, i: i < len(x) - 1),
            "the first word's rule is not counted": _positions(lambda _, i: i > 0),
            "a word that repeats in a sentence is counted only at its last position": _positions(
                lambda x, i: x[i] not in x[i + 1 :]
            ),
            "a word that repeats in a sentence is counted only at its first position": _positions(
                lambda x, i: x[i] not in x[:i]
            ),
            "the counts of words leave out the outside weight": lambda one, _: one.lexical,
            "the counts of words leave out the rule's probability": lambda one, counts: (
                np.nan_to_num(counts / one.lexical)
            ),
            "the counts of words take the rule's probability twice": lambda one, counts: (
                counts * one.lexical
            ),
            "the counts of words are not divided by the likelihood": lambda one, counts: (
                counts * one.inside[0, -1, one.root]
            ),
        },
    ),
    *vary(
        "binary_counts",
        {
            "rules with two children get no counts": lambda _, counts: 0 * counts,
            "rules with two children are counted twice": lambda _, counts: 2 * counts,
            "rules with two children are not counted over the whole sentence": lambda _, c: c[:-1],
            "counts of rules with two children lack the rule's probability": lambda one, c: (
                c / one.em.values[one.em.binary.places]
            ),
        },
    ),
]
VARIANTS = [*INSIDE, *only(STEPS, OUTSIDE)]


def _only_with(feature: str, test: Callable[[Rule, float], bool]) -> Pattern:
    def applies(trial: Trial[Case]) -> bool:
        return any(test(*entry) for entry in Grammar.of(trial.case).weights.items())

    return Pattern(f"it fails only on grammars with {feature}", applies, exceptions=math.inf)


PATTERNS = [
    whenever("a sentence has only one word", lambda case: 1 in map(len, case.sentences)),
    whenever("a sentence has no parse", lambda case: case.exact.depth == math.inf),
    whenever("the start symbol is not S", lambda case: Grammar.of(case).start != "S"),
    _only_with("a rule of probability 0", lambda _, weight: weight == 0),
    _only_with("an empty rule", lambda rule, _: not rule[1]),
]
