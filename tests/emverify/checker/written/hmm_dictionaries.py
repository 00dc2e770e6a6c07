"""Named states, a dictionary for each position, and sums in scalars."""

import math


def named(start, trans, emit):
    states = [f"s{i}" for i in range(len(start))]
    first = dict(zip(states, start.tolist(), strict=True))
    move = {a: dict(zip(states, trans[i].tolist(), strict=True)) for i, a in enumerate(states)}
    say = {a: emit[i].tolist() for i, a in enumerate(states)}
    return states, first, move, say


def sweeps(states, first, move, say, obs):
    left = [{s: first[s] * say[s][obs[0]] for s in states}]
    for word in obs[1:]:
        row = {}
        for s in states:
            total = 0.0
            for r in states:
                total += left[-1][r] * move[r][s]
            row[s] = total * say[s][word]
        left.append(row)
    right = [dict.fromkeys(states, 1.0)]
    for word in obs[:0:-1]:
        row = {s: sum(move[s][r] * say[r][word] * right[0][r] for r in states) for s in states}
        right.insert(0, row)
    return left, right, sum(left[-1].values())


def hmm_log_likelihood(start, trans, emit, obs):
    return math.log(sweeps(*named(start, trans, emit), obs)[2])


def hmm_posteriors(start, trans, emit, obs):
    states, *model = named(start, trans, emit)
    left, right, p = sweeps(states, *model, obs)
    shares = []
    for t in range(len(obs)):
        shares.append([left[t][s] * right[t][s] / p for s in states])
    return shares


def hmm_viterbi(start, trans, emit, obs):
    states, first, move, say = named(start, trans, emit)
    table = [{s: {"prob": first[s] * say[s][obs[0]], "prev": None} for s in states}]
    for word in obs[1:]:
        table.append({})
        for s in states:
            weight, before = max((table[-2][r]["prob"] * move[r][s], r) for r in states)
            table[-1][s] = {"prob": weight * say[s][word], "prev": before}
    path = [max(states, key=lambda s: table[-1][s]["prob"])]
    for row in table[:0:-1]:
        path.insert(0, row[path[0]]["prev"])
    return [states.index(s) for s in path]
