"""Exact BLEU = BP · Π MPₙ^wₙ, of a text or over symbolic counts."""

from collections.abc import Iterable
from typing import Unpack

import sympy

from emverify.formal.metric_data.containers import listed
from emverify.formal.metric_data.options import (
    Bleu,
    BleuKeywords,
    BleuOptions,
    BleuStatistics,
    Tokenizer,
    TokenKeywords,
    bleu_options,
)
from emverify.formal.metric_data.segments import Segments, Sentence, align
from emverify.formal.metrics.ngrams import statistics
from emverify.formal.metrics.powers import Expr, exact, product
from emverify.formal.models.arguments import Value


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
) -> Bleu[Expr]:
    """Corpus BLEU in closed form. `references[i]` lists the references of hypothesis `i`.

    Strings are tokenised, and token lists are not. The default is the unsmoothed definition.
    """
    options = bleu_options(
        max_order, weights, smoothing, smoothing_value, effective_order, reference_length,
        tokenize, lowercase,
    )  # fmt: skip
    aligned = align(hypotheses, references)
    return score(statistics(aligned.segments, options), options, aligned.signature(options))


def sentence_bleu(
    hypothesis: Sentence, references: Iterable[Sentence], **options: Unpack[BleuKeywords]
) -> Bleu[Expr]:
    """`bleu` of a corpus of one sentence, with the same options and defaults."""
    return bleu([hypothesis], [references], **options)


def modified_precision(
    hypotheses: Iterable[Sentence],
    references: Iterable[Iterable[Sentence]],
    n: int,
    **options: Unpack[TokenKeywords],
) -> Expr:
    """MPₙ = Σ clipped matches / Σ n-grams, or 0 without n-grams. Takes `tokenize`, `lowercase`."""
    return _precision(align(hypotheses, references), bleu_options(n, **options), clip=True)


def plain_precision(
    hypotheses: Iterable[Sentence],
    references: Iterable[Iterable[Sentence]],
    n: int,
    **options: Unpack[TokenKeywords],
) -> Expr:
    """Pₙ, the share of n-grams that occur in some reference. Takes `tokenize`, `lowercase`."""
    return _precision(align(hypotheses, references), bleu_options(n, **options), clip=False)


def brevity_penalty(hypothesis_length: Value, reference_length: Value) -> Expr:
    """BP = 1 if c ≥ r, else exp(1 − r/c); piecewise if the lengths are symbols."""
    c, r = exact(hypothesis_length), exact(reference_length)
    return sympy.Piecewise((1, c >= r), (0 if c.is_zero else sympy.exp(1 - r / c), True))


def bleu_formula(
    matches: Iterable[Value] | None = None,
    totals: Iterable[Value] | None = None,
    c: "Value | None" = None,
    r: "Value | None" = None,
    *,
    weights: Iterable[Value] | None = None,
    max_order: int = 4,
) -> Expr:
    """BP(c, r) · Π (mₙ/tₙ)^wₙ over numbers or symbols, ready for `diff` and `subs`.

    c is the length of the hypotheses, and r that of the references. What is left out is a
    positive symbol: m1…, t1…, c, r. Weights are uniform unless given.
    """
    named = {"matches": matches, "totals": totals, "weights": weights}
    lists = {name: listed(given, name) for name, given in named.items() if given is not None}
    sizes = set(map(len, lists.values()))
    if len(sizes) > 1:
        raise ValueError(f"matches, totals and weights differ in length: {sorted(sizes)}")
    options = bleu_options(sizes.pop() if sizes else max_order, lists.get("weights"))
    m = lists.get("matches") or sympy.symbols(f"m1:{options.max_order + 1}", positive=True)
    t = lists.get("totals") or sympy.symbols(f"t1:{options.max_order + 1}", positive=True)
    c = sympy.Symbol("c", positive=True) if c is None else c
    r = sympy.Symbol("r", positive=True) if r is None else r
    return brevity_penalty(c, r) * _mean(list(map(_ratio, m, t)), _weights(options))


def score(counts: BleuStatistics, options: BleuOptions, signature: str = "") -> Bleu[Expr]:
    """The score that the statistics give under the options."""
    precisions, orders = _smoothed(counts, options)
    weights = _weights(options)
    if options.effective_order and orders < len(weights) and sum(weights[:orders]) != 0:
        weights = [w * sum(weights) / sum(weights[:orders]) for w in weights[:orders]]
    penalty = brevity_penalty(counts.hypothesis_length, counts.reference_length)
    return Bleu(penalty * _mean(precisions, weights), tuple(precisions), penalty, counts, signature)


def _smoothed(counts: BleuStatistics, options: BleuOptions) -> tuple[list[Expr], int]:
    """The precisions, and how many orders have n-grams. No match at all is never smoothed."""
    method = options.smoothing if any(counts.matches) else "none"
    value = exact(options.smoothing_value or 0)
    added = [0] + [value if method == "add-k" else 0] * (options.max_order - 1)
    matches = [m + k for m, k in zip(counts.matches, added, strict=True)]
    totals = [t + k for t, k in zip(counts.totals, added, strict=True)]
    unmatched = [n for n, m in enumerate(matches) if m == 0]
    for rank, n in enumerate(unmatched, start=1):
        matches[n] = {"floor": value, "exp": sympy.Rational(1, 2**rank)}.get(method, 0)
    return list(map(_ratio, matches, totals)), sum(t != 0 for t in totals)


def _mean(precisions: list[Expr], weights: list[Expr]) -> Expr:
    """Π pₙ^wₙ. An order of weight 0 is left out, whatever its precision."""
    powers = list(zip(precisions, weights, strict=False))
    zeros = sympy.Mul(*(p**w for p, w in powers if p == 0))
    return zeros * product((p, w) for p, w in powers if p != 0)


def _weights(options: BleuOptions) -> list[Expr]:
    uniform = [sympy.Rational(1, options.max_order)] * options.max_order
    return uniform if options.weights is None else list(map(exact, options.weights))


def _ratio(matches: Value, total: Value) -> Expr:
    return sympy.S.Zero if total == 0 else exact(matches) / exact(total)


def _precision(aligned: Segments, options: BleuOptions, *, clip: bool) -> Expr:
    counts = statistics(aligned.segments, options, clip=clip)
    return _ratio(counts.matches[-1], counts.totals[-1])
