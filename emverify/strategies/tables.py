"""Small HMMs, grammars and bigram models, with zeros."""

from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

from emverify.formal.models import (
    BOUNDARY,
    HMM,
    PCFG,
    Bigram,
    Model,
    Word,
)

WORDS = ("a", "b", "#", "S")  # the last two look like the boundary and a nonterminal
NONTERMINALS = ("S", "A", "B")


@st.composite
def distributions(draw: st.DrawFn, outcomes: Any, *, positive: Any = None) -> dict[Any, Fraction]:
    """Fractions for `outcomes` that sum to 1. One of those in `positive` is above 0."""
    weights = {a: draw(st.sampled_from([1, 0, 2, 3, 7])) for a in outcomes}
    chosen = draw(st.sampled_from(list(positive or outcomes)))
    weights[chosen] = weights[chosen] or 1
    return {a: Fraction(weight, sum(weights.values())) for a, weight in weights.items()}


def _chain(draw: st.DrawFn, labels: list[Any], *, end: bool, empty: bool) -> dict[Any, Any]:
    """Transition rows in which the end, if there is one, can be reached from everywhere."""
    targets = labels + [BOUNDARY] * end
    rows = {BOUNDARY: draw(distributions(labels + [BOUNDARY] * empty, positive=labels))}
    for i, label in enumerate(labels):
        rows[label] = draw(distributions(targets, positive=targets[i + 1 :] if end else None))
    return rows


@st.composite
def hmms(
    draw: st.DrawFn, *, max_states: int = 3, max_words: int = 3, end: bool | None = None
) -> HMM:
    """HMMs whose states and words are numbered from 0; with an end state or not, by default."""
    states = list(range(draw(st.integers(1, max_states))))
    words = range(draw(st.integers(1, max_words)))
    end = draw(st.booleans()) if end is None else end
    t = _chain(draw, states, end=end, empty=end and draw(st.booleans()))
    return HMM(t, {q: draw(distributions(words)) for q in states})


@st.composite
def bigrams(draw: st.DrawFn) -> Bigram:
    """Bigram models over up to three words."""
    words = ["a", Word("#"), 0][: draw(st.integers(1, 3))]
    return Bigram(_chain(draw, words, end=True, empty=True))


@st.composite
def pcfgs(draw: st.DrawFn, *, general: bool = True, polynomial: bool = False) -> PCFG:
    """Grammars in Chomsky normal form, or `general` ones: long, mixed, unary and empty rules.

    Only the nonterminal E derives the empty sentence, and only with `polynomial` from E E.
    """
    names = NONTERMINALS[: draw(st.integers(1, len(NONTERMINALS)))]
    words = st.sampled_from([Word(word) for word in WORDS[: draw(st.integers(1, len(WORDS)))]])
    symbols = st.sampled_from(names)
    rights: Any = st.tuples(symbols, symbols) | st.tuples(words)
    if general:
        others = st.lists(symbols | words | st.just("E"), max_size=2)
        rights = st.builds(lambda s, rest: [s, *rest], symbols | words, others)
        rights = rights.flatmap(st.permutations).map(tuple)
    rules: dict[Any, Fraction] = {}
    for left in names:
        exit_ = (draw(words),)
        row = dict.fromkeys([exit_, *draw(st.lists(rights, min_size=1, max_size=3))])
        rules |= {(left, r): p for r, p in draw(distributions(row, positive=[exit_])).items()}
    if general:
        word = draw(words)
        row = dict.fromkeys([(word,), (), ("E",), (word, "E"), *[("E", "E")] * polynomial])
        rules |= {("E", r): p for r, p in draw(distributions(row, positive=[(word,)])).items()}
    return PCFG(rules)


def models() -> st.SearchStrategy[Model]:
    """Models of every built-in kind whose rows are tables."""
    return st.one_of(hmms(), pcfgs(), pcfgs(general=False), bigrams())
