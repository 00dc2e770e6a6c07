"""Possible data for a model, and the options of a step."""

from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

from emverify.formal.models import (
    HMM,
    Corpus,
    Mixture,
    Model,
    Rule,
    TreeGrammar,
)
from emverify.strategies.densities import points, samples, sequences
from emverify.strategies.tables import models

_PSEUDO_COUNTS = st.sampled_from([1, 0, 2, Fraction(1, 2)])


@st.composite
def sentences(draw: st.DrawFn, model: Model, *, max_choices: int = 4) -> Any:
    """Observations of positive probability: free choices in K, and then the shortest way out."""
    if isinstance(model, Mixture):
        return draw(points(model))
    if isinstance(model, HMM) and model.distributions:
        return draw(sequences(model, max_length=max(max_choices, 1)))
    grammar = model.K.trimmed(lambda event: model.q[event] != 0)
    exits, choices = _exits(grammar), draw(st.sampled_from([*range(1, max_choices + 1), 0]))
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


def partial_priors(model: Model) -> st.SearchStrategy[dict[Any, Any]]:
    """Pseudo-counts on a few events or parts, so that other rows have none."""
    parts = [name for name in model.parts if name not in model.slots]
    places = st.sampled_from(list(model.q)) | st.sampled_from(parts)
    return st.dictionaries(places, _PSEUDO_COUNTS, min_size=1, max_size=3)


def step_options(model: Model) -> st.SearchStrategy[dict[str, Any]]:
    """The keywords `fixed` and `prior` of `em_step`."""
    prior = partial_priors(model) | _PSEUDO_COUNTS
    rows = [*model.q.events.rows, *model.slots, *model.distributions]
    fixed = st.lists(st.sampled_from(rows), unique=True, max_size=2)
    return st.fixed_dictionaries({}, optional={"fixed": fixed, "prior": prior})
