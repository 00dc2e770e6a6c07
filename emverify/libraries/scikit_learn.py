"""scikit-learn's `GaussianMixture`, with each of its forms of covariance and no `reg_covar`."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.mixture import GaussianMixture

CONVENTIONS = {"covariance": ["full", "diag", "spherical", "tied"]}


def _factors(covs: Any, form: str) -> Any:
    """`precisions_cholesky_`: the upper triangle U with U Uᵀ = Σ⁻¹."""
    if form in ("diag", "spherical"):
        return 1 / np.sqrt(covs)
    if form == "full":
        return np.array([_factors(cov, "tied") for cov in covs])
    return solve_triangular(np.linalg.cholesky(covs), np.eye(len(covs)), lower=True).T


def _model(weights: Any, means: Any, covs: Any, form: str) -> Any:
    """As if it had been fitted, so that `fit` goes on from there."""
    model = GaussianMixture(
        len(weights), covariance_type=form, reg_covar=0, max_iter=1, warm_start=True
    )
    model.weights_, model.means_, model.covariances_ = weights, means, covs
    model.precisions_cholesky_ = _factors(covs, form)
    model.converged_, model.lower_bound_ = False, -np.inf
    return model


def gaussian_mixture_log_likelihood(
    weights: Any, means: Any, covs: Any, X: Any, covariance_type: str = "full"
) -> Any:
    return _model(weights, means, covs, covariance_type).score_samples(X).sum()


def gaussian_mixture_posteriors(
    weights: Any, means: Any, covs: Any, X: Any, covariance_type: str = "full"
) -> Any:
    return _model(weights, means, covs, covariance_type).predict_proba(X)


def gaussian_mixture_em_step(
    weights: Any, means: Any, covs: Any, X: Any, covariance_type: str = "full"
) -> Any:
    if len(X) < max(len(weights), 2):
        raise NotImplementedError("one point, or fewer points than components")
    model = _model(weights, means, covs, covariance_type).fit(X)
    return model.weights_, model.means_, model.covariances_
