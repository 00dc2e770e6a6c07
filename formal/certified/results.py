"""What `certify` returns."""

import math
from dataclasses import dataclass
from typing import Any

from emverify.formal import display
from emverify.formal.models import Model, Table


@dataclass(frozen=True, repr=False)
class Gain:
    """A ball around the change of a log-likelihood, and what is certain about its sign."""

    ball: Any

    @property
    def sign(self) -> str:
        """The word positive or negative, or zero if the ball holds 0: then |gain| ≤ `bound`."""
        return "positive" if self.ball > 0 else "negative" if self.ball < 0 else "zero"

    @property
    def bound(self) -> float:
        """A float that is certainly at least |gain|."""
        size = abs(self.ball).upper()
        return math.nextafter(float(size), math.inf) if size != 0 else 0.0

    def __float__(self) -> float:
        return float(self.ball)

    def __repr__(self) -> str:
        if self.sign == "zero":
            return f"0 within {1.06 * self.bound:.2g}"  # rounded up
        return "+" * (self.sign == "positive") + certain(self.ball, 6)


def certain(ball: Any, digits: int) -> str:
    """Up to `digits` certain digits of a ball, or the ball itself if it has none."""
    if not ball.is_finite():
        return str(float(ball))
    return str(ball.str(digits, radius=ball.rel_accuracy_bits() < 10, more=False))


@dataclass(frozen=True, repr=False)
class Certificate(display.Displayed):
    """Balls around the exact EM trajectory.

    `log_likelihoods[k]` and `parameters[k]` belong to the model after k steps; `counts[k]` and
    `gains[k]` to the step that follows. `objectives` adds the prior's Σ prior · ln q, and the
    gains are theirs. `precision` is the number of bits that the first step worked with.
    `models[k]` is the whole model on balls, with the distributions that `parameters[k]` lacks.
    """

    log_likelihoods: tuple[Any, ...]
    objectives: tuple[Any, ...]
    gains: tuple[Gain, ...]
    parameters: tuple[Table, ...]
    counts: tuple[Table, ...]
    digits: int
    precision: int
    models: tuple[Model, ...]

    def grids(self) -> list[display.Grid]:
        scores = (certain(ball, self.digits) for ball in self.log_likelihoods)
        gains = ["", *map(repr, self.gains)]
        lines = ([str(k), score, gains[k]] for k, score in enumerate(scores))
        plain = all(a is b for a, b in zip(self.objectives, self.log_likelihoods, strict=True))
        head = ["step", "log-likelihood", "gain" if plain else "gain with the prior"]
        return [display.listing(head, lines, len(gains))]
