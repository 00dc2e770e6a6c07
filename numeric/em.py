"""What an engine gives for one kind of model."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models import HMM, PCFG, Best, Bigram, Corpus, Mixture, Model
from emverify.formal.models.model import check_model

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
