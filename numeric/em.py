"""What an engine gives for one kind of model, and the M-step that follows it."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from formal.models import HMM, PCFG, Best, Bigram, Corpus, Model
from formal.models.values import to_float

Floats = NDArray[np.float64]
M = TypeVar("M", bound=Model)


class Expectation(NamedTuple):
    """ln p(x) for each sentence, and Σ_x c(x) · χ_x in the order of `model.q.events`.

    Where a row's counts are below float64's range, the true ones are `counts` times the
    exponential of that row's entry in `log_scales`. The M-step needs only their proportions.
    `fast` is False if some sentence needed an engine's slower arithmetic of unlimited range.
    """

    log_likelihoods: Floats
    counts: Floats
    log_scales: Floats | None = None
    fast: bool = True


class Engine(Protocol):
    """A module that does inference for one kind of model."""

    def log_likelihoods(self, model: Any, corpus: Corpus) -> Floats:
        """ln p(x) for each sentence, unweighted; −∞ for an impossible one."""

    def expectation(self, model: Any, corpus: Corpus) -> Expectation:
        """The E-step. It raises `model.impossible(…)` for the first impossible sentence."""

    def best(self, model: Any, corpus: Corpus) -> Best:
        """The best hidden information of the corpus's only sentence, which must be possible."""


def check_model(model: Any) -> None:
    """The first argument of every verb."""
    if not isinstance(model, Model):
        raise TypeError(f"the first argument must be a model, not a {type(model).__name__}")


def engine(model: Model) -> Engine:
    """The fastest engine for the model, loaded on first use."""
    check_model(model)
    kinds = {HMM: "hmm", PCFG: "pcfg", Bigram: "bigram", Model: "generic"}
    name = next(name for kind, name in kinds.items() if isinstance(model, kind))
    return import_module(f"numeric.{name}")  # type: ignore[return-value]


def total(log_likelihoods: Floats, corpus: Corpus) -> float:
    """ln p(c) = Σ_x c(x) · ln p(x)."""
    return float(np.sum(corpus.float_weights * log_likelihoods))


def unscaled(model: Model, expected: Expectation) -> Floats:
    """The counts themselves."""
    if expected.log_scales is None:
        return expected.counts
    return expected.counts * np.repeat(np.exp(expected.log_scales), model.q.events.sizes)


def pseudo_counts(model: Model, prior: Any) -> Floats:
    """The prior as one float, or as one for each event."""
    return np.vectorize(to_float, otypes=[float])(model.pseudo_counts(prior))  # type: ignore[no-any-return]


def whole_number(name: str, value: Any) -> int:
    """An option that counts something."""
    if not isinstance(value, int | np.integer) or value < 0:
        raise ValueError(f"{name} must be a whole number from 0 up, not {value!r}")
    return int(value)


def m_step(
    model: M, expected: Expectation, fixed: Iterable[Any] = (), extra: Floats | None = None
) -> M:
    """q'(a|b) ∝ count(a,b) + extra(a,b). A fixed row, or one with no count, stays."""
    events, counts = model.q.events, expected.counts
    starts = events.offsets[:-1]
    if extra is not None:
        extra = np.broadcast_to(extra, counts.shape)
        has_prior = np.repeat(np.add.reduceat(extra, starts) > 0, events.sizes)
        counts = np.where(has_prior, unscaled(model, expected) + extra, counts)
    sums = np.add.reduceat(counts, starts)
    if not np.isfinite(sums).all():
        raise ValueError("the counts are beyond float64: scale the corpus's weights down")
    kept = events.among(fixed) | (sums == 0)
    values = np.repeat(np.where(kept, 1, sums), events.sizes)
    np.divide(counts, values, out=values)
    if kept.any():
        np.copyto(values, model.q.floats, where=np.repeat(kept, events.sizes))
    return model.with_values(values)
