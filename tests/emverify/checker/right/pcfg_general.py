"""The inside weights of any grammar, with each span iterated until it settles."""

import math

CONVENTIONS = {"grammars": "general"}


def pcfg_log_likelihood(rules, start, words):
    lefts, beta = {left for left, _ in rules}, {(w, i, i + 1): 1.0 for i, w in enumerate(words)}
    unary = any(len(right) < 2 and lefts.issuperset(right) for _, right in rules)

    def weight(right, i, j):
        if len(right) < 2:
            return beta.get((right[0], i, j), 0.0) if right else float(i == j)
        firsts = ((k, beta.get((right[0], i, k))) for k in range(i, j + 1))
        return sum(first * weight(right[1:], k, j) for k, first in firsts if first)

    for width in range(len(words) + 1):
        for i in range(len(words) - width + 1):
            while True:
                new = {(left, i, i + width): 0.0 for left in lefts}
                for (left, right), p in rules.items():
                    new[left, i, i + width] += p * weight(right, i, i + width)
                settled = all(x - beta.get(key, 0) <= 1e-13 * x for key, x in new.items())
                beta |= new
                if settled or not unary:
                    break
    return math.log(beta[start, 0, len(words)])
