"""Inside-outside for Chomsky normal form, unscaled, in dictionaries."""

import math
from collections import defaultdict


def spans(n):
    return [(i, i + width) for width in range(2, n + 1) for i in range(n - width + 1)]


def inside(rules, words):
    binary = [(a, *right, p) for (a, right), p in rules.items() if len(right) == 2]
    beta = defaultdict(float)
    for i, word in enumerate(words):
        for (a, right), p in rules.items():
            if right == (word,):
                beta[a, i, i + 1] += p
    for i, j in spans(len(words)):
        for k in range(i + 1, j):
            for a, b, c, p in binary:
                beta[a, i, j] += p * beta[b, i, k] * beta[c, k, j]
    return binary, beta


def pcfg_log_likelihood(rules, start, words):
    total = inside(rules, words)[1][start, 0, len(words)]
    return math.log(total) if total > 0 else -math.inf


def pcfg_em_step(rules, start, sentences):
    counts = dict.fromkeys(rules, 0.0)
    for words in sentences:
        binary, beta = inside(rules, words)
        total, alpha = beta[start, 0, len(words)], defaultdict(float)
        alpha[start, 0, len(words)] = 1.0
        for i, j in reversed(spans(len(words))):
            for k in range(i + 1, j):
                for a, b, c, p in binary:
                    above = alpha[a, i, j] * p
                    alpha[b, i, k] += above * beta[c, k, j]
                    alpha[c, k, j] += above * beta[b, i, k]
                    counts[a, (b, c)] += above * beta[b, i, k] * beta[c, k, j] / total
        for i, word in enumerate(words):
            for (a, right), p in rules.items():
                if right == (word,):
                    counts[a, right] += alpha[a, i, i + 1] * p / total
    totals = defaultdict(float)
    for (a, _), count in counts.items():
        totals[a] += count
    return {r: counts[r] / totals[r[0]] if totals[r[0]] > 0 else rules[r] for r in rules}
