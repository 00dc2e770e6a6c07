"""Parameters to start EM from: k-means++ on the data."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from emverify.formal.models import HMM, Bernoulli, Corpus, Distribution, Gaussian, Mixture, Poisson
from emverify.formal.models.arguments import (
    Observations,
    Seed,
)
from emverify.formal.models.distributions.base import Options
from emverify.formal.models.distributions.numbers import as_floats
from emverify.formal.models.distributions.options import options_of
from emverify.formal.models.distributions.outcomes import outcomes_of
from emverify.formal.models.distributions.points import Points
from emverify.formal.models.errors import whole_number
from emverify.numeric.distributions import gaussian_sums, rows
from emverify.numeric.distributions.weights import PointWeights
from emverify.numeric.em import Floats, M
from emverify.numeric.threads import one_blas_thread

ROUNDS = 10  # of Lloyd's algorithm, at most
SAMPLE = 20_000  # points that the centres are found on, at most
SPREAD = 0.01  # of each point's weight goes to all rows, so that none starts singular or with a 0
STAY = 0.5  # the weight of an HMM's first transitions that keeps the state


def initial(
    data: Observations,
    *,
    components: int | None = None,
    states: int | None = None,
    emission: Literal["gaussian", "poisson", "bernoulli"] = "gaussian",
    covariance: Literal["full", "diag", "spherical", "tied"] = "full",
    reg_covar: float = 0,
    min_covar: float = 0,
    seed: Seed = 0,
) -> Mixture | HMM:
    """A model to start `train` from, with its distributions placed on the data by k-means++.

    With `components` it is a mixture. With `states` it is an open-ended HMM, and `data` is a list
    of sequences. With both, each state emits a mixture.
    """
    if components is None and states is None:
        raise ValueError("give components= for a mixture, or states= for an HMM")
    model: Any = _standard(emission, covariance, _shape(data, sequences=states is not None))
    tied = covariance == "tied"
    if components is not None:
        k = whole_number("components", components, 1)
        model, tied = Mixture(np.full(k, 1 / k), [model] * k, tied), False
    if states is not None:
        n = whole_number("states", states, 1)
        trans = STAY * np.eye(n) + (1 - STAY) / n
        model = HMM.from_arrays(np.full(n, 1 / n), trans, [model] * n, tied=tied)
    points = model.read(data)
    if (wanted := (components or 1) * (states or 1)) > len(points.array):
        raise ValueError(f"{wanted:,} distributions need as many points, not {len(points.array):,}")
    options = options_of(model, as_floats, (), None, reg_covar, min_covar)
    return placed(model, points, options, np.random.default_rng(seed))  # type: ignore[no-any-return]


def _shape(data: Any, *, sequences: bool) -> tuple[int, ...]:
    """Of the first point. What is wrong with the data is found when it is read."""
    if sequences and len(getattr(data, "shape", ())) == 2:
        raise ValueError(
            "an HMM's corpus is a list of sequences, and a table x can be read in two ways: write"
            " [x] if each row is a point of one sequence, or list(x) if each row is a sequence"
        )
    first = np.asarray(data) if hasattr(data, "columns") else data
    for _ in range(1 + sequences):
        if iter(first if np.iterable(first) else ()) is first:
            raise ValueError("the data must be a list or an array, which can be read twice")
        rest = np.asarray(first) if hasattr(first, "columns") else first
        first = next((x for x in rest if np.size(x)), 0) if np.iterable(rest) else 0
    return np.shape(first)[:1]


def _standard(emission: str, covariance: str, shape: tuple[int, ...]) -> Distribution:
    matrix = np.eye(shape[0]) if shape else 1.0
    covs = {"full": matrix, "diag": np.ones(shape), "spherical": 1.0, "tied": matrix}
    if covariance not in covs:
        raise ValueError(f"covariance must be one of {', '.join(covs)}, not {covariance!r}")
    if emission == "gaussian":
        return Gaussian(np.zeros(shape), covs[covariance])
    if emission not in ("poisson", "bernoulli"):
        raise ValueError(f"emission must be gaussian, poisson or bernoulli, not {emission!r}")
    if covariance != "full":
        raise ValueError(f"a {emission} emission has no covariance")
    return Poisson(np.ones(shape)) if emission == "poisson" else Bernoulli(np.full(shape, 0.5))


def placed(model: M, corpus: Corpus, options: Sequence[Options], random: np.random.Generator) -> M:
    """The model with each distribution fitted to a cluster of the points that it can get."""
    new = list(model.distributions.values())
    if isinstance(corpus, Points):
        groups = [(list(range(len(new))), corpus.floats, corpus.point_weights)]
    else:
        outcomes, rivals = list(outcomes_of(model, corpus).values()), dict[Any, list[int]]()
        for k, own in enumerate(outcomes):
            rivals.setdefault(frozenset(own.numbers), []).append(k)
        points = [(ks, as_floats(outcomes[ks[0]].points)) for ks in rivals.values()]
        groups = [(ks, np.ascontiguousarray(x), np.ones(len(x))) for ks, x in points]
    for ks, x, c in groups:
        if len(x):
            fitted = _fitted(
                [new[k] for k in ks], x, c, [options[k] for k in ks], model.tied, random
            )
            for k, row in zip(ks, fitted, strict=True):
                new[k] = row
    return model.with_distributions(new)


def _fitted(
    old: Sequence[Distribution],
    x: Floats,
    c: Floats,
    options: Sequence[Options],
    tied: bool,
    random: np.random.Generator,
) -> list[Distribution]:
    """One M-step from clusters of the points `x`, which have the weights `c`."""
    r = np.full((len(old), len(x)), SPREAD / len(old))
    r[_clusters(x, c, len(old), random), np.arange(len(x))] += 1 - SPREAD
    r *= c
    if not any(isinstance(row, Mixture) for row in old):
        return rows.maximised(old, PointWeights(x, r), options, tied)
    new: list[Distribution] = []
    for row, weights, own in zip(old, r, options, strict=True):
        if isinstance(row, Mixture):
            inner = [own.within(k, component) for k, component in enumerate(row.components)]
            fitted = _fitted(row.components, x, weights, inner, row.tied, random)
            new.append(row.with_distributions(fitted))
        else:
            new += rows.maximised([row], PointWeights(x, weights[None]), [own], False)
    return new


@one_blas_thread()
def _clusters(x: Floats, c: Floats, k: int, random: np.random.Generator) -> np.ndarray:
    """The cluster of each point. Each coordinate is measured in its own standard deviations."""
    c = c / c.max()
    few = random.choice(len(x), SAMPLE, replace=False) if len(x) > SAMPLE else slice(None)
    sample, c = x[few], c[few]
    deviations = (sample - sample[0]).std(axis=0)
    units = 1 / np.where(deviations > 0, deviations, np.inf)

    def distances(points: Floats, centres: Floats) -> Floats:
        out, whiten = np.empty((len(centres), len(points))), np.tile(units, (len(centres), 1, 1))
        gaussian_sums.log_densities(points, centres, whiten, np.zeros(len(centres)), out)
        return np.negative(out, out=out)

    centres = sample[random.choice(len(sample), 1, p=c / c.sum())]
    nearest = distances(sample, centres)[0]
    while len(centres) < k:  # of a few draws, take the one that lowers the distances most
        odds = c * nearest if (c * nearest).any() else c
        drawn = sample[random.choice(len(sample), 2 + int(np.log(k)), p=odds / odds.sum())]
        lowered = np.minimum(nearest, distances(sample, drawn))
        chosen = (lowered @ c).argmin()
        centres, nearest = np.vstack([centres, drawn[chosen]]), lowered[chosen]
    for _ in range(ROUNDS):
        members = (distances(sample, centres).argmin(axis=0) == np.arange(k)[:, None]) * c
        sizes = members.sum(axis=1, keepdims=True)
        moved = np.divide(members @ sample, sizes, out=centres.copy(), where=sizes > 0)
        if (moved == centres).all():
            break
        centres = moved
    return np.asarray(distances(x, centres).argmin(axis=0))
