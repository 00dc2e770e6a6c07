"""Results that both layers return."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from emverify.formal import display
from emverify.formal.models.events import Frozen, numbering
from emverify.formal.models.labels import show
from emverify.formal.models.table import Array, objects

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Best:
    """The most probable hidden information: an HMM's tuple of states, or a `Tree`."""

    hidden: Any
    log_probability: Any


class Trellis(Frozen, display.Tabular["Trellis"]):
    """A weight for each position (from 0) and state: `table[i, state]`, or the row `table[i]`.

    `numpy.asarray(table)` has the shape (length, states). Forward and backward weights of a long
    sentence are below float64's range, so `numeric` gives their logarithms too, as `table.log`.
    """

    _labels: tuple[Any, ...]
    array: Array
    log: "Trellis | None"

    def __init__(self, states: Any, array: Array, log: Array | None = None) -> None:
        logs = None if log is None else Trellis(states, log)
        vars(self).update(_labels=tuple(states), array=array, log=logs)

    @cached_property
    def states(self) -> dict[Any, int]:
        """The column of each state."""
        return numbering(self._labels)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return self.array.item(key[0], self.states[key[1]])
        return dict(zip(self.states, self.array[key].tolist(), strict=True))

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[dict[Any, Any]]:
        return (self[i] for i in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Trellis) else NotImplemented

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype=dtype, copy=copy)

    def map(self, function: Callable[[Any], Any]) -> Self:
        values = objects(map(function, self.array.ravel().tolist()))
        return type(self)(self.states, values.reshape(self.array.shape))

    def to_pandas(self) -> "pandas.DataFrame":
        """A line for each position, and a column for each state."""
        return display.frame(self.array.tolist(), range(len(self)), self.states)

    def grids(self) -> list[display.Grid]:
        return [display.matrix("i", range(len(self)), self.states, lambda i, q: self[i, q], show)]
