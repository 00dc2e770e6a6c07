"""What an engine gives for one kind of model, and the M-step that follows it."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models import HMM, PCFG, Best, Bigram, Corpus, Mixture, Model
from emverify.formal.models.distributions.numbers import as_floats
from emverify.formal.models.distributions.options import options_of
from emverify.formal.models.model import check_model
from emverify.formal.models.values import to_float

if TYPE_CHECKING:
    from emverify.numeric.distributions.weights import PointWeights

Floats = NDArray[np.float64]
M = TypeVar("M", bound=Model)


class Expectation(NamedTuple):
    """ln p(x) for each sentence, and Σ_x c(x) · χ_x in the order of `model.q.events`.

    Where a row's counts are below float64's range, the true ones are `counts` times the
    exponential of that row's entry in `log_scales`. The M-step needs only their proportions.
    `fast` is False if some sentence needed an engine's slower arithmetic of unlimited range.
    `weights` are those of the points, for the model's distributions in their order.
    """

    log_likelihoods: Floats
    counts: Floats
    log_scales: Floats | None = None
    fast: bool = True
    weights: Sequence["PointWeights"] = ()


class Engine(Protocol):
    """A module that does inference for one kind of model, on what `model.read` gives."""

    def log_likelihoods(self, model: Any, corpus: Any) -> Floats:
        """ln p(x) for each sentence, unweighted; −∞ for an impossible one."""

    def expectation(self, model: Any, corpus: Any) -> Expectation:
        """The E-step. It raises `model.impossible(…)` for the first impossible sentence."""

    def best(self, model: Any, corpus: Any) -> Best:
        """The best hidden information of the corpus's only sentence, which must be possible."""


def engine(model: Model) -> Engine:
    """The fastest engine for the model, loaded on first use."""
    check_model(model)
    kind: type = type(model)
    return _engine(kind)


@cache
def _engine(cls: type) -> Engine:
    kinds = {HMM: "hmm", PCFG: "pcfg", Bigram: "bigram", Mixture: "distributions.mixtures"}
    name = next((name for kind, name in kinds.items() if issubclass(cls, kind)), "generic")
    return import_module(f"emverify.numeric.{name}")


def total(log_likelihoods: Floats, corpus: Corpus) -> float:
    """ln p(c) = Σ_x c(x) · ln p(x)."""
    return float(np.add.reduce(corpus.float_weights * log_likelihoods))


def unscaled(model: Model, expected: Expectation) -> Floats:
    """The counts themselves."""
    if expected.log_scales is None:
        return expected.counts
    scales: Floats = np.exp(expected.log_scales).repeat(model.q.events.sizes)
    return expected.counts * scales


def pseudo_counts(model: Model, prior: Any) -> Floats:
    """The prior as one float, or as one for each event."""
    exact = np.asarray(model.pseudo_counts(prior), dtype=object)
    floats, given = np.zeros(exact.size), np.flatnonzero(exact)
    floats[given] = list(map(to_float, exact.ravel()[given]))
    return floats


@np.errstate(over="ignore")
def m_step(
    model: M, expected: Expectation, fixed: Sequence[Any] = (), extra: Floats | None = None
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
        self, model: Model, fixed: Any, prior: Any, reg_covar: float, min_covar: float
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
