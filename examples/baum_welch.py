"""Baum-Welch and Viterbi with Rabiner's scaling. Run `emverify check examples/baum_welch.py`."""

import numpy as np


def forward(start, trans, emit, obs):
    """The forward weights, each row divided by its sum, and those sums."""
    alpha, scale = np.zeros((len(obs), len(start))), np.zeros(len(obs))
    for t, word in enumerate(obs):
        weights = (alpha[t - 1] @ trans if t else start) * emit[:, word]
        scale[t] = weights.sum()
        if scale[t] == 0:
            raise ValueError(f"the sequence is impossible from word {t} on")
        alpha[t] = weights / scale[t]
    return alpha, scale


def backward(trans, emit, obs, scale):
    beta = np.ones((len(obs), len(trans)))
    for t in range(len(obs) - 1, 0, -1):
        beta[t - 1] = trans @ (emit[:, obs[t]] * beta[t]) / scale[t]
    return beta


def normalise(counts, old):
    """Each row divided by its sum. A row without counts keeps its old values."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, totals, out=old.copy(), where=totals > 0)


def hmm_log_likelihood(start, trans, emit, obs):
    return np.log(forward(start, trans, emit, obs)[1]).sum()


def hmm_posteriors(start, trans, emit, obs):
    alpha, scale = forward(start, trans, emit, obs)
    return alpha * backward(trans, emit, obs, scale)


def hmm_viterbi(start, trans, emit, obs):
    with np.errstate(divide="ignore"):
        start, trans, emit = np.log(start), np.log(trans), np.log(emit)
    best, pointers = start + emit[:, obs[0]], []
    for word in obs[1:]:
        ways = best[:, None] + trans
        pointers.append(ways.argmax(axis=0))
        best = ways.max(axis=0) + emit[:, word]
    path = [best.argmax()]
    for back in reversed(pointers):
        path.append(back[path[-1]])
    return path[::-1]


def hmm_em_step(start, trans, emit, sequences):
    firsts, moves, says = np.zeros_like(start), np.zeros_like(trans), np.zeros_like(emit)
    for obs in sequences:
        alpha, scale = forward(start, trans, emit, obs)
        beta = backward(trans, emit, obs, scale)
        gamma = alpha * beta
        firsts += gamma[0]
        moves += trans * (alpha[:-1].T @ (emit.T[obs[1:]] * beta[1:] / scale[1:, None]))
        np.add.at(says.T, obs, gamma)
    return normalise(firsts, start), normalise(moves, trans), normalise(says, emit)
