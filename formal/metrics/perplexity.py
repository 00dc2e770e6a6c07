"""Exact average cross-entropy ACE = −(1/N) Σ log_b p and perplexity PPL = (Π p)^(−1/N)."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import sympy

from emverify.formal.metrics.powers import Expr, Powers, exact, logarithm, product
from emverify.formal.models import Corpus, Model, ModelError
from emverify.formal.models.metrics import check_base
from emverify.formal.verbs import likelihood


def perplexity(model: Model, corpus: Any) -> Expr:
    """p(c)^(−1/N), where N = Σ c(x) · model.length(x) counts the predicted events."""
    return _perplexity(_sentence_powers(model, Corpus.of(corpus)))


def cross_entropy(model: Model, corpus: Any, base: Any = sympy.E) -> Expr:
    """−(1/N) log_base p(c), in nats unless `base` is given."""
    return _cross_entropy(_sentence_powers(model, Corpus.of(corpus)), base)


def perplexity_of(probs: Iterable[Any]) -> Expr:
    """(Π p)^(−1/N) over all N tokens. `probs` holds each sentence's token probabilities."""
    return _perplexity(_token_powers(probs))


def cross_entropy_of(probs: Iterable[Any], base: Any = sympy.E) -> Expr:
    """−(1/N) Σ log_base p over all N tokens, in nats unless `base` is given."""
    return _cross_entropy(_token_powers(probs), base)


def _perplexity(powers: Powers) -> Expr:
    return sympy.oo if 0 in powers else product(powers.items())


def _cross_entropy(powers: Powers, base: Any) -> Expr:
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


def _token_powers(probs: Iterable[Any]) -> Powers:
    """The exponent of each probability in the perplexity."""
    if isinstance(probs, str):
        raise ValueError("probs must hold each sentence's token probabilities, not be a string")
    counts: Counter[Expr] = Counter()
    for (_, value), count in Counter((type(p), p) for p in _flatten(probs)).items():
        counts[_probability(value)] += count
    return _exponents(counts, counts.total())


def _exponents(counts: Mapping[Expr, Any], events: Any) -> Powers:
    if events == 0:
        raise ValueError("there are no tokens to average over")
    events = exact(events)
    return {p: -count / events for p, count in counts.items()}


def _flatten(values: Any) -> Iterator[Any]:
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, Mapping):
        raise ValueError("probs must hold each sentence's token probabilities, not a mapping")
    if isinstance(values, str) or not isinstance(values, Iterable):
        yield values
    else:
        for value in values:
            yield from _flatten(value)


def _probability(value: Any) -> Expr:
    try:
        p = exact(value)
    except ModelError as error:
        raise ValueError(f"a probability must be from 0 to 1, but {error}") from None
    if p.p > p.q if p.is_Rational else (p - 1).is_positive:
        raise ValueError(f"a probability must be from 0 to 1, not {value}")
    return p
