"""An HMM with an end state, in log space."""

import numpy as np

lse = np.logaddexp.reduce


def tables(start, trans, emit, obs, end):
    a, b = np.log(trans), np.log(emit)[:, obs].T
    alpha, beta = np.empty_like(b), np.empty_like(b)
    alpha[0], beta[-1] = np.log(start) + b[0], np.log(end)
    for t in range(1, len(obs)):
        alpha[t] = lse(alpha[t - 1][:, None] + a, axis=0) + b[t]
    for t in range(len(obs) - 2, -1, -1):
        beta[t] = lse(a + b[t + 1] + beta[t + 1], axis=1)
    return a, b, alpha, beta, lse(alpha[-1] + beta[-1])


def hmm_log_likelihood(start, trans, emit, obs, end):
    return tables(start, trans, emit, obs, end)[4]


def hmm_posteriors(start, trans, emit, obs, end):
    _, _, alpha, beta, total = tables(start, trans, emit, obs, end)
    return np.exp(alpha + beta - total)


def hmm_viterbi(start, trans, emit, obs, end):
    """Runs from the last word to the first."""
    a, b = np.log(trans), np.log(emit)
    best, pointers = np.log(end) + b[:, obs[-1]], []
    for word in obs[:-1][::-1]:
        pointers.append((a + best).argmax(axis=1))
        best = (a + best).max(axis=1) + b[:, word]
    path = [np.argmax(np.log(start) + best)]
    while pointers:
        path.append(pointers.pop()[path[-1]])
    return np.array(path)


def rows(logs):
    logs = np.where(np.isneginf(logs).all(axis=-1, keepdims=True), 0, logs)
    return np.exp(logs - lse(logs, axis=-1, keepdims=True))


def hmm_em_step(start, trans, emit, sequences, end):
    firsts, moves, says, lasts = (np.full(x.shape, -np.inf) for x in (start, trans, emit, end))
    for obs in sequences:
        a, b, alpha, beta, total = tables(start, trans, emit, obs, end)
        gamma = alpha + beta - total
        firsts, lasts = np.logaddexp(firsts, gamma[0]), np.logaddexp(lasts, gamma[-1])
        for t in range(len(obs) - 1):
            moves = np.logaddexp(moves, alpha[t][:, None] + a + b[t + 1] + beta[t + 1] - total)
        np.logaddexp.at(says.T, obs, gamma)
    onward = rows(np.column_stack([moves, lasts]))
    return rows(firsts), onward[:, :-1], rows(says), onward[:, -1]
