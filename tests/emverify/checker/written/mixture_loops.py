"""A Gaussian mixture without logarithms, a component at a time, updated in place."""

import numpy as np


def bell(X, mean, cov):
    away = X - mean
    exponent = np.einsum("ni,ij,nj->n", away, np.linalg.inv(cov), away)
    return np.exp(-exponent / 2) / np.sqrt(np.linalg.det(2 * np.pi * cov))


def weigh(weights, means, covs, X):
    r = np.zeros((len(X), len(weights)))
    for k in range(len(weights)):
        r[:, k] = weights[k] * bell(X, means[k], covs[k])
    return r


def gaussian_mixture_log_likelihood(weights, means, covs, X):
    return np.log(weigh(weights, means, covs, X).sum(axis=1)).sum()


def gaussian_mixture_em_step(weights, means, covs, X):
    r = weigh(weights, means, covs, X)
    r /= r.sum(axis=1, keepdims=True)
    sizes = r.sum(axis=0)
    for k in range(len(weights)):
        means[k] = r[:, k] @ X / sizes[k]
        covs[k] = 0
        for i, x in enumerate(X):
            covs[k] += r[i, k] * np.outer(x - means[k], x - means[k])
        covs[k] /= sizes[k]
    return sizes / len(X), means, covs
