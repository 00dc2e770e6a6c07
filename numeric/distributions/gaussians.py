"""Gaussians of one form, side by side. A covariance has the shape (d, d), or (1, d) if diagonal."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from emverify.formal.models import Gaussian, ModelError
from emverify.formal.models.distributions.base import Options, Weighted
from emverify.formal.models.distributions.gaussian import collapse
from emverify.numeric.distributions import gaussian_sums
from emverify.numeric.distributions.weights import PointWeights
from emverify.numeric.em import Floats

EPSILON, TINY = float(np.finfo(float).eps), float(np.finfo(float).tiny)


def log_densities(rows: Sequence[Gaussian], x: Floats, out: Floats) -> None:
    """ln f(x) = ln det W − (d / 2) ln 2π − |W (x − μ)|² / 2, where Wᵀ W = Σ⁻¹."""
    whiten = np.array([row.prepared(_checked_whitener) for row in rows])
    peaks = np.log(_diagonals(whiten)).sum(axis=1) - x.shape[1] * math.log(2 * math.pi) / 2
    gaussian_sums.log_densities(x, _means(rows), whiten, peaks, out)


def maximised(
    rows: Sequence[Gaussian], weights: PointWeights, options: Sequence[Options], tied: bool
) -> list[Gaussian]:
    """μ' = Σ r x / n and Σ' = Σ r (x − μ')(x − μ')ᵀ / n, or if `tied` its n-weighted mean."""
    means, covs = _estimates(rows, weights, options)
    groups = [list(range(len(rows)))] if tied else [[k] for k in range(len(rows))]
    news: list[dict[str, Floats]] = [{"mean": mean} for mean in means]
    for group in groups:
        if weights.fed[group].any() and all("covs" not in options[k].fixed for k in group):
            cov = (weights.portions()[:, None, None] * covs).sum(axis=0) if tied else covs[group[0]]
            cov = _formed(cov, rows[0].form, options[0])
            if not _is_singular(cov, abs(means[group]).max(axis=0), options[0]):
                for k in group:
                    news[k]["cov"] = cov[:, :1] if rows[0].form == "spherical" else cov
            elif not weights.negligible[group].all():
                raise collapse(
                    [Weighted(rows[k], weights.x, weights.r[k], options[k]) for k in group]
                )
    return [row.updated(new, own) for row, new, own in zip(rows, news, options, strict=True)]


@np.errstate(over="ignore", invalid="ignore")
def _estimates(
    rows: Sequence[Gaussian], weights: PointWeights, options: Sequence[Options]
) -> tuple[Floats, Floats]:
    """The sums are taken about a first estimate of the mean, and then corrected for its error."""
    full, n = rows[0].form == "full", weights.divisors
    moves = (weights.fed & ["means" not in own.fixed for own in options])[:, None]
    centres = np.where(moves, weights.r @ weights.x / n, _means(rows))
    linear, square = gaussian_sums.scatters(weights.x, weights.r, centres, full)
    error = np.where(moves, linear / n, 0)[:, None, :]
    covs = square / n[:, None] - error * (error.swapaxes(1, 2) if full else error)
    if not np.isfinite(covs).all():
        raise ValueError("the squares of the data's distances are beyond float64: scale it down")
    return centres + error[:, 0], covs


def _formed(cov: Floats, form: str, options: Options) -> Floats:
    """The covariance in its form, with `reg_covar` added to the variances and `min_covar` below."""
    variances = _diagonals(cov)
    variances = variances.mean() if form == "spherical" else variances
    variances = np.maximum(variances + options.reg_covar, options.min_covar)
    if len(cov) == 1:
        return np.full(cov.shape, variances)
    np.fill_diagonal(cov, variances)
    return cov


def _is_singular(cov: Floats, size: Floats, options: Options) -> bool:
    """Whether the spread in some direction is within the rounding of the sums or of the points."""
    whiten = _whitener(cov)
    if whiten is None:
        return True
    spacing = 0 if options.reg_covar or options.min_covar else EPSILON * size
    with np.errstate(over="ignore"):
        rounding = (16 + 4 * len(cov)) * EPSILON  # of a correlation, and of its factorisation
        noise = np.hypot(np.sqrt(rounding) * np.sqrt(_diagonals(cov)), spacing)
        blur = (whiten * noise) ** 2
    return not (blur.max() if len(cov) == 1 else blur.sum(axis=1).max()) < 1


def _whitener(cov: Floats) -> Floats | None:
    """W = L⁻¹ for Σ = L Lᵀ, or None if Σ is not positive definite in float64."""
    if not _diagonals(cov).min() >= TINY:
        return None
    if len(cov) == 1:
        return 1 / np.sqrt(cov)
    lower, failed = dpotrf(cov, lower=True)
    return None if failed else np.ascontiguousarray(dtrtri(lower, lower=True)[0])


def _checked_whitener(row: Gaussian) -> Floats:
    cov = row.parameters["cov"]
    whiten = _whitener(cov if cov.ndim == 2 else np.full((1, row.dimensions), cov))
    if whiten is None:
        raise ModelError(f"the cov of {row} is not positive definite in float64: use `formal`")
    return whiten


def _means(rows: Sequence[Gaussian]) -> Floats:
    return np.array([row.parameters["mean"].ravel() for row in rows])


def _diagonals(covs: Floats) -> Floats:
    return covs[..., 0, :] if covs.shape[-2] == 1 else covs.diagonal(axis1=-2, axis2=-1)
