"""Zeros and ones, each coordinate with a probability of its own."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models.arguments import (
    ValueArray,
)
from emverify.formal.models.distributions.base import Distribution, MathFunctions, Options
from emverify.formal.models.distributions.numbers import require_range
from emverify.formal.models.table import Array


class Bernoulli(Distribution):
    """f(1) = p and f(0) = 1 − p, for one p or a vector of independent ones. p may be 0 or 1."""

    outcomes = "0 or 1"
    part_names: ClassVar[Mapping[str, str]] = {"p": "probs"}
    p: Any

    def __init__(self, p: ValueArray) -> None:
        super().__init__(p=p)

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.parameters["p"].shape

    def validate(self) -> None:
        require_range("a Bernoulli p", self.parameters["p"], 1)

    def accepts(self, x: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.asarray((x == 0) | (x == 1))

    def density(self, x: Array, math: MathFunctions) -> Array:
        x, p = x.reshape(len(x), self.dimensions), np.ravel(self.p)
        return np.asarray(np.prod(x * p + (1 - x) * (1 - p), axis=1))

    def maximise(
        self, x: Array, r: Array, options: Options, math: MathFunctions
    ) -> Mapping[str, Any]:
        """p' = Σ r x / Σ r, where a prior adds its pseudo-count to the ones and to the zeros."""
        x, extra = x.reshape(len(x), self.dimensions), options.prior.get("probs", 0)
        ones, zeros = r @ x + extra, r @ (1 - x) + extra
        return {"p": np.where(zeros == 0, zeros + 1, ones / (ones + zeros))}  # exactly 1 on balls

    def penalties(self, options: Options) -> Iterator[tuple[Array, Array]]:
        if "probs" in options.prior:
            p = np.ravel(self.p)
            yield options.prior["probs"], np.concatenate([p, 1 - p])

    def draw(self, random: np.random.Generator, count: int) -> Array:
        return np.asarray(random.random((count, *self.shape)) < self.p, np.int64)
