"""The shape of an answer: how to flatten it, and what each entry is called in Python."""

import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from emverify.checker.cases import Floats

Rule = tuple[str, tuple[str, ...]]


class MalformedError(Exception):
    """The answer has the wrong type or shape."""


@dataclass(frozen=True)
class Arrays:
    """One array or a tuple of them, by name. With `states`, the entries are state numbers."""

    shapes: dict[str, tuple[int, ...]]
    states: int | None = None

    @property
    def target(self) -> str:
        return ", ".join(self.shapes)

    def read(self, value: Any) -> Floats:
        parts = [value] if len(self.shapes) == 1 else value
        if not isinstance(parts, list) or len(parts) != len(self.shapes):
            raise MalformedError(f"it must return ({self.target}), not {_describe(value)}")
        flat = np.concatenate([*map(_numbers, self.shapes, self.shapes.values(), parts)])
        if self.states and not (known := np.isin(flat, range(self.states))).all():
            at = int(np.argmin(known))
            raise MalformedError(f"{self.entry(at)} is {flat[at]:g}, which is not a state")
        return flat

    def entry(self, index: int) -> str:
        for name, shape in self.shapes.items():
            if index < math.prod(shape):
                return name + "".join(f"[{i}]" for i in np.unravel_index(index, shape))
            index -= math.prod(shape)
        raise IndexError(index)

    def nest(self, flat: Sequence[Any]) -> dict[str, Any]:
        ends = np.cumsum([math.prod(shape) for shape in self.shapes.values()])
        parts = np.split(np.array(flat, object), ends[:-1])
        return {
            n: p.reshape(s).tolist() for (n, s), p in zip(self.shapes.items(), parts, strict=True)
        }

    def conditions(self) -> list[str]:
        """Python expressions that hold of a well-formed answer."""
        shapes = [f"np.shape({name}) == {shape}" for name, shape in self.shapes.items()]
        states = [f"np.isin({self.target}, range({self.states})).all()"] if self.states else []
        return shapes + states


@dataclass(frozen=True)
class Rules:
    """A dictionary from rule to probability, in which a rule that is left out has 0."""

    rules: tuple[Rule, ...]
    target = "new"

    def read(self, value: Any) -> Floats:
        if not isinstance(value, dict):
            raise MalformedError(f"it must return a dictionary of rules, not {_describe(value)}")
        for rule in sorted(value.keys() - set(self.rules), key=repr):
            if _numbers(f"new[{rule!r}]", (), value[rule]) != 0:
                raise MalformedError(f"it returned the rule {rule!r}, which is not in the grammar")
        return np.concatenate([_numbers(f"new[{r!r}]", (), value.get(r, 0)) for r in self.rules])

    def entry(self, index: int) -> str:
        return f"new.get({self.rules[index]!r}, 0)"

    def nest(self, flat: Sequence[Any]) -> dict[str, Any]:
        return {"new": dict(zip(self.rules, flat, strict=True))}

    def conditions(self) -> list[str]:
        return [f"{{rule for rule, p in new.items() if p}} <= set({list(self.rules)!r})"]


Layout = Arrays | Rules


def _numbers(name: str, shape: tuple[int, ...], value: Any) -> Floats:
    try:
        array = np.asarray(value)
    except ValueError:  # ragged
        array = np.asarray(None)
    if array.dtype.kind not in "iuf" or array.shape != shape:
        wanted = f"an array of shape {shape}" if shape else "a number"
        hint = ": it looks transposed" * (array.shape == shape[::-1] != shape)
        raise MalformedError(f"{name} must be {wanted}, not {_describe(value, array)}{hint}")
    return array.astype(float).ravel()


def _describe(value: Any, array: Any = None) -> str:
    array = value if array is None else array
    if isinstance(array, np.ndarray) and array.ndim and array.dtype.kind in "iuf":
        return f"an array of shape {array.shape}"
    return f"{len(value)} items" if isinstance(value, list) else reprlib.repr(value)
