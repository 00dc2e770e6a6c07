"""Known ways to get a Gaussian's density or its covariance wrong."""

import math
from collections.abc import Callable

import numpy as np

from emverify.checker.families.distributions.case import diagonal_matrices, diagonals
from emverify.checker.families.distributions.emissions import Emissions, Gaussians, floored
from emverify.checker.families.distributions.textbook import PointEM
from emverify.checker.precision import Floats
from emverify.checker.textbook import Change, Variant, instead, only, vary
from emverify.checker.verbs.variants import SCORES


def _spectral(change: Callable[[Floats], Floats], covs: Floats) -> Floats:
    """The matrices with their eigenvalues changed."""
    values, vectors = np.linalg.eigh(np.nan_to_num(covs))
    return np.asarray(vectors * change(values)[..., None, :] @ vectors.swapaxes(-1, -2) + 0 * covs)


def _power(exponent: float) -> Change:
    return lambda _, covs: _spectral(lambda values: values**exponent, covs)


def _plus_ridge(k: float, _: object, covs: Floats) -> Floats:
    return covs + k * np.eye(covs.shape[-1])


def _diagonal(_: object, covs: Floats) -> Floats:
    return diagonal_matrices(diagonals(covs))


def _wrong_triangle(one: Gaussians, _: Floats) -> Floats:
    factor = np.linalg.cholesky(one.covariances)
    return np.asarray(np.linalg.inv(factor.swapaxes(-1, -2) @ factor))


def _in_form(form: str, change: Change) -> Change:
    return lambda one, x: change(one, x) if one.em.case.form == form else x


def _every_point(one: Emissions, _: Floats) -> Floats:
    return 0 * one.em.counts + len(one.x)


def _tied(weights: Callable[[Gaussians], Floats]) -> Change:
    def change(one: Gaussians, right: Floats) -> Floats:
        own = one.scatters / one.denominators[..., None, None]
        return one.pooled(own * weights(one)[..., None, None], weights(one))

    return _in_form("tied", change)


def _second_e_step(one: Gaussians) -> PointEM:
    moved = one.em.case.with_parts(**one.em.probabilities, means=one.locations)
    return PointEM(moved, one.em.declared)


