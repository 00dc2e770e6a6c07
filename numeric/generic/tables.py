"""Inside and outside weights by name, and the total mass of a model's finite trees."""

from typing import Any

import numpy as np

from emverify.formal.models import Model, TreeGrammar
from emverify.formal.models.model import hidden_in
from emverify.numeric.em import Floats
from emverify.numeric.generic.inside_outside import ModelForest


def inside(model: Model, sentence: Any, *, log: bool = False) -> dict[Any, float]:
    """β(s) for each state s of H(x). With `log`, ln β(s), which cannot underflow."""
    grammar, forest, log_q = _prepared(model, sentence)
    return _by_state(grammar, forest.inside(log_q), log)


def outside(model: Model, sentence: Any, *, log: bool = False) -> dict[Any, float]:
    """α(s) for each state s of H(x). With `log`, ln α(s), which cannot underflow."""
    grammar, forest, log_q = _prepared(model, sentence)
    return _by_state(grammar, forest.outside(log_q), log)


def total_mass(model: Model) -> float:
    """The probability of all finite trees: the inside weight of K's start state."""
    model, grammar = model.finite_trees()
    forest = ModelForest(model, [grammar])
    return float(np.exp(forest.inside(forest.log_q(model))[0]))


def _prepared(model: Model, sentence: Any) -> tuple[TreeGrammar, ModelForest, Floats]:
    model, grammar = hidden_in(model, sentence)
    forest = ModelForest(model, [grammar])
    return grammar, forest, forest.log_q(model)


def _by_state(grammar: TreeGrammar, logs: Floats, log: bool) -> dict[Any, float]:
    return dict(zip(grammar.by_state, (logs if log else np.exp(logs)).tolist(), strict=True))
