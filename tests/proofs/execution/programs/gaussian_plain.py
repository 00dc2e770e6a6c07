"""A Gaussian mixture with diagonal covariances, in loops, by way of deviations and raw moments."""

from math import exp, log, pi, sqrt

CONVENTIONS = {"covariance": "diag"}


def density(x, mean, variances):
    p = 1.0
    for a, m, sigma in zip(x, mean, map(sqrt, variances), strict=True):
        p *= 1 / (sigma * sqrt(2 * pi)) * exp(-((a - m) ** 2) / (2 * sigma**2))
    return p


def joint(weights, means, covs, x):
    return [w * density(x, m, v) for w, m, v in zip(weights, means, covs, strict=True)]


def gaussian_mixture_log_likelihood(weights, means, covs, X):
    return sum(log(sum(joint(weights, means, covs, x))) for x in X)


def gaussian_mixture_em_step(weights, means, covs, X):
    rows = [joint(weights, means, covs, x) for x in X]
    for k in range(len(weights)):
        r = [row[k] / sum(row) for row in rows]
        weights[k] = sum(r) / len(X)
        for j, column in enumerate(X.T if sum(r) else []):
            means[k, j] = sum(r * column) / sum(r)
            sigma = sqrt(sum(r * column**2) / sum(r) - means[k, j] ** 2)
            covs[k, j] = sigma**2
    return weights, means, covs
