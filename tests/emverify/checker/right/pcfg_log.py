"""Inside-outside in log space on arrays. A rule without counts is left out of the result."""

import numpy as np

lse = np.logaddexp.reduce


def chart(rules, words):
    number = {left: at for at, left in enumerate(sorted({left for left, _ in rules}))}
    binary = [rule for rule in rules if len(rule[1]) == 2]
    a, b, c = np.array([[number[s] for s in (x, *y)] for x, y in binary], int).reshape(-1, 3).T
    weights, n = np.log([rules[rule] for rule in binary]), len(words)
    beta = np.full((n + 1, n + 1, len(number)), -np.inf)
    for i, word in enumerate(words):
        beta[i, i + 1] = np.log([rules.get((left, (word,)), 0.0) for left in number])
    for j in range(2, n + 1):
        for i in range(j - 2, -1, -1):
            pairs = beta[i, i + 1 : j][:, b] + beta[i + 1 : j, j][:, c]
            np.logaddexp.at(beta[i, j], a, weights + lse(pairs, axis=0))
    return number, binary, (a, b, c, weights), beta


def pcfg_log_likelihood(rules, start, words):
    number, _, _, beta = chart(rules, words)
    return beta[0, -1, number[start]]


def uses(rules, start, words):
    """Hands each span's posterior down to its children."""
    number, binary, (a, b, c, weights), beta = chart(rules, words)
    posterior, n = np.zeros_like(beta), len(words)
    posterior[0, n, number[start]] = 1
    for j in range(n, 1, -1):
        for i in range(j - 1):
            pairs = weights + beta[i, i + 1 : j][:, b] + beta[i + 1 : j, j][:, c]
            flow = np.nan_to_num(np.exp(pairs - beta[i, j, a])) * posterior[i, j, a]
            np.add.at(posterior[i, i + 1 : j].T, b, flow.T)
            np.add.at(posterior[i + 1 : j, j].T, c, flow.T)
            yield from zip(binary, flow.sum(axis=0), strict=True)
    for i, word in enumerate(words):
        yield from (((left, (word,)), posterior[i, i + 1, at]) for left, at in number.items())


def pcfg_em_step(rules, start, sentences):
    rows = {}
    for words in sentences:
        for rule, count in uses(rules, start, words):
            if count > 0:
                row = rows.setdefault(rule[0], {})
                row[rule] = row.get(rule, 0) + count
    new = {rule: p for rule, p in rules.items() if rule[0] not in rows}
    for row in rows.values():
        total = sum(row.values())
        new |= {rule: count / total for rule, count in row.items()}
    return new
