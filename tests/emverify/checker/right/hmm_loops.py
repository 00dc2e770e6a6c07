"""Plain Python lists and loops, as in a textbook. Viterbi rescales instead of taking logarithms."""

import math


def passes(start, trans, emit, obs):
    states, alpha, scales = range(len(start)), [], []
    for t, word in enumerate(obs):
        into = [sum(alpha[-1][i] * trans[i][j] for i in states) for j in states] if t else start
        row = [into[j] * emit[j][word] for j in states]
        scales.append(sum(row))
        if not scales[-1]:
            return alpha, None
        alpha.append([x / scales[-1] for x in row])
    return alpha, scales


def hmm_log_likelihood(start, trans, emit, obs):
    _, scales = passes(start.tolist(), trans.tolist(), emit.tolist(), obs.tolist())
    return sum(map(math.log, scales)) if scales else -math.inf


def hmm_posteriors(start, trans, emit, obs):
    """Smooths backwards from the filtered weights, with no backward weights at all."""
    trans, states = trans.tolist(), range(len(start))
    alpha, _ = passes(start.tolist(), trans, emit.tolist(), obs.tolist())
    gamma = [alpha.pop()]
    for row in reversed(alpha):
        ahead = [sum(row[i] * trans[i][j] for i in states) for j in states]
        ratio = [gamma[-1][j] / ahead[j] if ahead[j] else 0.0 for j in states]
        gamma.append([row[i] * sum(trans[i][j] * ratio[j] for j in states) for i in states])
    return gamma[::-1]


def hmm_viterbi(start, trans, emit, obs):
    trans, emit, states = trans.tolist(), emit.tolist(), range(len(start))
    best = [(start[j] * emit[j][obs[0]], (j, None)) for j in states]
    for word in obs[1:]:
        top = max(weight for weight, _ in best)
        ways = [max((best[i][0] / top * trans[i][j], i) for i in states) for j in states]
        best = [(weight * emit[j][word], (j, best[i][1])) for j, (weight, i) in enumerate(ways)]
    link, path = max(best, key=lambda pair: pair[0])[1], []
    while link:
        state, link = link
        path.append(state)
    return reversed(path)
