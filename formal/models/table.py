"""Tables from events to values: expected counts, and the parameters q(a|b)."""

import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import groupby, repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from emverify.formal import display
from emverify.formal.models.events import Event, Events, Frozen
from emverify.formal.models.labels import show
from emverify.formal.models.values import to_float

if TYPE_CHECKING:
    import pandas

Array = NDArray[Any]


def objects(values: Any) -> Array:
    """A flat array of Python objects."""
    return np.fromiter(values, dtype=object)


class Table(Frozen, display.Tabular["Table"], Mapping[Event, Any]):
    """`table[a, b]` is the value of the event (a, b), and 0 if row b does not list a."""

    events: Events
    array: Array

    def __init__(self, events: Events, array: Array) -> None:
        array.flags.writeable = False
        vars(self).update(events=events, array=array)

    def __getitem__(self, event: Event) -> Any:
        if not (isinstance(event, tuple) and len(event) == 2 and event[1] in self.events.rows):
            example = next(iter(self.events))
            raise KeyError(f"{event!r} is not an event (outcome, condition), such as {example!r}")
        position = self.events.find(event)
        return self.array.item(0) * 0 if position is None else self.array.item(position)

    def __contains__(self, event: Any) -> bool:
        pair = isinstance(event, tuple) and len(event) == 2
        return pair and event[0] in self.events.rows.get(event[1], ())

    def __iter__(self) -> Iterator[Event]:
        return iter(self.events)

    def __len__(self) -> int:
        return len(self.events)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Table) and other.events is self.events:
            return bool(np.array_equal(self.array, other.array))
        return super().__eq__(other)

    def row(self, b: Any) -> dict[Any, Any]:
        """The values of condition `b`, by outcome."""
        return dict(zip(self.events.rows[b], self.array[self.events.span(b)].tolist(), strict=True))

    @cached_property
    def floats(self) -> NDArray[np.float64]:
        """The values in float64."""
        if self.array.dtype != object:
            return self.array
        floats = np.fromiter(map(to_float, self.array), dtype=float)
        floats.flags.writeable = False
        return floats

    def map(self, function: Callable[[Any], Any]) -> "Table":
        return Table(self.events, objects(map(function, self.array.tolist())))

    def to_pandas(self) -> "pandas.DataFrame":
        """A line for each event, with the columns outcome, condition and value."""
        lines = ((a, b, value) for (a, b), value in zip(self, self.array.tolist(), strict=True))
        return display.frame(lines, range(len(self)), ["outcome", "condition", "value"])

    def grids(self) -> list[display.Grid]:
        """Matrices where rows share their outcomes, as an HMM's do; otherwise a line an event."""
        rows = self.events.rows
        groups = [list(group) for _, group in groupby(rows, lambda b: id(rows[b]))]
        if len(groups) <= 3 and len(groups) < len(rows):
            return [
                display.matrix("b \\ a", group, rows[group[0]], lambda b, a: self[a, b], show)
                for group in groups
            ]
        lines = ([show(b), show(a), display.cell(self[a, b])] for a, b in self)
        return [display.listing(["b", "a", "value"], lines, len(self))]


class Parameters(Table):
    """The table q(a|b). Floats are kept as `given`; `array` has each row divided by its sum."""

    given: Array

    def __init__(self, events: Events, given: Array) -> None:
        given.flags.writeable = False
        super().__init__(events, given if given.dtype == object else _normalised(events, given))
        vars(self).update(given=given)

    @cached_property
    def exact(self) -> Array:
        """The values as fractions or sympy expressions; floats are the decimals they print as."""
        if self.given.dtype == object:
            return self.given
        rows = np.split(self.given, self.events.offsets[1:-1])
        return objects(p for row in rows for p in _decimal_shares(row))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Parameters) and other.array.dtype != self.array.dtype:
            return Table(self.events, self.exact) == Table(other.events, other.exact)
        return super().__eq__(other)

    @cached_property
    def symbols(self) -> frozenset[Any]:
        """The free symbols of the entries."""
        entries = self.given if self.given.dtype == object else ()
        return frozenset(s for p in entries for s in getattr(p, "free_symbols", ()))


def divided(row: list[Any]) -> list[Any]:
    """The row divided by its sum."""
    total = sum(row, Fraction(0))
    return row if total == 1 else [p / total for p in row]


def _decimal_shares(row: Array) -> list[Fraction]:
    """`divided` for floats, in integers over a common denominator."""
    ratios = [Decimal(repr(p)).as_integer_ratio() for p in row.tolist()]
    common = math.lcm(*{bottom for _, bottom in ratios})
    tops = [top * (common // bottom) for top, bottom in ratios]
    return list(map(Fraction, tops, repeat(sum(tops))))


def _normalised(events: Events, floats: Array) -> Array:
    """Rows that are off by rounding alone stay as they are, so that this changes nothing twice."""
    sums = np.add.reduceat(floats, events.offsets[:-1])
    off = abs(sums - 1) > 2.0**-50
    if not np.count_nonzero(off):
        return floats
    rows: Array = floats / np.repeat(np.where(off, sums, 1), events.sizes)
    return rows
