"""Each distribution's density and M-step in floats, in stages, and what rounding does to them.

Parameters have the leading axes of the case. A table over the points has the points first.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from emverify.checker.families.distributions.case import Tables, diagonal_matrices, diagonals
from emverify.checker.precision import Floats
from emverify.checker.textbook import Staged, stage

if TYPE_CHECKING:
    from emverify.checker.families.distributions.textbook import PointEM

ILL_CONDITIONED = 1e9  # up to here, code may lose what an eigendecomposition loses
EXCUSED = 400  # up to this μ² / σ², code may lose what E[x²] − μ² loses


class Emissions(Staged):
    """All the distributions of a model. Each has a mean, its `location`, which is Σ r x / Σ r."""

    def __init__(self, em: PointEM) -> None:
        self.em, self.variants = em, em.variants
        self.old = em.parameters[em.case.location]
        self.x = em.points.reshape(len(em.points), *(1 for _ in em.case.axes), -1)

    @property
    def log_densities(self) -> Floats:
        raise NotImplementedError

    @property
    def magnitudes(self) -> Floats:
        """The size of the numbers that are rounded on the way to each of `log_densities`."""
        raise NotImplementedError

    @stage
    def sums(self) -> Floats:
        """Σ r x."""
        return np.asarray(np.sum(self.em.responsibilities[..., None] * self.x, axis=0))

    @stage
    def divisors(self) -> Floats:
        return self.em.counts[..., None]

    @stage
    def new_locations(self) -> Floats:
        return self.sums / self.divisors

    @cached_property
    def locations(self) -> Floats:
        return self.old if self.em.case.location in self.em.fixed else self.new_locations

    @property
    def new(self) -> Tables:
        return {self.em.case.location: self.locations}

    def averaged(self, values: Floats, errors: Floats | float = 1.0) -> Floats:
        """Σ r · errors · values / Σ r, for a vector of values at each point."""
        weights = self.em.responsibilities * errors / self.em.counts
        return np.asarray(np.sum(weights[..., None] * values, axis=0))

    @property
    def units(self) -> Tables:
        """What an error in each new parameter is measured against."""
        return {self.em.case.location: self.locations}

    def losses(self, errors: Floats) -> Tables:
        """The error of each new parameter, given the relative `errors` of the responsibilities."""
        return {self.em.case.location: self.averaged(self.x + self.locations, errors)}


class Poissons(Emissions):
    @stage
    def matches(self) -> Floats:
        """x ln λ."""
        return np.asarray(xlogy(self.x, self.old))

    @stage
    def decays(self) -> Floats:
        return self.old

    @stage
    def log_factorials(self) -> Floats:
        return np.asarray(gammaln(self.x + 1))

    @stage
    def log_densities(self) -> Floats:
        return np.asarray(np.sum(self.matches - self.decays - self.log_factorials, axis=-1))

    @property
    def magnitudes(self) -> Floats:
        return np.asarray(np.sum(abs(self.matches) + self.old + self.log_factorials, axis=-1))


class Bernoullis(Emissions):
    @stage
    def matches(self) -> Floats:
        """x ln p."""
        return np.asarray(xlogy(self.x, self.old))

    @stage
    def misses(self) -> Floats:
        """(1 − x) ln(1 − p)."""
        return np.asarray(xlog1py(1 - self.x, -self.old))

    @stage
    def log_densities(self) -> Floats:
        return np.asarray(np.sum(self.matches + self.misses, axis=-1))

    @property
    def magnitudes(self) -> Floats:
        """The rounding of p itself counts for much in 1 − p."""
        rounded = np.where(self.x == 0, 1 / (1 - self.old), 1) / 8
        return np.asarray(np.sum(rounded - self.matches - self.misses, axis=-1))

    @stage
    def pseudo_count(self) -> float:
        """Added to the ones and to the zeros."""
        return float(self.em.prior.get("probs", 0))

    @stage
    def new_locations(self) -> Floats:
        return (self.sums + self.pseudo_count) / (self.divisors + 2 * self.pseudo_count)


class Gaussians(Emissions):
    @stage
    def covariances(self) -> Floats:
        """As the densities read them."""
        return self.em.parameters["covs"]

    @cached_property
    def deviations(self) -> Floats:
        return np.sqrt(diagonals(self.covariances))

    @cached_property
    def correlations(self) -> Floats:
        return correlations(self.covariances)

    @stage
    def precisions(self) -> Floats:
        return np.linalg.inv(self.correlations) / _outer(self.deviations)

    @stage
    def away(self) -> Floats:
        return self.x - self.old

    @stage
    def distances(self) -> Floats:
        """(x − μ)ᵀ Σ⁻¹ (x − μ)."""
        away = np.moveaxis(self.away, 0, -2)
        return np.asarray(np.moveaxis(np.sum(away @ self.precisions * away, axis=-1), -1, 0))

    @stage
    def log_determinants(self) -> Floats:
        own = np.linalg.slogdet(self.correlations).logabsdet
        return np.asarray(own + 2 * np.log(self.deviations).sum(axis=-1))

    @stage
    def constant(self) -> float:
        """ln (2π)ᵈ."""
        return self.em.case.dimensions * math.log(2 * math.pi)

    @stage
    def log_densities(self) -> Floats:
        return -(self.distances + self.log_determinants + self.constant) / 2

    @cached_property
    def condition(self) -> Floats:
        """Of each covariance. Where the scales are very unlike, it is only a lower bound."""
        variances = diagonals(self.covariances)
        unlike = variances.max(axis=-1) / variances.min(axis=-1)
        return np.asarray(unlike * condition(self.correlations))

    @property
    def magnitudes(self) -> Floats:
        """A stable formula is exact for points and means that are off in their last digit."""
        own = condition(self.correlations)
        harm = np.where((own > 1) & (self.condition < ILL_CONDITIONED), self.condition, own)
        sizes = (abs(self.x) + abs(self.old)) / self.deviations
        shifted = abs(self.away) / self.deviations * sizes / 8 + np.minimum(sizes**2, EXCUSED) / 4
        logs = 2 * abs(np.log(self.deviations)).sum(axis=-1) + self.constant
        spreads = harm * (self.distances + self.em.case.dimensions) / 2
        return np.asarray(spreads + own * shifted.sum(axis=-1) + logs)

    @stage
    def centres(self) -> Floats:
        """What the scatter is taken about."""
        return self.locations

    @stage
    def scatter_weights(self) -> Floats:
        return self.em.responsibilities

    @stage
    def scatters(self) -> Floats:
        """Σ r (x − μ')(x − μ')ᵀ, which is 0 without counts."""
        return _scatter(self.scatter_weights, np.nan_to_num(self.x - self.centres))

    @stage
    def denominators(self) -> Floats:
        return self.em.counts

    def pooled(self, scatters: Floats, denominators: Floats) -> Floats:
        """Scatters divided by their counts, in the form of the case."""
        match self.em.case.form:
            case "tied":
                total = denominators.sum(axis=-1, keepdims=True)[..., None, None]
                return np.broadcast_to(scatters.sum(-3, keepdims=True) / total, scatters.shape)
            case "diag":
                scatters = diagonal_matrices(diagonals(scatters))
            case "spherical":
                variances = diagonals(scatters)
                scatters = diagonal_matrices(0 * variances + variances.mean(-1, keepdims=True))
        return np.asarray(scatters / denominators[..., None, None])

    @stage
    def estimates(self) -> Floats:
        return self.pooled(self.scatters, self.denominators)

    @stage
    def ridged(self) -> Floats:
        return self.estimates + self.em.conventions.reg_covar * np.eye(self.em.case.dimensions)

    @stage
    def new_covs(self) -> Floats:
        return floored(self.ridged, self.em.conventions.min_covar)

    @cached_property
    def covs(self) -> Floats:
        return self.em.parameters["covs"] if "covs" in self.em.fixed else self.new_covs

    @property
    def new(self) -> Tables:
        return {"means": self.locations, "covs": self.covs}

    @property
    def units(self) -> Tables:
        """A mean is measured against the spread of its points, wherever they lie."""
        own = diagonals(self.scatters) / self.em.counts[..., None]
        spread = np.fmax(np.sqrt(own), self.deviations / 100)  # also for a single point
        return {"means": spread, "covs": _outer(np.sqrt(diagonals(self.covs)))}

    def losses(self, errors: Floats) -> Tables:
        """Summing points far from 0 costs the mean digits, and a variance only what that would."""
        precision, sizes = self.em.declared.precision, self.averaged(abs(self.x))
        away, r = np.nan_to_num(abs(self.x - self.locations)), self.em.responsibilities
        summed = precision.epsilon * (precision.multiple / 2 + 2 * math.sqrt(len(r))) * sizes
        means = self.averaged(away, errors) + summed
        units = self.units["covs"]
        deviations, sizes, shift = np.sqrt(diagonals(units)), *np.nan_to_num([sizes, means])
        raw = np.minimum(sizes, math.sqrt(EXCUSED) * deviations)
        squares = precision.rounding(math.sqrt(len(r))) * _outer(raw) / 4
        shifted = _outer(deviations + shift) - units
        counts = self.em.counts[..., None, None]
        reweighted = _scatter(r * errors, away) + units * np.sum(r * errors, 0)[..., None, None]
        total = reweighted + counts * np.nan_to_num(squares + shifted)
        return {"means": means, "covs": self.pooled(total, self.em.counts)}


EMISSIONS: dict[str, type[Emissions]] = {"means": Gaussians, "rates": Poissons, "probs": Bernoullis}


def _outer(vectors: Floats) -> Floats:
    return vectors[..., :, None] * vectors[..., None, :]


def _scatter(weights: Floats, away: Floats) -> Floats:
    return np.moveaxis(weights[..., None] * away, 0, -1) @ np.moveaxis(away, 0, -2)


def correlations(covs: Floats) -> Floats:
    return covs / _outer(np.sqrt(diagonals(covs)))


def condition(matrices: Floats) -> Floats:
    """Of symmetric matrices, and ∞ for one that is not positive definite."""
    if (abs(matrices - np.eye(matrices.shape[-1])) < 1e-15).all():
        return np.ones(matrices.shape[:-2])  # at once, for hundreds of independent coordinates
    finite = np.isfinite(matrices).all(axis=(-2, -1), keepdims=True)
    values = np.linalg.eigvalsh(np.where(finite, matrices, 0))
    return np.where(values[..., 0] > 0, values[..., -1] / values[..., 0], np.inf)


def floored(covs: Floats, floor: float) -> Floats:
    """With a floor under the variances."""
    return np.where(np.eye(covs.shape[-1], dtype=bool), np.maximum(covs, floor), covs)
