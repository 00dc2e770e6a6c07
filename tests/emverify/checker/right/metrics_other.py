"""BLEU as a product of fractions, and perplexity in bits with a running mean."""

import math
from fractions import Fraction


def bleu(hypotheses, references, max_order):
    product = Fraction(1)
    for n in range(max_order):
        found = total = 0
        for hypothesis, own in zip(hypotheses, references, strict=True):
            mine, *theirs = (tally(tokens, n + 1) for tokens in (hypothesis, *own))
            found += sum(min(k, max(t.get(gram, 0) for t in theirs)) for gram, k in mine.items())
            total += max(len(hypothesis) - n, 0)
        if not found:
            return 0
        product *= Fraction(found, total)
    c, r = sum(map(len, hypotheses)), sum(map(closest, hypotheses, references))
    return min(1, math.e ** (1 - r / c)) * float(product) ** (1 / max_order)


def tally(tokens, n):
    counts = {}
    for end in range(n, len(tokens) + 1):
        gram = " ".join(tokens[end - n : end])
        counts[gram] = counts.get(gram, 0) + 1
    return counts


def closest(hypothesis, own):
    return min(sorted(map(len, own)), key=lambda length: abs(length - len(hypothesis)))


def perplexity(probs):
    mean = 0.0
    for count, p in enumerate((p for sentence in probs for p in sentence), start=1):
        mean += (-math.log2(p) - mean) / count
    return 2**mean
