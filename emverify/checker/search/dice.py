"""The random source of the generators, and the kinds of input that they make."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from emverify.checker.conventions import Conventions
from emverify.checker.domain import Domain
from emverify.checker.precision import Floats

T = TypeVar("T")
# As shares of the precision's decades: from where a threshold might cut off, to near its limit.
TINY = (
    0.016,
    0.028,
    0.036,
    0.044,
    0.052,
    0.064,
    0.08,
    0.1,
    0.135,
    0.17,
    0.22,
    0.32,
    0.44,
    0.64,
    0.88,
)


@dataclass(frozen=True)
class Dice:
    """`options` are the optional parameters that the checked function takes."""

    rng: np.random.Generator
    conventions: Conventions
    domain: Domain
    options: tuple[str, ...]

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def size(self, name: str, low: int, high: int | None = None) -> int:
        """A size from `low` to `high`, or the nearest that the code's domain allows."""
        return self.domain.nearest(name, low if high is None else self.between(low, high))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return [items[i] for i in self.rng.permutation(len(items))]

    def weights(self, *shape: int, most: int = 9) -> Floats:
        """Small whole numbers, which become small fractions when a row is divided by its sum."""
        return self.rng.integers(1, most + 1, shape).astype(float)

    def tiny(self, share: float) -> float:
        """The power of 10 at this share of the decades that the precision must cope with."""
        return float(f"1e-{max(round(share * self.decades), 4)}")

    @property
    def decades(self) -> int:
        return self.conventions.precision.decades


@dataclass(frozen=True)
class Kind:
    """A kind of input. A default run draws `count` of them; 0 is for `thorough` alone."""

    name: str
    make: Callable[[Dice], Any]
    count: int = 1
    verbs: Collection[str] | None = None  # those that are asked, if not all
    is_impossible: bool = False  # the name is true of a case only if its data has probability 0
    is_many: bool = False  # many short sentences, on which a whole training run is cheap


Kinds = Mapping[str, Sequence[Kind]]  # for each regime


def kind(name: str, make: Callable[..., Any], *sizes: Any, count: int = 1, **more: Any) -> Kind:
    """The inputs `make(dice, *sizes, **more)`."""
    return Kind(name, lambda dice: make(dice, *sizes, **more), count)


def impossible_data(
    make: Callable[..., Any], *sizes: Any, name: str = "impossible data", **more: Any
) -> Kind:
    """A `kind` that aims at data of probability 0."""
    return replace(kind(name, make, *sizes, **more), is_impossible=True)


def many_sentences(
    make: Callable[..., Any], *sizes: Any, name: str = "many sentences", **more: Any
) -> Kind:
    """A `kind` with a large corpus of short sentences."""
    return replace(kind(name, make, *sizes, **more), is_many=True)


def joined(*tables: Kinds) -> Kinds:
    """For each regime, the kinds of all the tables."""
    regimes = dict.fromkeys(regime for table in tables for regime in table)
    return {regime: [k for table in tables for k in table.get(regime, ())] for regime in regimes}
