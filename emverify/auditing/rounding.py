"""How far honest rounding takes a step, or a log-likelihood, from the exact one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from emverify.checker.tolerance import PRECISIONS
from emverify.formal.models import Corpus, Model

DOUBLE = PRECISIONS["float64"]
# A run that has lost more than this is wrong, whatever its type and size.
CEILING, NOISY_CEILING = 5e-4, 2e-3


@dataclass(frozen=True)
class Rounding:
    """The spacing of the run's floats at 1, and the sizes that errors grow with."""

    epsilon: float
    longest: int  # events in the longest sentence, and an HMM's states
    terms: int  # in the longest sum
    events: float  # in the weighted corpus
    unit: float  # the smallest weight of a sentence, if it is below 1
    tolerance: float | None

    @classmethod
    def of(cls, model: Model, corpus: Corpus, dtype: Any, tolerance: float | None) -> "Rounding":
        lengths = np.fromiter(map(model.length, corpus), dtype=int)
        return cls(
            epsilon=float(np.finfo(dtype).eps),
            longest=int(lengths.max()) + len(getattr(model, "states", ())),
            terms=int(lengths.sum() + model.q.events.sizes.max()),
            events=2 * float(corpus.float_weights @ (lengths + 1)),
            unit=min(1.0, corpus.float_weights.min()),
            tolerance=tolerance,
        )

    def possible(self, depth: float) -> float:
        """The relative error of a new parameter, where no sentence has ln p(x) below −depth.

        For float64 all errors may point one way. For float32 that would excuse anything, so the
        errors within a sentence add as a random walk does.
        """
        worst = DOUBLE.rounding(self.longest, depth) + DOUBLE.epsilon * self.terms
        walk = 32 + 2 * math.sqrt(self.longest) * (depth + 16)
        return float(worst + self.epsilon * (walk + 2 * self._adding))

    def relative(self, depth: float, typical: float) -> float:
        """The error to excuse. Rounding touches all entries, so a large one must be `typical`."""
        if self.tolerance is not None:
            return self.tolerance
        return min(self.possible(depth), max(CEILING, min(30 * typical, NOISY_CEILING)))

    @property
    def _adding(self) -> float:
        """The error of a long sum, in units of ε. Like terms round the same way."""
        return math.sqrt(self.terms) + self.terms / 32

    @property
    def negligible(self) -> float:
        """An expected count that may underflow, or come from a parameter that was stored as 0."""
        return self.epsilon**2 * self.unit

    def score(self, log_likelihood: float, off_one: float, epsilon: float = 0) -> float:
        """The error of a log-likelihood, under rows whose sums are up to `off_one` from 1."""
        epsilon = max(epsilon, self.epsilon)
        adding = DOUBLE.epsilon * self.terms + epsilon * (16 + math.sqrt(self.terms) + self._adding)
        share = min(adding, CEILING) if self.tolerance is None else self.tolerance
        return share * abs(log_likelihood) + self.storage(off_one + 2 * epsilon)

    def storage(self, off_one: float) -> float:
        """How far ln p(c) moves when each parameter is rounded, and each row is off 1."""
        return self.events * (2 * self.epsilon + off_one)
