"""Exact average cross-entropy ACE = −(1/N) Σ log_b p and perplexity PPL = (Π p)^(−1/N)."""

from collections import Counter
from collections.abc import Iterable, Mapping

import sympy

from emverify.formal.metric_data.options import check_base
from emverify.formal.metric_data.predictions import (
    Nested,
    check_targets_given,
    predictions,
    target_probabilities,
    token_values,
)
from emverify.formal.metrics.powers import Expr, Powers, exact, logarithm, product
from emverify.formal.models import Corpus, Model, ModelError
from emverify.formal.models.arguments import Value
from emverify.formal.verbs import likelihood


def perplexity(model: Model, corpus: Iterable[object]) -> Expr:
    """p(c)^(−1/N), where N = Σ c(x) · model.length(x) counts the predicted events."""
    return _perplexity(_sentence_powers(model, Corpus.of(corpus)))


def cross_entropy(model: Model, corpus: Iterable[object], base: Value = sympy.E) -> Expr:
    """−(1/N) log_base p(c), in nats unless `base` is given."""
    return _cross_entropy(_sentence_powers(model, Corpus.of(corpus)), base)


def perplexity_of(
    probs: Nested,
    *,
    targets: "Nested | None" = None,
    mask: "Nested | None" = None,
    ignore_index: int | None = None,
) -> Expr:
    """(Π p)^(−1/N) over all N tokens. `probs` holds each sentence's token probabilities.

    With `targets` it holds a row over the vocabulary for each token, and p is the target's entry.
    A token counts where `mask` is true and its target is not `ignore_index`.
    """
    return _perplexity(_token_powers(probs, targets, mask, ignore_index))


def cross_entropy_of(
    probs: Nested,
    base: Value = sympy.E,
    *,
    targets: "Nested | None" = None,
    mask: "Nested | None" = None,
    ignore_index: int | None = None,
) -> Expr:
    """−(1/N) Σ log_base p over all N tokens, in nats by default. Keywords as in `perplexity_of`."""
    return _cross_entropy(_token_powers(probs, targets, mask, ignore_index), base)


def _perplexity(powers: Powers) -> Expr:
    return sympy.oo if 0 in powers else product(powers.items())


def _cross_entropy(powers: Powers, base: Value) -> Expr:
    check_base(base)
    if 0 in powers:
        return sympy.oo * sympy.sign(sympy.log(exact(base)))
    return logarithm(powers.items(), exact(base))


def _sentence_powers(model: Model, corpus: Corpus) -> Powers:
    """The exponent of each sentence's probability in the perplexity."""
    counts: Counter[Expr] = Counter()
    events = 0
    for x, weight in zip(corpus, corpus.weights, strict=True):
        counts[likelihood(model, x)] += exact(weight)
        events += exact(weight) * model.length(x)
    return _exponents(counts, events)


def _token_powers(
    probs: Nested, targets: "Nested | None", mask: "Nested | None", ignore_index: int | None
) -> Powers:
    """The exponent of each probability in the perplexity."""
    check_targets_given(targets, ignore_index)
    if targets is None:
        batches = token_values(probs, mask, "probs")
    else:
        batches = map(
            target_probabilities, predictions(probs, targets, mask, ignore_index, "probs")
        )
    given = Counter((type(p), p) for batch in batches for p in batch.tolist())
    counts: Counter[Expr] = Counter()
    for (_, value), count in given.items():
        counts[_probability(value)] += count
    return _exponents(counts, counts.total())


def _exponents(counts: Mapping[Expr, Value], events: Value) -> Powers:
    if events == 0:
        raise ValueError("there are no tokens to average over")
    events = exact(events)
    return {p: -exact(count) / events for p, count in counts.items()}


def _probability(value: Value) -> Expr:
    try:
        p = exact(value)
    except ModelError as error:
        raise ValueError(f"a probability must be from 0 to 1, but {error}") from None
    if p.p > p.q if p.is_Rational else (p - 1).is_positive:
        raise ValueError(f"a probability must be from 0 to 1, not {value}")
    return p
