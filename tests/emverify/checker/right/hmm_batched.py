"""Baum-Welch on a padded batch, with the forward and backward weights normalised separately."""

import numpy as np


def unit(x):
    total = x.sum(axis=-1, keepdims=True)
    return np.where(total > 0, x / np.where(total > 0, total, 1), 1 / x.shape[-1])


def hmm_em_step(start, trans, emit, sequences):
    lengths = np.array([len(obs) for obs in sequences])
    mask = np.arange(lengths.max())[:, None] < lengths
    words = np.zeros(mask.shape, int)
    words.T[mask.T] = np.concatenate(sequences)
    b = emit.T[words]
    alpha, beta = np.ones_like(b), np.ones_like(b)
    alpha[0] = unit(start * b[0])
    for t in range(1, len(b)):
        alpha[t] = unit(alpha[t - 1] @ trans * b[t])
    for t in range(len(b) - 1, 0, -1):
        beta[t - 1] = np.where(mask[t, :, None], unit(b[t] * beta[t] @ trans.T), 1)
    gamma = unit(alpha * beta)
    xi = alpha[:-1][mask[1:]][:, :, None] * trans * (b * beta)[1:][mask[1:]][:, None, :]
    moves = (xi / xi.sum(axis=(1, 2), keepdims=True)).sum(axis=0)
    says = [np.bincount(words[mask], weights, emit.shape[1]) for weights in gamma[mask].T]
    return gamma[0].mean(axis=0), unit(moves), unit(np.array(says))
