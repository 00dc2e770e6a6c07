"""One input: a model and a corpus."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from emverify.checker import oracle
from emverify.checker.precision import Floats, Indices, Mask
from emverify.formal.models import Corpus, Events, Model


@dataclass(frozen=True, eq=False)
class Case:
    """The model's floats count as the binary numbers that they are, whatever its rows sum to.

    The search never changes the entries that are `held`. `steps` is for a training loop.
    """

    model: Model
    corpus: Corpus
    steps: int = 1
    held: Mask | None = None
    known: oracle.Totals | None = None  # `exact`, if it has been computed elsewhere
    memo: dict[Any, Any] = field(default_factory=dict)  # for what variants compute alike

    @property
    def values(self) -> Floats:
        """The parameters, in the order of the model's events."""
        return self.model.q.given

    @property
    def sentences(self) -> tuple[Any, ...]:
        return self.corpus.sentences

    @property
    def rows(self) -> Indices:
        """The number of each event's row."""
        return self.model.q.events.prepared(_row_numbers)

    @cached_property
    def parts(self) -> dict[str, Indices]:
        """The positions of the events of each of the model's parts."""
        among = self.model.q.events.among
        return {name: np.flatnonzero(among(b)[self.rows]) for name, b in self.model.parts.items()}

    @cached_property
    def lengths(self) -> list[int]:
        """The predicted events of each sentence."""
        return list(map(self.model.length, self.sentences))

    @cached_property
    def exact(self) -> oracle.Totals:
        """The oracle's answer for the whole corpus."""
        return self.known or oracle.totals(self.model, self.corpus)

    def totals(self, values: Floats) -> Floats:
        """For each entry, the sum of its row."""
        return np.add.reduceat(values, self.model.q.events.offsets[:-1])[self.rows]

    def with_text(self, sentences: Iterable[Any]) -> "Case":
        return Case(self.model, Corpus(list(sentences)), self.steps, self.held)

    def with_steps(self, steps: int) -> "Case":
        return Case(self.model, self.corpus, steps, self.held)

    def with_values(self, values: Floats) -> "Case":
        return Case(self.model.with_values(values), self.corpus, self.steps, self.held)

    def with_weights(self, weights: Floats) -> "Case":
        """With each row of weights divided by its sum."""
        weights = weights if self.held is None else np.where(self.held, self.values, weights)
        return self.with_values(weights / self.totals(weights))


def _row_numbers(events: Events) -> Indices:
    return np.repeat(np.arange(len(events.sizes)), events.sizes)
