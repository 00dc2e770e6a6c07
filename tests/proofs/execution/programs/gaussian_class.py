"""A Gaussian mixture as a class that starts at random, on SciPy's densities."""

import numpy as np
from scipy import stats


class Mixture:
    def __init__(self, k, d):
        self.phi = np.full(k, 1 / k)
        self.mu = np.random.randn(k, d)
        self.sigma = [np.eye(d) for _ in range(k)]

    def likelihoods(self, X):
        table = np.zeros((len(X), len(self.phi)))
        for k in range(len(self.phi)):
            table[:, k] = stats.multivariate_normal(mean=self.mu[k], cov=self.sigma[k]).pdf(X)
        return table * self.phi

    def step(self, X):
        joint = self.likelihoods(X)
        r = joint / joint.sum(axis=1)[:, np.newaxis]
        self.phi = r.mean(axis=0)
        for k in range(len(self.phi)):
            if (total := r[:, k].sum()) > 0:
                self.mu[k] = (X * r[:, [k]]).sum(axis=0) / total
                self.sigma[k] = np.atleast_2d(np.cov(X.T, aweights=r[:, k] / total, bias=True))
        print(f"weights {self.phi}, first {self.phi[0]:.3f}")


def given(weights, means, covs):
    model = Mixture(*means.shape)
    model.phi, model.mu, model.sigma = weights, means, list(covs)
    return model


def gaussian_mixture_log_likelihood(weights, means, covs, X):
    return np.log(given(weights, means, covs).likelihoods(X).sum(axis=1)).sum()


def gaussian_mixture_em_step(weights, means, covs, X):
    model = given(weights, means, covs)
    model.step(X)
    return model.phi, model.mu, np.array(model.sigma)
