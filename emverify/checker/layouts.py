"""The shape of an answer: how to flatten it, and what each entry is called in Python."""

import math
import reprlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np

from emverify.checker.precision import Floats, Indices
from emverify.checker.subjects.outcome import plain_key


class MalformedError(Exception):
    """The answer has the wrong type or shape."""


class Layout(Protocol):
    @property
    def tables(self) -> Mapping[str, Indices]:
        """Each table's name, and where its entries lie in the flat answer."""

    @property
    def target(self) -> str:
        """What a test assigns the answer to."""

    def read(self, value: object) -> Floats:
        """The flat answer. Raises `MalformedError`."""

    def entry(self, index: int) -> str:
        """The expression for one entry."""

    def nest(self, flat: Sequence[Any]) -> dict[str, Any]:
        """The answer in its own shape, by name."""

    def conditions(self) -> list[str]:
        """Expressions that hold of a well-formed answer."""


@dataclass(frozen=True)
class Arrays:
    """One array, or a tuple of them. Each of `tables` has the shape of its array."""

    tables: Mapping[str, Indices]

    @classmethod
    def of(cls, **shapes: tuple[int, ...]) -> "Arrays":
        """Arrays that lie one after another."""
        tables, size = {}, 0
        for name, shape in shapes.items():
            tables[name] = np.arange(size, size + math.prod(shape)).reshape(shape)
            size += math.prod(shape)
        return cls(tables)

    @property
    def target(self) -> str:
        return ", ".join(self.tables)

    def read(self, value: object) -> Floats:
        arrays = [value] if len(self.tables) == 1 else value
        if not isinstance(arrays, list) or len(arrays) != len(self.tables):
            raise MalformedError(f"it must return ({self.target}), not {_describe(value)}")
        flat = np.zeros(sum(places.size for places in self.tables.values()))
        for (name, places), array in zip(self.tables.items(), arrays, strict=True):
            flat[places] = numbers(name, places.shape, array)
        return flat

    def entry(self, index: int) -> str:
        name = table_of(self, index)
        return name + "".join(f"[{i}]" for i in np.argwhere(self.tables[name] == index)[0])

    def nest(self, flat: Sequence[Any]) -> dict[str, Any]:
        entries = np.array(flat, object)
        return {name: np.asarray(entries[at], object).tolist() for name, at in self.tables.items()}

    def conditions(self) -> list[str]:
        return [f"np.shape({name}) == {places.shape}" for name, places in self.tables.items()]


@dataclass(frozen=True)
class Keyed:
    """Dictionaries, nested as deep as the `paths` of keys are long. An entry left out is 0.

    `kept` has the rows that may be left out whole, since a step does not change them.
    """

    paths: Sequence[tuple[Hashable, ...]]
    tables: Mapping[str, Indices]
    kept: Mapping[Hashable, Mapping[Hashable, float]] = field(default_factory=dict)
    target = "new"

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {plain_key(path): at for at, path in enumerate(self.paths)}

    def read(self, value: object) -> Floats:
        if isinstance(value, dict):
            value = {plain_key(b): row for b, row in self.kept.items()} | value
        flat = np.zeros(len(self.paths))
        for path, entry in _leaves(value, len(self.paths[0])):
            number = entry if type(entry) is float else numbers(_expression(path), (), entry)
            if (at := self._places.get(plain_key(path))) is not None:
                flat[at] = number
            elif number != 0:
                raise MalformedError(f"it returned {_expression(path)}, which the model lacks")
        return flat

    def entry(self, index: int) -> str:
        path = self.paths[index]
        if (row := self.kept.get(path[0])) is None:
            return _expression(path)
        return f"new.get({path[0]!r}, {{{path[1]!r}: {row[path[1]]!r}}}).get({path[1]!r}, 0)"

    def nest(self, flat: Sequence[Any]) -> dict[str, Any]:
        nested: dict[Hashable, Any] = {}
        for (*outer, last), value in zip(self.paths, flat, strict=True):
            reduce(lambda level, key: level.setdefault(key, {}), outer, nested)[last] = value
        return {self.target: nested}

    def conditions(self) -> list[str]:
        keys = list(dict.fromkeys(path[0] for path in self.paths))
        return [f"{{key for key, entry in new.items() if entry}} <= set({keys!r})"]


def table_of(layout: Layout, index: int) -> str:
    """The name of the table that holds an entry."""
    return next(name for name, places in layout.tables.items() if index in places)


def _expression(path: tuple[Hashable, ...]) -> str:
    outer = "".join(f".get({key!r}, {{}})" for key in path[:-1])
    return f"new{outer}.get({path[-1]!r}, 0)"


def _leaves(value: object, depth: int) -> list[tuple[tuple[Hashable, ...], object]]:
    if not depth:
        return [((), value)]
    if not isinstance(value, Mapping):
        raise MalformedError(f"it must return a dictionary like its first, not {_describe(value)}")
    return [((key, *rest), x) for key in value for rest, x in _leaves(value[key], depth - 1)]


def numbers(name: str, shape: tuple[int, ...], value: object) -> Floats:
    """`value` as an array of this shape. Further axes of length 1 do no harm."""
    try:
        array = np.asarray(value)
    except ValueError:  # ragged
        array = np.asarray(None)
    fits = [n for n in array.shape if n != 1] == [n for n in shape if n != 1]
    if array.dtype.kind not in "iuf" or not (fits or array.size == math.prod(shape) == 0):
        wanted = f"an array of shape {shape}" if shape else "a number"
        raise MalformedError(f"{name} must be {wanted}, not {_describe(value, array)}")
    return array.astype(float).reshape(shape)


def _describe(value: object, array: object = None) -> str:
    array = value if array is None else array
    if isinstance(array, np.ndarray) and array.ndim and array.dtype.kind in "iuf":
        return f"an array of shape {array.shape}"
    return f"{len(value)} items" if isinstance(value, list) else reprlib.repr(value)
