"""What the cases of every family have in common, and the pieces that make them smaller."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from emverify.checker.conventions import Conventions

Floats = NDArray[np.float64]
T = TypeVar("T")
REGIMES = ("ordinary", "boundary", "large", "extreme")


class Case(Protocol):
    """One input. It is immutable, and computes its exact answers once."""

    @property
    def work(self) -> float:
        """The cost of a trial, in words of a small HMM."""

    @property
    def sizes(self) -> dict[str, int]:
        """What a pass says that it covered."""

    def argument(self, name: str) -> Any:
        """A fresh value for the parameter `name`."""

    def smaller(self) -> Iterator[Self]:
        """Simpler cases, the boldest first."""

    def siblings(self, dice: "Dice") -> Iterator[Self]:
        """Cases that differ in one argument, which a careless cache would mistake for this one."""


C = TypeVar("C", bound=Case)


@dataclass(frozen=True)
class Dice:
    """The random source of a generator, and what it must know of the checked function."""

    rng: np.random.Generator
    conventions: Conventions
    end: bool = False

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return [items[i] for i in self.rng.permutation(len(items))]

    def weights(self, *shape: int, most: int = 9) -> Floats:
        """Small whole numbers, which become small fractions when a row is divided by its sum."""
        return self.rng.integers(1, most + 1, shape).astype(float)

    def tiny(self) -> float:
        """A power of 10, from those that a threshold might cut off to near the regime's limit."""
        exponents = (4, 6, 7, 9, 11, 13, 16, 20, 25, 33, 42, 55, 80, 110, 160, 220)
        return float(f"1e-{self.pick([e for e in exponents if e < self.decades])}")

    @property
    def decades(self) -> int:
        return self.conventions.precision.decades


@dataclass(frozen=True)
class Kind(Generic[C]):
    """A kind of input. A default run draws `count` of them; 0 is for `thorough` alone."""

    name: str
    make: Callable[[Dice], C]
    count: int = 1


def kind(name: str, make: Callable[..., C], *arguments: Any, count: int = 1) -> Kind[C]:
    return Kind(name, lambda dice: make(dice, *arguments), count)


def trimmed(items: tuple[T, ...], least: int = 1) -> Iterator[tuple[T, ...]]:
    """`items` without its last half, quarter, and so on: a binary search for a size threshold."""
    return (items[:-size] for size in _halves(len(items)) if len(items) - size >= least)


def thinned(items: tuple[T, ...], least: int = 1) -> Iterator[tuple[T, ...]]:
    """`items` without a run from its front or middle; for a short one, from anywhere."""
    for size in _halves(len(items)):
        room = len(items) - size
        if room >= least:
            for at in range(0, room, size) if len(items) <= 16 else (0, room // 2):
                yield items[:at] + items[at + size :]


def shorter(items: tuple[T, ...], least: int = 1) -> Iterator[tuple[T, ...]]:
    yield from trimmed(items, least)
    yield from thinned(items, least)


def each_changed(
    items: tuple[T, ...], change: Callable[[T], Iterator[T]]
) -> Iterator[tuple[T, ...]]:
    """`items` with one of the first few replaced by each of its changes."""
    for at, item in enumerate(items[:8]):
        yield from ((*items[:at], new, *items[at + 1 :]) for new in change(item))


def rounder(weights: Floats) -> Iterator[Floats]:
    """Rounder weights: all equal, then with the zeros and tiny ones kept, then one at a time."""
    ordinary = weights >= 1
    options = [np.ones_like(weights), np.where(ordinary, 1, weights)]
    options.append(np.where(ordinary, 1 + (weights == weights.max(-1, keepdims=True)), weights))
    for index in np.ndindex(weights.shape if weights.size <= 12 else (0,)):
        for value in (1, 2, 3):
            options.append(weights.copy())
            options[-1][index] = value
    return (option for option in options if _roughness(option) < _roughness(weights))


def _roughness(weights: Floats) -> float:
    return float(np.where(weights >= 1, weights, 1.5).sum())


def _halves(length: int) -> Iterator[int]:
    return (1 << power for power in reversed(range((length - 1).bit_length())))