DENSITY = [
    *vary(
        "covariances",
        {
            "the variance is used as if it were the standard deviation": _power(2),
            "the standard deviation is used where the variance belongs": _power(0.5),
            "the covariance is used as if it were its inverse, the precision": _power(-1),
            "the density ignores the covariances off the diagonal": _diagonal,
            "the density ignores the covariance": lambda _, x: 0 * x + np.eye(x.shape[-1]),
            "a ridge of {} is added to the variances in the density": _plus_ridge,
            "the density floors the variances at {}": lambda k, _, x: floored(x, k),
        },
    ),
    *vary(
        "precisions",
        {
            "the exponent multiplies by the covariance, not by its inverse, the precision": (
                lambda one, _: one.covariances
            ),
            "the exponent divides by the standard deviation, not by the variance": _power(0.5),
            "the exponent divides by the square of the variance": _power(2),
            "the covariance is inverted entry by entry": lambda one, _: np.where(
                one.covariances == 0, 0, 1 / one.covariances
            ),
            "the Cholesky factor is used transposed": _wrong_triangle,
            "the exponent ignores the precisions off the diagonal": _diagonal,
        },
    ),
    *vary(
        "distances",
        {
            "the exponent lacks its factor 1/2": lambda _, x: 2 * x,
            "the exponent has the wrong sign": lambda _, x: -x,
            "the Mahalanobis distance is not squared": lambda _, x: np.sqrt(x),
        },
    ),
    *vary(
        "log_determinants",
        {
            "the normalising constant lacks the determinant": lambda _, x: 0 * x,
            "the normalising constant has the determinant or variance, not its square root": (
                lambda _, x: 2 * x
            ),
            "the normalising constant takes the determinant's square root twice": lambda _, x: (
                x / 2
            ),
            "the normalising constant has the determinant of the precision": lambda _, x: -x,
            "the normalising constant takes the product of the variances for the determinant": (
                lambda one, _: np.log(diagonals(one.covariances)).sum(axis=-1)
            ),
            "the normalising constant counts a spherical variance once, not in each dimension": (
                _in_form("spherical", lambda one, x: x / one.em.case.dimensions)
            ),
            "{} is added to the determinant": lambda k, _, x: np.logaddexp(x, math.log(k)),
        },
    ),
    *only(
        SCORES,
        vary(
            "constant",
            {
                "the normalising constant lacks the factor (2π)^(d/2)": instead(0),
                "the normalising constant has √(2π) once, not in each dimension": instead(
                    math.log(2 * math.pi)
                ),
                "the normalising constant has (2π)^d, not its square root": lambda _, x: 2 * x,
                "the normalising constant has π for 2π": lambda one, _: (
                    one.em.case.dimensions * math.log(math.pi)
                ),
                "the normalising constant has the number of components for the dimension": (
                    lambda one, _: one.em.case.axes[-1] * math.log(2 * math.pi)
                ),
            },
        ),
    ),
]
SCATTER = [
    *vary(
        "centres",
        {
            "the scatter is taken about the old mean, not the new one": lambda one, _: one.old,
            "the scatter is taken about the new mean, though the means are fixed": lambda one, _: (
                one.new_locations
            ),
            "the scatter is taken about 0: the mean is not subtracted": lambda _, x: 0 * x,
            "the scatter is taken about the mean of all points": lambda one, x: (
                0 * x + one.x.mean(axis=0)
            ),
        },
    ),
    *vary(
        "scatter_weights",
        {
            "the scatter is weighted by the squares of the responsibilities": lambda _, r: r**2,
            "the scatter is weighted by the roots of the responsibilities": lambda _, r: r**0.5,
            "the scatter is not weighted by the responsibilities": lambda _, r: 0 * r + 1,
        },
    ),
    Variant(
        "the scatter is not weighted by the responsibilities",
        {"scatter_weights": lambda _, r: 0 * r + 1, "denominators": _every_point},
    ),
    Variant(
        "a second E-step is taken between the means and the covariances: this is ECM, not EM",
        {
            "scatter_weights": lambda one, _: _second_e_step(one).responsibilities,
            "denominators": lambda one, _: _second_e_step(one).counts,
        },
    ),
    *vary(
        "denominators",
        {
            "the scatter's denominator is the number of points, not the component's count": (
                _every_point
            ),
            "the scatter's denominator is the count less 1 (Bessel's correction)": lambda _, n: (
                n - 1
            ),
            "the scatter has the unbiased denominator of np.cov: pass bias=True": lambda one, n: (
                n - np.sum(one.scatter_weights**2, axis=0) / n
            ),
            "the scatter has no denominator: it is not divided by the count": lambda _, n: (
                0 * n + 1
            ),
            "{} is added to the scatter's denominator": lambda k, _, n: n + k,
        },
    ),
    Variant(
        "{} is added to the scatter's diagonal before it is divided, as a prior would",
        {"scatters": _plus_ridge},
    ),
    Variant(
        "{} is added to the whole scatter before it is divided, as hmmlearn's covars_prior is",
        {"scatters": lambda k, _, x: x + k},
    ),
    *vary(
        "estimates",
        {
            "the new covariances are 0 off the diagonal": _diagonal,
            "a spherical variance is the sum over the dimensions, not their mean": _in_form(
                "spherical", lambda _, x: x * x.shape[-1]
            ),
            "a tied covariance is the mean over the components, not weighted by their counts": (
                _tied(lambda one: 0 * one.denominators + 1)
            ),
            "a tied covariance is weighted by the old weights, not by the counts": _tied(
                lambda one: one.em.parameters["weights"]
            ),
        },
    ),
    *vary(
        "ridged",
        {
            "an undeclared ridge of {} is added to the variances: see reg_covar": _plus_ridge,
            "an undeclared ridge of {} is added to the whole covariance, not just its diagonal": (
                lambda k, _, x: x + k
            ),
            "reg_covar is added to the whole covariance, not just its diagonal": lambda one, _: (
                one.estimates + one.em.conventions.reg_covar
            ),
            "the variances have an undeclared floor of {}: see min_covar": lambda k, _, x: floored(
                x, k
            ),
        },
    ),
    *vary(
        "new_covs",
        {
            "standard deviations are returned, not variances": lambda _, x: np.sqrt(x),
            "the Cholesky factor is returned, not the covariance": lambda _, x: np.linalg.cholesky(
                x
            ),
            "the precision is returned, not the covariance": _power(-1),
            "the covariance's eigenvalues have an undeclared floor of {}": lambda k, _, x: (
                _spectral(lambda values: np.maximum(values, k), x)
            ),
            "every entry of the covariance has a floor of {}, even a negative one": (
                lambda k, _, x: np.maximum(x, k)
            ),
            "min_covar is added to the variances, and is no floor": lambda one, _: _plus_ridge(
                one.em.conventions.min_covar, one, one.ridged
            ),
        },
    ),
]
