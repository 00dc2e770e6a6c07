"""BLEU = BP · exp(Σ wₙ ln MPₙ) in float64, from exact integer statistics."""

import math
from collections.abc import Iterable
from itertools import chain
from typing import Unpack

from emverify.formal.metric_data.options import (
    Bleu,
    BleuKeywords,
    BleuOptions,
    BleuStatistics,
    Tokenizer,
    TokenKeywords,
    as_float,
    bleu_options,
)
from emverify.formal.metric_data.segments import Segments, Sentence, align
from emverify.formal.models.arguments import Value
from emverify.numeric.metrics import short_texts

SHORT_WORDS = 1000  # below this, NumPy's calls cost more than they save


def bleu(
    hypotheses: Iterable[Sentence],
    references: Iterable[Iterable[Sentence]],
    *,
    max_order: int = 4,
    weights: Iterable[Value] | None = None,
    smoothing: str | None = None,
    smoothing_value: "Value | None" = None,
    effective_order: bool = False,
    reference_length: str = "closest",
    tokenize: Tokenizer = "13a",
    lowercase: bool = False,
) -> Bleu[float]:
    """Corpus BLEU in [0, 1]. `references[i]` lists the references of hypothesis `i`.

    Strings are tokenised, and token lists are not. The default is the unsmoothed definition.
    """
    options = bleu_options(
        max_order, weights, smoothing, smoothing_value, effective_order, reference_length,
        tokenize, lowercase,
    )  # fmt: skip
    aligned = align(hypotheses, references)
    return score(statistics(aligned, options), options, aligned.signature(options))


def sentence_bleu(
    hypothesis: Sentence, references: Iterable[Sentence], **options: Unpack[BleuKeywords]
) -> Bleu[float]:
    """`bleu` of a corpus of one sentence, with the same options and defaults."""
    return bleu([hypothesis], [references], **options)


def modified_precision(
    hypotheses: Iterable[Sentence],
    references: Iterable[Iterable[Sentence]],
    n: int,
    **options: Unpack[TokenKeywords],
) -> float:
    """MPₙ = Σ clipped matches / Σ n-grams, or 0 without n-grams. Takes `tokenize`, `lowercase`."""
    return _precision(align(hypotheses, references), bleu_options(n, **options), clip=True)


def plain_precision(
    hypotheses: Iterable[Sentence],
    references: Iterable[Iterable[Sentence]],
    n: int,
    **options: Unpack[TokenKeywords],
) -> float:
    """Pₙ, the share of n-grams that occur in some reference. Takes `tokenize`, `lowercase`."""
    return _precision(align(hypotheses, references), bleu_options(n, **options), clip=False)


def brevity_penalty(hypothesis_length: float, reference_length: float) -> float:
    """BP = 1 if c ≥ r, else exp(1 − r/c)."""
    c, r = hypothesis_length, reference_length
    if not (c >= 0 and r >= 0):
        raise ValueError(f"lengths cannot be negative, but are {c} and {r}")
    return 1.0 if c >= r else math.exp(1 - r / c) if c else 0.0


def statistics(aligned: Segments, options: BleuOptions, *, clip: bool = True) -> BleuStatistics:
    """Matches, n-grams and lengths, from the counter that is faster at this size."""
    if _is_short(aligned):
        return short_texts.statistics(aligned.segments, options, clip)
    from emverify.numeric.metrics import long_texts

    return long_texts.statistics(aligned, options, clip)


def score(counts: BleuStatistics, options: BleuOptions, signature: str = "") -> Bleu[float]:
    """The score that the statistics give under the options."""
    precisions = _precisions(counts, options)
    orders = len(precisions) if options.effective_order else options.max_order
    precisions += [0.0] * (options.max_order - len(precisions))
    weights = [1 / orders] * orders if options.weights is None else _weights(options, orders)
    penalty = brevity_penalty(counts.hypothesis_length, counts.reference_length)
    mean = math.prod(map(pow, precisions, weights))  # 0⁰ = 1 leaves out an order of weight 0
    return Bleu(penalty * mean, tuple(precisions), penalty, counts, signature)


def _precisions(counts: BleuStatistics, options: BleuOptions) -> list[float]:
    """The smoothed precision of each order that has n-grams. No match at all is never smoothed."""
    if not any(counts.matches):
        return [0.0] * options.max_order
    method, value = options.smoothing, as_float(options.smoothing_value or 0)
    precisions: list[float] = []
    halved = 1.0
    for matches, total in zip(counts.matches, counts.totals, strict=True):
        added = value if method == "add-k" and precisions else 0
        if total + added == 0:
            break
        if matches == 0 and method in ("exp", "floor"):
            halved /= 2
            precisions.append((halved if method == "exp" else value) / total)
        else:
            precisions.append((matches + added) / (total + added))
    return precisions


def _weights(options: BleuOptions, orders: int) -> list[float]:
    """The weights of the first orders, scaled up to the sum of all if they have any weight."""
    weights = list(map(as_float, options.weights or ()))
    kept = sum(weights[:orders])
    return [w * (sum(weights) / kept) for w in weights[:orders]] if kept else weights


def _precision(aligned: Segments, options: BleuOptions, *, clip: bool) -> float:
    counts = statistics(aligned, options, clip=clip)
    return counts.matches[-1] / (counts.totals[-1] or 1)


def _is_short(aligned: Segments) -> bool:
    if len(aligned.segments) > SHORT_WORDS:
        return False
    items = sum(map(len, chain.from_iterable(aligned.segments)))
    return items <= SHORT_WORDS * aligned.items_per_word
