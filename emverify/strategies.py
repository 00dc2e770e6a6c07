"""Hypothesis strategies for small exact models, and for data that is possible under them.

Weights are small integers, so zeros, ties and starved states are common. Use them in your own
tests: `@given(strategies.problems(strategies.hmms()))`.
"""

from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

from emverify.formal.models import (
    BOUNDARY,
    HMM,
    PCFG,
    Bigram,
    Corpus,
    Mixture,
    Model,
    Rule,
    TreeGrammar,
    Word,
)
from emverify.point_strategies import bernoullis as bernoullis
from emverify.point_strategies import emitting_hmms as emitting_hmms
from emverify.point_strategies import gaussians as gaussians
from emverify.point_strategies import mixtures as mixtures
from emverify.point_strategies import points as points
from emverify.point_strategies import poissons as poissons
from emverify.point_strategies import samples, sequences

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


@st.composite
def sentences(draw: st.DrawFn, model: Model, *, max_choices: int = 4) -> Any:
    """Observations of positive probability: free choices in K, and then the shortest way out."""
    if isinstance(model, Mixture):
        return draw(points(model))
    if isinstance(model, HMM) and model.distributions:
        return draw(sequences(model, max_length=max(max_choices, 1)))
    grammar = model.K.trimmed(lambda event: model.q[event] != 0)
    exits, choices = _exits(grammar), draw(st.integers(0, max_choices))
    rules, pending = [], [grammar.start]
    while pending:
        options = grammar.by_state[state := pending.pop()]
        growing = [rule for rule in options if rule.children]
        if growing and choices:
            choices -= 1
            rules.append(draw(st.sampled_from(growing)))
        else:
            rules.append(draw(st.sampled_from(exits[state])))
        pending += reversed(rules[-1].children)
    return model.pi1(model.tree(rules))


def _exits(grammar: TreeGrammar) -> dict[Any, list[Rule]]:
    """For each state, the rules that start its lowest trees."""
    exits: dict[Any, list[Rule]] = {}
    while found := {
        state: ready
        for state, rules in grammar.by_state.items()
        if state not in exits and (ready := [r for r in rules if exits.keys() >= {*r.children}])
    }:
        exits |= found
    return exits


def corpora(model: Model, *, max_choices: int = 4) -> st.SearchStrategy[Corpus]:
    """One to three possible sentences: a list, in which they may repeat, or with weights."""
    if isinstance(model, Mixture | HMM) and model.distributions:
        return samples(model, max_length=max(max_choices, 1))
    xs = sentences(model, max_choices=max_choices)
    weights = st.sampled_from([1, 2, 3, Fraction(1, 2)])
    listed, weighted = (
        st.lists(xs, min_size=1, max_size=3),
        st.dictionaries(xs, weights, min_size=1, max_size=3),
    )
    return st.one_of(listed, weighted).map(Corpus)


def problems(kinds: Any = None, *, max_choices: int = 4) -> st.SearchStrategy[tuple[Any, Corpus]]:
    """Pairs of a model, from the strategy `kinds` or of any kind, and a corpus for it."""
    kinds = models() if kinds is None else kinds
    return kinds.flatmap(lambda m: st.tuples(st.just(m), corpora(m, max_choices=max_choices)))  # type: ignore[no-any-return]


def step_options(model: Model) -> st.SearchStrategy[dict[str, Any]]:
    """The keywords `fixed` and `prior` of `em_step`."""
    counts = st.sampled_from([1, 0, 2, Fraction(1, 2)])
    prior = counts | st.dictionaries(st.sampled_from(list(model.q)), counts, max_size=3)
    fixed = st.lists(
        st.sampled_from([*model.q.events.rows, *model.slots, *model.distributions]),
        unique=True,
        max_size=2,
    )
    return st.fixed_dictionaries({}, optional={"fixed": fixed, "prior": prior})
