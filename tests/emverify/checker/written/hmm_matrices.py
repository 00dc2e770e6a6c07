"""A class that keeps its tables in attributes, a column for each word, and updates in place."""

import numpy as np

DOMAIN = {"sequences": 1, "length": (2, None)}


class Chain:
    def __init__(self, start, trans, emit):
        self.pi, self.A, self.B = start, np.matrix(trans), np.matrix(emit)

    def sweep(self, obs):
        n, length = len(self.pi), len(obs)
        self.alpha, self.beta = np.matrix(np.zeros((n, length))), np.matrix(np.zeros((n, length)))
        self.c = np.zeros(length)
        for t in range(length):
            before = self.A.T * self.alpha[:, t - 1] if t else np.matrix(self.pi).T
            self.alpha[:, t] = np.multiply(before, self.B[:, obs[t]])
            self.c[t] = 1 / self.alpha[:, t].sum()
            self.alpha[:, t] *= self.c[t]
        self.beta[:, -1] = self.c[-1]
        for t in range(length - 2, -1, -1):
            self.beta[:, t] = self.A * np.multiply(self.B[:, obs[t + 1]], self.beta[:, t + 1])
            self.beta[:, t] *= self.c[t]

    def fit(self, obs, rounds):
        n, length = len(self.pi), len(obs)
        for _ in range(rounds):
            self.sweep(obs)
            gamma = np.asarray(self.alpha) * np.asarray(self.beta)
            gamma /= gamma.sum(axis=0)
            xi = np.zeros((n, n, length - 1))
            for t, i, j in np.ndindex(length - 1, n, n):
                ahead = self.B[j, obs[t + 1]] * self.beta[j, t + 1]
                xi[i, j, t] = self.alpha[i, t] * self.A[i, j] * ahead
            self.pi = gamma[:, 0]
            for i, j in np.ndindex(n, n):
                self.A[i, j] = xi[i, j].sum() / gamma[i, :-1].sum()
            for i, word in np.ndindex(self.B.shape):
                self.B[i, word] = gamma[i, obs == word].sum() / gamma[i].sum()


def hmm_em_step(start, trans, emit, sequences):
    chain = Chain(start, trans, emit)
    chain.fit(sequences[0], 1)
    return chain.pi, chain.A, chain.B
