"""Mixtures and HMMs with distributions, to and from their arrays by the names of the parts."""

from collections.abc import Mapping

import numpy as np

from emverify.formal.models import hmm_input
from emverify.formal.models.distributions.base import Distribution
from emverify.formal.models.distributions.bernoulli import Bernoulli
from emverify.formal.models.distributions.gaussian import Gaussian
from emverify.formal.models.distributions.mixture import WEIGHTS, Mixture
from emverify.formal.models.distributions.poisson import Poisson
from emverify.formal.models.distributions.rows import stacked
from emverify.formal.models.events import Events, numbering
from emverify.formal.models.hmm import HMM
from emverify.formal.models.table import Array, Parameters


def arrays_of(model: Mixture | HMM) -> dict[str, Array]:
    """Each part as it was given. `trans` has the end last, and tied `covs` are repeated."""
    if isinstance(model, Mixture):
        return model.arrays()
    first, n = model.q.events.offsets[1], len(model.states)
    tables = {"start": model.q.given[:first], "trans": model.q.given[first:].reshape(n, -1)}
    return tables | stacked(model.emissions)


def model_of(arrays: Mapping[str, Array], *, tied: bool = False) -> Mixture | HMM:
    """The inverse of `arrays_of`, with no checks: an open-ended HMM if there is a `start`.

    `tied` ties the innermost Gaussians, whose `covs` may also be given once for them all.
    """
    parts = {name: np.asarray(array) for name, array in arrays.items()}
    if "start" not in parts:
        return _mixture(parts, tied)
    start, trans = parts.pop("start"), parts.pop("trans")
    events = hmm_input.layout(len(start), None, end=False, empty=False)
    q = Parameters(events, np.concatenate([start, trans.ravel()]))
    if WEIGHTS not in parts:
        return HMM.__new__(HMM)._set(q, _rows(parts, tied), tied)
    states = ({name: array[i] for name, array in parts.items()} for i in range(len(start)))
    return HMM.__new__(HMM)._set(q, [_mixture(state, tied) for state in states])


def _mixture(parts: Mapping[str, Array], tied: bool) -> Mixture:
    q = Parameters(Events({WEIGHTS: numbering(range(len(parts[WEIGHTS])))}), parts[WEIGHTS].copy())
    return Mixture.__new__(Mixture)._set(q, _rows(parts, tied), tied)


def _rows(parts: Mapping[str, Array], tied: bool) -> list[Distribution]:
    if "rates" in parts:
        return [Poisson.trusted(rate=rate) for rate in parts["rates"]]
    if "probs" in parts:
        return [Bernoulli.trusted(p=p) for p in parts["probs"]]
    means, covs = parts["means"], parts["covs"]
    if tied:
        covs = np.broadcast_to(covs, (*means.shape, *means.shape[1:]))
    return [Gaussian.trusted(mean=mean, cov=cov) for mean, cov in zip(means, covs, strict=True)]
