"""The engine for a mixture."""

import numpy as np

from emverify.formal.models import Best, Corpus, Mixture, Trellis
from emverify.formal.models.distributions.points import Points
from emverify.numeric.distributions.rows import component_weights, responsibilities
from emverify.numeric.em import Expectation, Floats


def log_likelihoods(model: Mixture, points: Points) -> Floats:
    """ln p(x) = ln Σ_k w_k f_k(x)."""
    return responsibilities(model, points.floats)[1]


def _require_possible(model: Mixture, points: Points, logs: Floats) -> None:
    if logs.min(initial=0) == -np.inf:
        raise model.impossible(points, int(logs.argmin()))


def _possible(model: Mixture, points: Points) -> tuple[Floats, Floats]:
    r, logs = responsibilities(model, points.floats)
    _require_possible(model, points, logs)
    return r, logs


def expectation(model: Mixture, points: Points) -> Expectation:
    """r = c(x) · w_k f_k(x) / p(x), whose sums are the counts of the weights."""
    c = points.float_weights if points.is_weighted else None
    weights, logs = component_weights(model, points.floats, c)
    _require_possible(model, points, logs)
    return Expectation(logs, weights.counts(), weights=(weights,))


def best(model: Mixture, points: Points) -> Best:
    """The most probable component of each point, and ln of their joint probability."""
    r, logs = _possible(model, points)
    return Best(tuple(r.argmax(axis=0).tolist()), float((logs + np.log(r.max(axis=0))).sum()))


def posteriors(model: Mixture, data: object) -> Trellis:
    """The responsibilities, with a row for each point."""
    points = model.read(data) if isinstance(data, Corpus) else model.observation(data)
    assert isinstance(points, Points)
    return Trellis(model.distributions, _possible(model, points)[0].T)
