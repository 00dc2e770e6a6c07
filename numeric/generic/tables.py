"""Inside and outside weights by name, and the total mass of a model's finite trees."""

from collections.abc import Hashable, Iterable

import numpy as np

from emverify.formal.models import PCFG, Model
from emverify.formal.models.misreads import one_sentence
from emverify.formal.models.model import hidden_in
from emverify.numeric.em import Floats
from emverify.numeric.generic.inside_outside import ModelForest


def inside(model: Model, sentence: object, *, log: bool = False) -> dict[Hashable, float]:
    """β(s) for each state s of H(x). With `log`, ln β(s), which cannot underflow."""
    return _by_state(*_logs(model, sentence, "inside"), log)


def outside(model: Model, sentence: object, *, log: bool = False) -> dict[Hashable, float]:
    """α(s) for each state s of H(x). With `log`, ln α(s), which cannot underflow."""
    return _by_state(*_logs(model, sentence, "outside"), log)


def total_mass(model: Model) -> float:
    """The probability of all finite trees: the inside weight of K's start state."""
    model, grammar = model.finite_trees()
    forest = ModelForest(model, [grammar])
    return float(np.exp(forest.inside(forest.log_q(model))[0]))


def _logs(model: Model, sentence: object, which: str) -> tuple[Iterable[Hashable], Floats]:
    """The states of H(x), and ln of their "inside" or "outside" weights."""
    if isinstance(model, PCFG):
        from emverify.numeric.pcfg.tables import has_table, table

        if has_table(model):
            found = table(model, one_sentence(model, sentence))
            return found.states, found.inside if which == "inside" else found.outside
    model, grammar = hidden_in(model, sentence)
    forest = ModelForest(model, [grammar])
    weights = forest.inside if which == "inside" else forest.outside
    return grammar.by_state, weights(forest.log_q(model))


def _by_state(states: Iterable[Hashable], logs: Floats, log: bool) -> dict[Hashable, float]:
    return dict(zip(states, (logs if log else np.exp(logs)).tolist(), strict=True))
