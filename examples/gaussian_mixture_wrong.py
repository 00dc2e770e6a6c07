"""EM for a mixture of Gaussians, with one subtle fault. The likelihood still rises at every step,
and a run that converges ends at a true fixed point. Find the fault with

emverify check examples/gaussian_mixture_wrong.py
"""

import numpy as np


def log_joint(weights, means, covs, X):
    """ln of weight times density, with a row for each point and a column for each component."""
    columns = []
    for mean, cov in zip(means, covs, strict=True):
        factor = np.linalg.cholesky(cov)
        distances = np.sum(np.linalg.solve(factor, (X - mean).T) ** 2, axis=0)
        log_determinant = 2 * np.log(factor.diagonal()).sum()
        columns.append(-(distances + log_determinant + len(mean) * np.log(2 * np.pi)) / 2)
    return np.log(weights) + np.transpose(columns)


def gaussian_mixture_log_likelihood(weights, means, covs, X):
    return np.logaddexp.reduce(log_joint(weights, means, covs, X), axis=1).sum()


def gaussian_mixture_posteriors(weights, means, covs, X):
    joint = log_joint(weights, means, covs, X)
    return np.exp(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))


def gaussian_mixture_em_step(weights, means, covs, X):
    responsibilities = gaussian_mixture_posteriors(weights, means, covs, X)
    counts = responsibilities.sum(axis=0)
    new_means, new_covs = means.copy(), covs.copy()
    for k in np.flatnonzero(counts):  # a component without points stays as it is
        shares = responsibilities[:, k] / counts[k]
        new_means[k] = shares @ X
        away = X - means[k]
        new_covs[k] = (shares * away.T) @ away
    return counts / len(X), new_means, new_covs
