"""BLEU and perplexity from their definitions."""

import math
from collections import Counter

import numpy as np


def grams(tokens, n):
    return Counter(tuple(tokens[i : i + n]) for i in range(len(tokens) - n + 1))


def bleu(hypotheses, references, max_order):
    matches, totals, c, r = [0] * max_order, [0] * max_order, 0, 0
    for hypothesis, own in zip(hypotheses, references, strict=True):
        c += len(hypothesis)
        r += min((abs(len(ref) - len(hypothesis)), len(ref)) for ref in own)[1]
        for n in range(1, max_order + 1):
            counts, most = grams(hypothesis, n), Counter()
            for reference in own:
                most |= grams(reference, n)
            matches[n - 1] += sum((counts & most).values())
            totals[n - 1] += sum(counts.values())
    if min(matches) == 0:
        return 0.0
    penalty = 1.0 if c > r else math.exp(1 - r / c)
    logs = [math.log(m / t) for m, t in zip(matches, totals, strict=True)]
    return penalty * math.exp(sum(logs) / max_order)


def perplexity(probs):
    total, count = 0.0, 0
    for sentence in probs:
        total += np.log(sentence).sum()
        count += len(sentence)
    return np.exp(-total / count)
