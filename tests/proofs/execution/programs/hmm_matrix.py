"""An unscaled HMM on `numpy.matrix`, updated in place, in a class with a cached helper."""

import copy
import functools
from dataclasses import dataclass

import numpy as np


@functools.cache
def backwards(n):
    return range(n - 2, -1, -1)


@dataclass
class Chain:
    pi: np.matrix
    A: np.matrix
    B: np.matrix

    def passes(self, obs):
        alpha, beta = (
            np.matrix(np.zeros((len(obs), self.size))),
            np.matrix(np.ones((len(obs), self.size))),
        )
        alpha[0] = np.multiply(self.pi, self.B[:, obs[0]].T)
        for t in range(1, len(obs)):
            alpha[t] = np.multiply(alpha[t - 1] * self.A, self.B[:, obs[t]].T)
        for t in backwards(len(obs)):
            beta[t] = (self.A * np.multiply(self.B[:, obs[t + 1]], beta[t + 1].T)).T
        return alpha, beta

    @property
    def size(self):
        return self.A.shape[0]


def chain(*tables):
    assert all(np.allclose(table.sum(axis=-1), 1) for table in tables)
    assert all(isinstance(table, np.ndarray) and table.dtype == float for table in tables)
    return Chain(*(np.matrix(copy.deepcopy(table)) for table in tables))


def hmm_log_likelihood(start, trans, emit, obs):
    import math

    p = chain(start, trans, emit).passes(obs)[0][-1].sum()
    assert 0 <= p <= 1 + 1e-9
    return math.log(p)


def hmm_posteriors(start, trans, emit, obs):
    gamma = np.multiply(*chain(start, trans, emit).passes(obs))
    gamma /= gamma.sum(axis=1)
    return gamma.A


def hmm_pair_posteriors(start, trans, emit, obs):
    alpha, beta = map(np.asarray, chain(start, trans, emit).passes(obs))
    return (
        np.einsum("ti,ij,jt,tj->tij", alpha[:-1], trans, emit[:, obs[1:]], beta[1:])
        / alpha[-1].sum()
    )
