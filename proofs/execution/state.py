"""What a function could keep from one call to the next. A proof needs it to stay as it is."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CellType
from typing import Any, NamedTuple

import numpy as np

from emverify.proofs.execution.context import current
from emverify.proofs.execution.standins.libraries import is_constant

ABSENT = object()
# What Python keeps in a module or a class for itself.
MACHINERY = {
    *("__builtins__", "__loader__", "__spec__", "__path__", "__dict__", "__weakref__"),
    *("__annotations__", "__dataclass_fields__", "__dataclass_params__", "__orig_bases__"),
    *("__warningregistry__", "__slotnames__", "_abc_impl", "__wrapped__"),
}


class Slot(NamedTuple):
    """A place that holds one object, or is `ABSENT`."""

    name: str
    read: Callable[[], Any]
    write: Callable[[Any], object]

    @classmethod
    def of_key(cls, table: dict[Any, Any], key: Any, name: str) -> "Slot":
        def write(value: Any) -> None:
            if value is ABSENT:
                table.pop(key, None)
            else:
                table[key] = value

        return cls(name, partial(table.get, key, ABSENT), write)

    @classmethod
    def of_class(cls, owner: type, attribute: str) -> "Slot":
        read = partial(vars(owner).get, attribute, ABSENT)
        return cls(f"{owner.__name__}.{attribute}", read, partial(setattr, owner, attribute))

    @classmethod
    def of_cell(cls, cell: CellType, name: str) -> "Slot":
        def read() -> Any:
            with suppress(ValueError):
                return cell.cell_contents
            return ABSENT

        return cls(name, read, partial(setattr, cell, "cell_contents"))


class KeptState:
    def __init__(self) -> None:
        self.slots: list[tuple[Slot, Any]] = []
        self.containers: list[tuple[str, Any, list[Any], Any]] = []  # with its parts and a copy

    def watch(self, slot: Slot) -> None:
        self.slots.append((slot, slot.read()))

    def watch_container(self, x: Any, name: str) -> None:
        """A list, set, queue, array, dictionary or class."""
        self.containers.append((name, x, _parts(x), (vars(x) if isinstance(x, type) else x).copy()))

    def restore(self) -> str | None:
        """Undo what a call has left behind, and give the name of the first such place."""
        current.get().work -= len(self.slots) / 4 + len(self.containers)
        changed = []
        for slot, value in self.slots:
            if not _same(slot.read(), value):
                changed.append(slot.name)
                slot.write(value)
        for name, x, parts, copy in self.containers:
            now = _parts(x)
            if len(now) != len(parts) or not all(map(_same, now, parts)):
                changed.append(name)
                _refill(x, copy)
        return changed[0] if changed else None


def _parts(x: Any) -> list[Any]:
    if isinstance(x, np.ndarray):
        return [x.shape, x.tobytes()]
    if isinstance(x, dict | type):
        items = (vars(x) if isinstance(x, type) else x).items()
        return [part for item in items if item[0] not in MACHINERY for part in item]
    return list(x)


def _same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and is_constant(a) and bool(a == b))


def _refill(x: Any, copy: Any) -> None:
    if isinstance(x, np.ndarray):
        x.flat[:] = copy.ravel()
    elif isinstance(x, type):
        for name in vars(x).keys() - copy.keys() - MACHINERY:
            delattr(x, name)
    elif isinstance(x, dict):
        for key in x.keys() - copy.keys():
            del x[key]
        for key, value in copy.items():
            x[key] = value
    else:
        x.clear()
        (x.update if isinstance(x, set) else x.extend)(copy)
