"""An HMM in dictionaries, with the sum of two logarithms written out."""

import math
from collections import defaultdict

NEVER = float("-inf")


def ln(p):
    return math.log(p) if p > 0 else NEVER


def log_add(a, b):
    if a == NEVER:
        return b
    if a > b:
        return a + math.log1p(math.exp(b - a))
    return b + math.log1p(math.exp(a - b))


def tables(start, trans, emit, obs):
    states, alpha, beta = range(len(start)), defaultdict(lambda: NEVER), defaultdict(lambda: NEVER)
    for i in states:
        alpha[0, i], beta[len(obs) - 1, i] = ln(start[i]) + ln(emit[i][obs[0]]), 0.0
    for t in range(1, len(obs)):
        u = len(obs) - t
        for i in states:
            for j in states:
                way = alpha[t - 1, i] + ln(trans[i][j]) + ln(emit[j][obs[t]])
                alpha[t, j] = log_add(alpha[t, j], way)
                way = ln(trans[i][j]) + ln(emit[j][obs[u]]) + beta[u, j]
                beta[u - 1, i] = log_add(beta[u - 1, i], way)
    total = NEVER
    for i in states:
        total = log_add(total, alpha[len(obs) - 1, i])
    return alpha, beta, total


def hmm_log_likelihood(start, trans, emit, obs):
    return tables(start, trans, emit, obs)[2]


def hmm_posteriors(start, trans, emit, obs):
    alpha, beta, total = tables(start, trans, emit, obs)
    states = range(len(start))
    return [[math.exp(alpha[t, i] + beta[t, i] - total) for i in states] for t in range(len(obs))]


def hmm_viterbi(start, trans, emit, obs):
    paths = {i: (ln(start[i]) + ln(emit[i][obs[0]]), [i]) for i in range(len(start))}
    for word in obs[1:]:
        new = {}
        for j in paths:
            i = max(paths, key=lambda i, j=j, old=paths: old[i][0] + ln(trans[i][j]))
            new[j] = paths[i][0] + ln(trans[i][j]) + ln(emit[j][word]), [*paths[i][1], j]
        paths = new
    score, path = max(paths.values(), key=lambda pair: pair[0])
    return path, score
