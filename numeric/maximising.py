"""The M-step that follows any engine's E-step."""

from collections.abc import Sequence

import numpy as np

from emverify.formal.models import Model
from emverify.formal.models.arguments import Fixed, Prior
from emverify.formal.models.distributions.numbers import as_floats
from emverify.formal.models.distributions.options import options_of
from emverify.formal.models.values import to_float
from emverify.numeric.em import Expectation, Floats, M, unscaled


def pseudo_counts(model: Model, prior: Prior) -> Floats:
    """The prior as one float, or as one for each event."""
    exact = np.asarray(model.pseudo_counts(prior), dtype=object)
    floats, given = np.zeros(exact.size), np.flatnonzero(exact)
    floats[given] = list(map(to_float, exact.ravel()[given]))
    return floats


@np.errstate(over="ignore")
def m_step(
    model: M, expected: Expectation, fixed: Sequence[object] = (), extra: Floats | None = None
) -> M:
    """q'(a|b) ∝ count(a,b) + extra(a,b). A fixed row, or one with no count, stays."""
    events, counts = model.q.events, expected.counts
    starts = events.offsets[:-1]
    if extra is not None:
        extra = np.broadcast_to(extra, counts.shape)
        has_prior = np.repeat(np.add.reduceat(extra, starts) > 0, events.sizes)
        counts = np.where(has_prior, unscaled(model, expected) + extra, counts)
    sums = np.add.reduceat(counts, starts, dtype=float)
    if not sums.max(initial=0) < np.inf:
        raise ValueError("the counts are beyond float64: scale the corpus's weights down")
    kept = events.among(fixed) | (sums == 0) if fixed else sums == 0
    sums[kept] = 1
    values = sums.repeat(events.sizes)
    np.divide(counts, values, out=values)
    if np.count_nonzero(kept):
        np.copyto(values, model.q.floats, where=kept.repeat(events.sizes))
    return model.with_values(values)


class Maximiser:
    """The whole M-step under one set of options, for all models of one structure."""

    def __init__(
        self, model: Model, fixed: Fixed, prior: Prior, reg_covar: float, min_covar: float
    ) -> None:
        self.fixed, events = model.conditions(fixed), model.q.events
        self.options = []
        if model.distributions or reg_covar != 0 or min_covar != 0:
            self.options = options_of(model, as_floats, self.fixed, prior, reg_covar, min_covar)
        self.extra = None
        if prior is not None:
            self.extra = pseudo_counts(model, prior) * np.repeat(
                ~events.among(self.fixed), events.sizes
            )

    def step(self, model: M, expected: Expectation) -> M:
        """The next model."""
        if model.distributions:
            from emverify.numeric.distributions.steps import maximised

            model = maximised(model, expected.weights, self.options)
        return m_step(model, expected, self.fixed, self.extra)

    def penalty(self, model: Model) -> float:
        """Σ prior(a,b) · ln q(a|b) over the rows that are not fixed."""
        if self.extra is None:
            return 0.0
        terms = [(self.extra, model.q.floats)]
        for row, options in zip(model.distributions.values(), self.options, strict=True):
            terms += [(c, as_floats(q)) for c, q in row.penalties(options)]
        with np.errstate(divide="ignore"):
            return float(sum(np.sum(c * np.log(np.where(c > 0, q, 1))) for c, q in terms))
