"""A Gaussian mixture in log space, with Cholesky factors."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

LOG_2PI = np.log(2 * np.pi)


def joint(weights, means, covs, X):
    logs = np.empty((len(X), len(weights)))
    for k, (mean, cov) in enumerate(zip(means, covs, strict=True)):
        root = np.linalg.cholesky(cov)
        z = solve_triangular(root, (X - mean).T, lower=True)
        logs[:, k] = (
            -0.5 * (X.shape[1] * LOG_2PI + (z**2).sum(axis=0)) - np.log(np.diag(root)).sum()
        )
    with np.errstate(divide="ignore"):
        return logs + np.log(weights)


def gaussian_mixture_log_likelihood(weights, means, covs, X):
    return float(logsumexp(joint(weights, means, covs, X), axis=1).sum())


def gaussian_mixture_posteriors(weights, means, covs, X):
    logs = joint(weights, means, covs, X)
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def gaussian_mixture_em_step(weights, means, covs, X):
    r = gaussian_mixture_posteriors(weights, means, covs, X)
    counts = r.sum(axis=0)
    for k in np.flatnonzero(counts > 0):
        means[k] = np.average(X, axis=0, weights=r[:, k])
        away = X - means[k]
        covs[k] = np.einsum("n,ni,nj->ij", r[:, k], away, away) / counts[k]
    return counts / len(X), means, covs
