"""Tables keyed by something other than events: a model's rows by state, and weights by state."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from emverify.formal import display
from emverify.formal.models.labels import show
from emverify.formal.models.results import Trellis
from emverify.formal.models.table import Array, Table

if TYPE_CHECKING:
    import pandas


class Conditional(display.Tabular["Conditional"], Mapping[Any, Any]):
    """Some rows of a table, under labels of their own: `view[label][outcome]`."""

    def __init__(self, name: str, table: Table, conditions: Mapping[Any, Hashable]) -> None:
        self._name, self._table, self._conditions = name, table, conditions

    def __getitem__(self, label: Hashable) -> Any:
        return self._table.row(self._conditions[label])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._conditions)

    def __len__(self) -> int:
        return len(self._conditions)

    def _outcomes(self) -> Mapping[Any, int]:
        return max((self._table.events.rows[b] for b in self._conditions.values()), key=len)

    def _value(self, label: Hashable, outcome: Hashable) -> Any:
        return self._table[outcome, self._conditions[label]]

    def map(self, function: Callable[[Any], Any]) -> "Conditional":
        return Conditional(self._name, self._table.map(function), self._conditions)

    def to_pandas(self) -> "pandas.DataFrame":
        """A line for each condition, and a column for each outcome."""
        outcomes = self._outcomes()
        lines = ([self._value(label, a) for a in outcomes] for label in self)
        return display.frame(lines, self, outcomes)

    def grids(self) -> list[display.Grid]:
        return [display.matrix(self._name, self, self._outcomes(), self._value, show)]


class PairTrellis(Trellis):
    """A weight for each position and pair of states: `table[i, q, r]`.

    `numpy.asarray(table)` has the shape (length − 1, states, states).
    """

    def __getitem__(self, key: Any) -> Any:
        triple = isinstance(key, tuple) and len(key) == 3
        return super().__getitem__((key[0], key[1:]) if triple else key)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        n = math.isqrt(len(self.states))
        return super().__array__(dtype, copy).reshape(-1, n, n)


class ByState(display.Tabular["ByState"], dict[Any, Any]):
    """A weight for each state of a tree grammar: a dict that shows as a table."""

    def __init__(self, name: str, weights: Mapping[Any, Any]) -> None:
        super().__init__(weights)
        self._name = name

    def map(self, function: Callable[[Any], Any]) -> "ByState":
        return ByState(self._name, {state: function(value) for state, value in self.items()})

    def to_pandas(self) -> "pandas.DataFrame":
        """A line for each state."""
        return display.frame(([value] for value in self.values()), self, [self._name])

    def grids(self) -> list[display.Grid]:
        lines = ([show(state), display.cell(value)] for state, value in self.items())
        return [display.listing(["state", self._name], lines, len(self))]
