"""The counting events (a, b) of a model, numbered row by row."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models.errors import ModelError
from emverify.formal.models.labels import shorten

Event = tuple[Any, Any]
T = TypeVar("T")


def numbering(labels: Iterable[Any]) -> dict[Any, int]:
    """Number the distinct labels from 0, in order of appearance."""
    distinct = labels if isinstance(labels, dict) else dict.fromkeys(labels)
    return dict(zip(distinct, count()))


class Frozen:
    """An immutable object, which can therefore remember what has been computed from it."""

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_prepared"}

    def prepared(self, prepare: Callable[[Any], T]) -> T:
        """`prepare(self)`, computed once."""
        memo: dict[Any, T] = vars(self).setdefault("_prepared", {})
        if prepare not in memo:
            memo[prepare] = prepare(self)
        return memo[prepare]


class Events(Frozen):
    """For each condition b, a numbering of its outcomes a. Rows may share one numbering.

    Row k takes the positions `offsets[k]` to `offsets[k + 1]` of a table's flat array.
    """

    rows: Mapping[Any, Mapping[Any, int]]
    sizes: NDArray[np.intp]
    offsets: NDArray[np.intp]
    _first: dict[Any, int]

    def __init__(self, rows: Mapping[Any, Mapping[Any, int]]) -> None:
        sizes = np.array([len(row) for row in rows.values()], dtype=np.intp)
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        first = dict(zip(rows, offsets.tolist(), strict=False))
        vars(self).update(rows=rows, sizes=sizes, offsets=offsets, _first=first)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __iter__(self) -> Iterator[Event]:
        return ((a, b) for b, row in self.rows.items() for a in row)

    def find(self, event: Event) -> int | None:
        """The event's position, or None if its row does not list it. No such row: `KeyError`."""
        a, b = event
        k = self.rows[b].get(a)
        return None if k is None else self._first[b] + k

    def position(self, event: Event) -> int:
        """The event's position. An event that is not listed is a `ModelError`."""
        known = isinstance(event, tuple) and len(event) == 2 and event[1] in self.rows
        found = self.find(event) if known else None
        if found is None:
            raise ModelError(f"{shorten(repr(event))} is not an event (a, b) of the model")
        return found

    def span(self, b: Any) -> slice:
        """The positions of the row of condition `b`."""
        return slice(self._first[b], self._first[b] + len(self.rows[b]))

    def among(self, conditions: Iterable[Any]) -> NDArray[np.bool_]:
        """For each row, whether it is one of the `conditions`."""
        chosen = set(conditions)
        return np.fromiter(map(chosen.__contains__, self.rows), bool, len(self.rows))
