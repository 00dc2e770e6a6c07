"""How far honest rounding can take an answer from the exact one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Precision:
    """A floating-point type: its spacing at 1, and how small its numbers can safely get."""

    epsilon: float
    floor: float  # a little above the smallest normal number
    decades: int  # the textbook algorithms must cope with weights this many powers of 10 apart

    @property
    def depth(self) -> float:
        return self.decades * math.log(10)

    def rounding(self, terms: int, magnitude: Any) -> Any:
        """The relative error of a probability that takes `terms` steps to compute.

        Log-space code is the least accurate of the honest kinds. Each of its steps rounds a
        logarithm of size up to `magnitude`, and the errors may all point one way.
        """
        return 2 * self.epsilon * (terms + 16) * (np.abs(magnitude) + 16)

    def underflow(self, depth: float) -> float:
        """The expected count that may be lost where weights lie a factor e^depth apart."""
        return self.floor * math.exp(min(depth, self.depth))


PRECISIONS = {
    "float64": Precision(2.0**-52, 1e-290, 250),
    "float32": Precision(2.0**-23, 1e-36, 28),
}
