"""Average cross-entropy ACE = −(1/N) Σ log_b p and perplexity PPL = b^ACE, in float64."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypedDict, Unpack

import numpy as np

from emverify.formal.metric_data.options import as_float, check_base
from emverify.formal.metric_data.predictions import Nested, check_targets_given
from emverify.formal.models import HMM, PCFG, Bigram, Model
from emverify.formal.models.arguments import Value
from emverify.formal.models.model import read_corpus_for
from emverify.numeric.metrics.token_scores import from_rows, from_values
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

    def cross_entropy(self, base: Value = math.e) -> float:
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


def perplexity(model: Model, corpus: Iterable[object]) -> float:
    """p(c)^(−1/N), where N = Σ c(x) · model.length(x) counts the predicted events."""
    return loss(model, corpus).perplexity()


def cross_entropy(model: Model, corpus: Iterable[object], base: Value = math.e) -> float:
    """−(1/N) log_base p(c), in nats unless `base` is given."""
    return loss(model, corpus).cross_entropy(base)


def loss(model: Model, corpus: Iterable[object]) -> Loss:
    """−ln p(c), and the number of predicted events."""
    corpus = read_corpus_for(model, corpus)
    nats = -log_likelihood(model, corpus)
    if not model.distributions:  # a density can be above 1
        nats = max(nats, 0.0)  # rounding can take a certain corpus past 1
    if type(model) in (HMM, PCFG, Bigram) and not model.distributions:  # the words, and any end
        lengths = np.diff(corpus.encoded.offsets) + model.length(())
    else:
        lengths = np.array([model.length(x) for x in corpus])
    return Loss(nats, float(corpus.float_weights @ lengths))


class TokenScores(TypedDict, total=False):
    """The keywords of `loss_of`."""

    log_probs: "Nested | None"
    logits: "Nested | None"
    targets: "Nested | None"
    mask: "Nested | None"
    ignore_index: int | None


def loss_of(
    probs: "Nested | None" = None,
    *,
    log_probs: "Nested | None" = None,
    logits: "Nested | None" = None,
    targets: "Nested | None" = None,
    mask: "Nested | None" = None,
    ignore_index: int | None = None,
) -> Loss:
    """The summed loss of tokens, from one of `probs`, natural `log_probs` and `logits`.

    Each is an array, a tensor, or a list of sentences or batches of any shapes. With `targets`,
    which logits need, it has a row over the vocabulary for each token. A token counts where
    `mask` is true and its target is not `ignore_index`; the others may hold anything.
    """
    kinds = {"probs": probs, "log_probs": log_probs, "logits": logits}
    given = [(name, values) for name, values in kinds.items() if values is not None]
    if len(given) != 1:
        raise ValueError("give exactly one of probs, log_probs and logits")
    name, values = given[0]
    check_targets_given(targets, ignore_index)
    if targets is not None:
        logs = from_rows(values, targets, mask, ignore_index, name)
    elif name == "logits":
        raise ValueError("logits need targets")
    else:
        logs = from_values(values, mask, name)
    return Loss(-float(logs.sum()), logs.size)


def perplexity_of(probs: "Nested | None" = None, **tokens: Unpack[TokenScores]) -> float:
    """(Π p)^(−1/N) over all N tokens. `probs` holds each sentence's token probabilities.

    The keywords are those of `loss_of`: `log_probs`, `logits`, `targets`, `mask`, `ignore_index`.
    """
    return loss_of(probs, **tokens).perplexity()


def cross_entropy_of(
    probs: "Nested | None" = None, base: Value = math.e, **tokens: Unpack[TokenScores]
) -> float:
    """−(1/N) Σ log_base p over all N tokens, in nats by default. Keywords as in `loss_of`."""
    return loss_of(probs, **tokens).cross_entropy(base)
