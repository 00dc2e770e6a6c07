"""Average cross-entropy ACE = −(1/N) Σ log_b p and perplexity PPL = b^ACE, in float64."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from emverify.formal.models import HMM, PCFG, Bigram, Corpus, Model
from emverify.formal.models.metrics import as_float, check_base
from emverify.numeric.metrics.token_scores import from_logits, from_values
from emverify.numeric.verbs import log_likelihood


@dataclass(frozen=True)
class Loss:
    """−Σ ln p over some tokens, and their number. The losses of batches add up with `+`."""

    nats: float = 0.0
    tokens: float = 0

    def __add__(self, other: "Loss") -> "Loss":
        return Loss(self.nats + other.nats, self.tokens + other.tokens)

    def __radd__(self, other: int) -> "Loss":
        return self if other == 0 else NotImplemented  # `sum` starts from 0

    def cross_entropy(self, base: Any = math.e) -> float:
        """The loss per token, in nats unless `base` is given."""
        check_base(base)
        if not self.tokens:
            raise ValueError("there are no tokens to average over")
        return self.nats / self.tokens / math.log(as_float(base)) + 0.0  # not −0.0

    def perplexity(self) -> float:
        """exp of the loss per token; ∞ if that is beyond float64."""
        try:
            return math.exp(self.cross_entropy())
        except OverflowError:
            return math.inf


def perplexity(model: Model, corpus: Any) -> float:
    """p(c)^(−1/N), where N = Σ c(x) · model.length(x) counts the predicted events."""
    return loss(model, corpus).perplexity()


def cross_entropy(model: Model, corpus: Any, base: Any = math.e) -> float:
    """−(1/N) log_base p(c), in nats unless `base` is given."""
    return loss(model, corpus).cross_entropy(base)


def loss(model: Model, corpus: Any) -> Loss:
    """−ln p(c), and the number of predicted events."""
    corpus = Corpus.of(corpus)
    nats = max(-log_likelihood(model, corpus), 0.0)  # rounding can take a certain corpus past 1
    if type(model) in (HMM, PCFG, Bigram):  # the words, and perhaps the end
        lengths = np.diff(corpus.encoded.offsets) + model.length(())
    else:
        lengths = np.array([model.length(x) for x in corpus])
    return Loss(nats, float(corpus.float_weights @ lengths))


def loss_of(
    probs: Any = None,
    *,
    log_probs: Any = None,
    logits: Any = None,
    targets: Any = None,
    mask: Any = None,
    ignore_index: int | None = None,
) -> Loss:
    """The summed loss of tokens, from `probs`, natural `log_probs`, or `logits` with `targets`.

    Each is an array, a tensor, or a list of sentences or batches of any shapes. A token counts
    where `mask` is true and its target is not `ignore_index`; the others may hold anything.
    """
    if (probs is None) + (log_probs is None) + (logits is None) != 2:
        raise ValueError("give exactly one of probs, log_probs and logits")
    if (logits is None) != (targets is None) or (targets is None and ignore_index is not None):
        raise ValueError("logits need targets, and targets and ignore_index need logits")
    if logits is not None:
        logs = from_logits(logits, targets, mask, ignore_index)
    else:
        logs = from_values(log_probs if probs is None else probs, mask, are_logs=probs is None)
    return Loss(-float(logs.sum()), logs.size)


def perplexity_of(probs: Any = None, **tokens: Any) -> float:
    """(Π p)^(−1/N) over all N tokens. `probs` holds each sentence's token probabilities.

    The keywords are those of `loss_of`: `log_probs`, `logits`, `targets`, `mask`, `ignore_index`.
    """
    return loss_of(probs, **tokens).perplexity()


def cross_entropy_of(probs: Any = None, base: Any = math.e, **tokens: Any) -> float:
    """−(1/N) Σ log_base p over all N tokens, in nats by default. Keywords as in `loss_of`."""
    return loss_of(probs, **tokens).cross_entropy(base)
