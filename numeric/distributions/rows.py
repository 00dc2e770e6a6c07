"""Any list of distributions. Neighbours of one kind and form are computed together."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from scipy import special

from emverify.formal.models import (
    Bernoulli,
    CollapseError,
    Distribution,
    Gaussian,
    Mixture,
    Poisson,
)
from emverify.formal.models.distributions.base import Options
from emverify.formal.models.distributions.mixture import WEIGHTS
from emverify.numeric.distributions import counts, gaussians
from emverify.numeric.distributions.shares import share
from emverify.numeric.distributions.weights import PointWeights
from emverify.numeric.em import Floats
from emverify.numeric.threads import one_blas_thread

LOG_STARVED = -350.0  # responsibilities with a sum under this, about 1e-150, may have underflowed


class FloatFunctions:
    """The `math` of a user's distribution, for floats."""

    pi, exp, log, sqrt = np.pi, np.exp, np.log, np.sqrt
    gamma, log_gamma = special.gamma, special.gammaln


def _alike(rows: Sequence[Distribution]) -> Iterator[tuple[type, slice, list[Any]]]:
    """Runs of one class and form, with their places. A subclass of a Gaussian or mixture is one."""

    def kind(row: Distribution) -> tuple[type, str]:
        if isinstance(row, Gaussian):
            return Gaussian, row.form
        return Mixture if isinstance(row, Mixture) else type(row), ""

    first = 0
    for (cls, _), run in groupby(rows, kind):
        members = [row.in_floats() for row in run]
        yield cls, slice(first, first + len(members)), members
        first += len(members)


@one_blas_thread()
def log_densities(rows: Sequence[Distribution], x: Floats) -> Floats:
    """ln f_k(x[t]) at [k, t]."""
    out = np.empty((len(rows), len(x)))
    for cls, place, members in _alike(rows):
        if cls is Gaussian:
            gaussians.log_densities(members, x, out[place])
        elif cls is Poisson:
            counts.poisson_logs(members, x, out[place])
        elif cls is Bernoulli:
            counts.bernoulli_logs(members, x, out[place])
        else:
            for row, logs in zip(members, out[place], strict=True):
                logs[:] = responsibilities(row, x)[1] if cls is Mixture else _own_logs(row, x)
    return out


def responsibilities(mixture: Mixture, x: Floats) -> tuple[Floats, Floats]:
    """p(component k | x[t]) at [k, t], and ln p(x[t])."""
    table = log_densities(mixture.components, x)
    return table, share(table, mixture.q.floats)


def component_weights(
    mixture: Mixture,
    x: Floats,
    c: Floats | None,
    log_scale: float = 0.0,
    log_whole: float | None = None,
) -> tuple[PointWeights, Floats]:
    """c[t] · exp(log_scale) · p(component k | x[t]), and ln p(x[t]). By default each c[t] is 1.

    A component far from all points still moves to the nearest, so its row is made from logarithms.
    """
    r, logs = responsibilities(mixture, x)
    if c is not None:
        r *= c
    weights, w = PointWeights(x, r, np.full(len(r), log_scale), log_whole), mixture.q.floats
    starved = np.flatnonzero((weights.log_counts < log_scale + LOG_STARVED) & (w > 0))
    if not len(starved):
        return weights, logs
    with np.errstate(divide="ignore"):
        factors = (0.0 if c is None else np.log(c)) - np.where(logs > -np.inf, logs, 0)
    scales = weights.log_scales
    for k in starved:
        shares = log_densities([mixture.components[k]], x)[0] + factors
        top = shares.max(initial=-np.inf)
        if top > -np.inf:
            r[k], scales[k] = np.exp(shares - top), log_scale + np.log(w[k]) + top
    return PointWeights(x, r, scales, log_whole), logs


def _own_logs(row: Distribution, x: Floats) -> Floats:
    with np.errstate(all="ignore"):
        logs = np.broadcast_to(row.log_density(row.shaped(x), FloatFunctions()), len(x))
    for t in np.flatnonzero(~(logs < np.inf))[:1]:
        raise ValueError(f"{row} gives the point {np.squeeze(x[t])} the log-density {logs[t]}")
    return logs


@one_blas_thread()
def maximised(
    rows: Sequence[Distribution], weights: PointWeights, options: Sequence[Options], tied: bool
) -> list[Distribution]:
    """The M-step of each distribution."""
    new: list[Distribution] = []
    for cls, place, members in _alike(rows):
        own = weights.of(place)
        if cls is Gaussian:
            new += gaussians.maximised(members, own, options[place], tied)
        elif cls is Poisson:
            new += counts.poissons(members, own, options[place])
        elif cls is Bernoulli:
            new += counts.bernoullis(members, own, options[place])
        else:
            step = _mixture_step if cls is Mixture else _own_step
            new += [step(row, own, k, options[place][k]) for k, row in enumerate(members)]
    return new


def _mixture_step(mixture: Mixture, weights: PointWeights, k: int, options: Options) -> Mixture:
    """The components share the weights of row k in proportion to their responsibilities."""
    inner, _ = component_weights(
        mixture, weights.x, weights.r[k], weights.log_scales[k], weights.log_whole
    )
    return refitted(mixture, inner, options)


def refitted(mixture: Mixture, weights: PointWeights, options: Options) -> Mixture:
    """The M-step of a mixture that is a row, from the weights of its components."""
    inner = [options.within(k, component) for k, component in enumerate(mixture.components)]
    new = mixture.with_distributions(maximised(mixture.components, weights, inner, mixture.tied))
    extra = options.prior.get(WEIGHTS, np.zeros(1))
    if WEIGHTS in options.fixed or not (extra.any() or weights.fed.any()):
        return new
    totals = weights.counts() + extra if extra.any() else weights.portions()
    return new.with_values(totals / totals.sum())


def _own_step(row: Distribution, weights: PointWeights, k: int, options: Options) -> Distribution:
    if not weights.fed[k]:
        return row
    with np.errstate(all="ignore"):
        new = row.stepped(weights.x, weights.r[k], options, FloatFunctions())
    if all(np.isfinite(p).all() for p in new.parameters.values()):
        return new
    if weights.negligible[k]:
        return row
    raise CollapseError(f"{options.name} has no best parameters: its M-step gives {new}")
