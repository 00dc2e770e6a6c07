"""Counts, each coordinate with a rate of its own."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models.arguments import (
    ValueArray,
)
from emverify.formal.models.distributions.base import Distribution, MathFunctions, Options
from emverify.formal.models.distributions.numbers import require_range
from emverify.formal.models.table import Array


class Poisson(Distribution):
    """f(x) = λˣ e^−λ / x!, for one rate or a vector of independent ones. A rate may be 0."""

    outcomes = "a count, a whole number from 0 up"
    part_names: ClassVar[Mapping[str, str]] = {"rate": "rates"}
    rate: Any

    def __init__(self, rate: ValueArray) -> None:
        super().__init__(rate=rate)

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.parameters["rate"].shape

    def validate(self) -> None:
        require_range("a Poisson rate", self.parameters["rate"])

    def accepts(self, x: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.asarray(x == abs(np.floor(x)))

    def density(self, x: Array, math: MathFunctions) -> Array:
        x, rate = x.reshape(len(x), self.dimensions), np.ravel(self.rate)
        factorials = math.gamma(x + 1)
        return np.asarray(np.prod(rate**x * math.exp(-rate) / factorials, axis=1))

    def maximise(
        self, x: Array, r: Array, options: Options, math: MathFunctions
    ) -> Mapping[str, Any]:
        """λ' = Σ r x / Σ r."""
        return {"rate": r @ x / r.sum()}

    def draw(self, random: np.random.Generator, count: int) -> Array:
        return random.poisson(self.rate, (count, *self.shape))
