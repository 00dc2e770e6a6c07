"""Mixtures of Poisson and of Bernoulli distributions, and an HMM that emits counts."""

import numpy as np
from scipy.special import gammaln, logsumexp, softmax, xlogy
from scipy.stats import poisson


def poisson_logs(weights, rates, X):
    X = X[:, None, :]
    return xlogy(1, weights) + (xlogy(X, rates) - rates - gammaln(X + 1)).sum(axis=2)


def poisson_mixture_log_likelihood(weights, rates, X):
    return logsumexp(poisson_logs(weights, rates, X), axis=1).sum()


def step(r, old, X):
    counts = r.sum(axis=0)[:, None]
    return r.mean(axis=0), np.divide(r.T @ X, counts, out=old, where=counts > 0)


def poisson_mixture_em_step(weights, rates, X):
    return step(softmax(poisson_logs(weights, rates, X), axis=1), rates, X)


def bernoulli_mixture_posteriors(weights, probs, X):
    joint = weights * np.prod(probs ** X[:, None] * (1 - probs) ** (1 - X[:, None]), axis=2)
    return joint / joint.sum(axis=1, keepdims=True)


def bernoulli_mixture_em_step(weights, probs, X):
    return step(bernoulli_mixture_posteriors(weights, probs, X), probs, X)


def poisson_hmm_log_likelihood(start, trans, rates, obs):
    alpha = start
    for x in obs:
        last = alpha * poisson.pmf(x, rates).prod(axis=1)
        alpha = last @ trans
    with np.errstate(divide="ignore"):
        return np.log(last.sum())
