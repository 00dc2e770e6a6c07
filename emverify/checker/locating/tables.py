"""The tables that right code may build on its way, as a family describes them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emverify.checker.precision import Floats, Mask
from emverify.checker.search.dice import Dice

PRIMES = [n for n in range(11, 140) if all(n % k for k in range(2, n))]


@dataclass(frozen=True, eq=False)
class WatchedTable:
    """One form of a right table. Tables of one `name` and `owner` are forms of the same thing.

    A row is an entry of the first `rows` axes, and code may give each row a factor of its own.
    `scales` are the logarithms of such factors that right code is known to use, besides those
    that make a row's sum or its largest entry 1. None allows any.
    """

    name: str  # such as "the backward weights"
    logs: Floats  # NaN where code may hold anything
    axes: tuple[str, ...]
    feeds: tuple[str, ...] = ()  # the tables, and those of the answer, that are wrong if it is
    informs: tuple[str, ...] = ()  # those that are computed from it, but may be right regardless
    called: str = ""  # a pattern for the names that people give it
    owner: int = 0  # the number of its sentence
    rows: int = 0
    scales: Sequence[Floats | float] | None = (0.0,)
    positions: int = 0  # the leading axes that code may shift by one, and the first also reverse
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # for some of the axes
    is_given: bool = False  # the parameters themselves
    is_essential: bool = False  # code cannot do without it, as it can without a product of others
    is_absolute: bool = False  # else all rows may share any factor, besides their `scales`
    is_shares: bool = False  # a variable whose rows sum to 1 is likely meant to be this table
    is_whole: bool = False  # whole numbers, such as back-pointers

    @property
    def by_row(self) -> Floats:
        return self.logs.reshape(math.prod(self.logs.shape[: self.rows]), -1)

    @property
    def is_telling(self) -> bool:
        """Whether it can be told from other tables, as one of zeros and ones cannot."""
        return self.is_whole or self.is_given or bool(is_varied(self.by_row).any())


def is_varied(rows: Floats) -> Mask:
    """Whether each row has two finite entries that differ."""
    finite = np.where(np.isfinite(rows), rows, np.nan)
    return np.asarray(np.fmax.reduce(finite, axis=1) - np.fmin.reduce(finite, axis=1) > 1e-3)


@dataclass(frozen=True)
class Watchlist:
    """What to look for in a family's code, and on which input."""

    probes: Callable[[Dice], Iterable[Any]] = lambda _: ()  # small, with sizes that all differ
    tables: Callable[[Any, str], Iterable[WatchedTable]] = lambda _textbook, _verb: ()
    blurred: Callable[[Any, Dice], Any] = lambda case, _: case  # with no two numbers alike


def unlike(dice: Dice, *shape: int) -> Floats:
    """Weights that make small fractions, no two of whose products or ratios are alike."""
    return np.resize(dice.rng.permutation(PRIMES), shape).astype(float)
