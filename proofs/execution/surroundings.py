"""All that a function can reach: the names to give stand-ins, and the state to watch."""

import builtins
import operator
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from emverify.proofs.execution.context import Undecided, current, refuse
from emverify.proofs.execution.standins import libraries, python
from emverify.proofs.execution.standins.libraries import Refused, home, is_constant, stand_in

MAX_OBJECTS = 20_000
_ABSENT = object()
_CACHED = type(cache(len))
_INSTALLED = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]
# What Python keeps in a module or a class for itself.
_MACHINERY = {
    *("__builtins__", "__loader__", "__spec__", "__path__", "__dict__", "__weakref__"),
    *("__annotations__", "__dataclass_fields__", "__dataclass_params__", "__orig_bases__"),
    *("__warningregistry__", "__slotnames__", "_abc_impl", "__wrapped__"),
}


class Slot(NamedTuple):
    """A place that holds one object."""

    name: str
    read: Callable[[], Any]
    write: Callable[[Any], object]


def _entry(table: Any, key: Any, name: str) -> Slot:
    def write(value: Any) -> None:
        if value is _ABSENT:
            table.pop(key, None)
        else:
            table[key] = value

    return Slot(name, lambda: table.get(key, _ABSENT), write)


def _content(cell: CellType) -> Any:
    with suppress(ValueError):
        return cell.cell_contents
    return _ABSENT


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _parts(x: Any) -> list[Any]:
    """What tells whether a container has changed."""
    if isinstance(x, np.ndarray):
        return [x.shape, x.tobytes()]
    if hasattr(x, "items"):
        return [part for item in x.items() if item[0] not in _MACHINERY for part in item]
    return list(x)


def _same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and is_constant(a) and a == b)


class Surroundings:
    """`package` is taken as the code's own, and in it numba's functions as their source."""

    def __init__(self, function: Callable[..., Any], package: str | None = None) -> None:
        self.package = package
        self.untraced: set[CodeType] = set()
        self._seen: dict[int, Any] = {}
        self._swaps: list[tuple[Slot, Any, Any]] = []  # with the object and its stand-in
        self._watched: list[tuple[Slot, Any]] = []
        self._containers: list[tuple[str, Any, list[Any], Any]] = []  # with its parts and a copy
        self._slots: set[tuple[int, Any]] = set()
        self.real, self.function = function, self._visit(function, "the function")

    def _is_own(self, name: str) -> bool:
        if self.package and f"{name}.".startswith(f"{self.package}."):
            return True
        package, file = name.partition(".")[0], getattr(sys.modules.get(name), "__file__", None)
        if package in sys.stdlib_module_names and not file:
            return False
        installed = file and any(map(Path(file).is_relative_to, _INSTALLED))
        installed = installed or (file and "site-packages" in Path(file).parts)
        return not installed and (package != "emverify" or name.startswith("emverify.libraries"))

    def _slot(self, slot: Slot, absent: Any = _ABSENT) -> None:
        """Watch it, and note a stand-in if its object needs one."""
        value = slot.read()
        self._watched.append((slot, value))
        meant = absent if value is _ABSENT else value
        if meant is not _ABSENT and (new := self._visit(meant, slot.name)) is not meant:
            self._swaps.append((slot, value, new))

    def _key(self, table: dict[Any, Any], key: Any, name: str, absent: Any = _ABSENT) -> None:
        if (id(table), key) not in self._slots:
            self._slots.add((id(table), key))
            self._slot(_entry(table, key, name), absent)

    def _attribute(self, x: object, attribute: str, name: str) -> None:
        read = partial(vars(x).get, attribute) if isinstance(x, type) else partial(getattr, x, attribute)
        self._slot(Slot(name, read, partial(setattr, x, attribute)))

    def _visit(self, x: Any, name: str) -> Any:
        """The object that the code gets in the place of x."""
        if is_constant(x):
            return x
        if id(x) not in self._seen:
            if len(self._seen) + len(self._watched) > MAX_OBJECTS:
                raise Undecided(f"`{name}` holds too much to be watched")
            self._seen[id(x)] = x, x
            self._seen[id(x)] = x, self._entered(x, name)
        return self._seen[id(x)][1]

    def _unchanged(self, parts: Any, name: str) -> None:
        """For objects in places that cannot be written to."""
        for part in parts:
            if isinstance(new := self._visit(part, name), Refused):
                raise Undecided(vars(new)["_reason"])
            if new is not part and isinstance(part, ModuleType):
                raise Undecided(f"`{name}` holds a module")
            if isinstance(new, partial) and isinstance(getattr(new.func, "__self__", 0), libraries.Chance):
                raise Undecided(f"`{name}` holds a source of chance")

    def _entered(self, x: Any, name: str) -> Any:
        if isinstance(x, tuple | frozenset):
            self._unchanged(x, name)
        elif isinstance(x, dict | list | set | deque | np.ndarray):
            self._container(x, name)
        elif isinstance(x, partial):
            self._unchanged([x.args, x.keywords], name)
            return partial(self._visit(x.func, name), *x.args, **x.keywords)
        elif isinstance(x, staticmethod | classmethod):
            self._unchanged([x.__func__], name)
        elif isinstance(x, property | cached_property):
            self._unchanged([x.fget, x.fset] if isinstance(x, property) else [x.func], name)
        elif isinstance(x, FunctionType):
            module = x.__globals__.get("__name__")
            if module not in sys.modules or self._is_own(module):
                return self._function(x)
            return self._wrapper(x, name)
        elif not self._is_own(home(x)):
            return stand_in(x)
        elif isinstance(x, MethodType):
            self._unchanged([x.__self__, x.__func__], name)
        elif isinstance(x, _CACHED):
            return self._uncached(x.__wrapped__, name)
        elif home(type(x)).startswith("numba") and self.package:
            return self._visit(x.py_func, name)
        elif isinstance(x, ModuleType | type) or self._is_own(home(type(x))):
            self._object(x, name)
        else:
            return Refused(f"`{name}` is compiled code, which cannot run on symbols")
        return x

    def _function(self, x: FunctionType) -> Any:
        current.get().namespaces.add(id(x.__globals__))
        for name in _names(x.__code__):
            if name in ("__globals__", "__builtins__", "__array_interface__", "f_back"):
                raise Undecided(f"it uses `{name}`")
            replaced = name in python.BUILTINS or name in python.REFUSED_BUILTINS
            self._key(x.__globals__, name, name, getattr(builtins, name) if replaced else _ABSENT)
        for name, cell in zip(x.__code__.co_freevars, x.__closure__ or (), strict=True):
            if id(cell) not in self._seen:
                self._seen[id(cell)] = cell, cell
                write = partial(setattr, cell, "cell_contents")
                self._slot(Slot(name, partial(_content, cell), write))
        if x.__defaults__:
            defaults = tuple(self._visit(d, f"a default of {x.__name__}") for d in x.__defaults__)
            slot = Slot(x.__name__, lambda: x.__defaults__, partial(setattr, x, "__defaults__"))
            self._swaps.append((slot, x.__defaults__, defaults))
        self._unchanged([x.__kwdefaults__, vars(x)], x.__name__)
        return x

    def _wrapper(self, x: FunctionType, name: str) -> Any:
        """A library's function, which may be a decorator's wrapper around the code's own."""
        inner = getattr(x, "__wrapped__", None)
        if not (isinstance(inner, FunctionType) and self._is_own(home(inner))):
            return stand_in(x)
        module = x.__globals__["__name__"]
        if module != "contextlib" and x.__code__.co_qualname.partition(".")[0] != "errstate":
            return Refused(f"`{name}` is wrapped by {module}, which cannot run on symbols")
        self._unchanged([inner], name)
        return x

    def _uncached(self, function: FunctionType, name: str) -> Callable[..., Any]:
        """A cache makes no difference as long as it holds constants alone."""
        self._unchanged([function], name)
        self.untraced.add(function.__code__)

        def call(*args: Any, **options: Any) -> Any:
            found = function(*args, **options)
            if not is_constant((*args, *options.values())):
                refuse(f"it keeps state between calls in the cache of `{name}`")
            return found if is_constant(found) else _constant_number(found, name)

        return call

    def _container(self, x: Any, name: str) -> None:
        self._containers.append((name, x, _parts(x), x.copy()))
        if isinstance(x, dict):
            self._unchanged([*x, getattr(x, "default_factory", None)], name)
            for key, value in list(x.items()):
                if not is_constant(value) and key not in _MACHINERY:
                    self._key(x, key, key if name == "a module" else name)
        elif not isinstance(x, np.ndarray) or x.dtype == object:
            self._unchanged(x.flat if isinstance(x, np.ndarray) else x, name)
        if hasattr(x, "__dict__"):
            self._object(x, name)

    def _object(self, x: Any, name: str) -> None:
        if isinstance(x, ModuleType):
            self._container(vars(x), "a module")
        elif isinstance(x, type):
            self._unchanged([*x.__bases__, type(x)], name)
            self._containers.append((x.__name__, vars(x), _parts(vars(x)), None))
            for attribute, value in list(vars(x).items()):
                descriptor = home(type(value)) in ("builtins", "collections") and hasattr(value, "__set__")
                if attribute not in _MACHINERY and (isinstance(value, property) or not descriptor):
                    self._attribute(x, attribute, f"{x.__name__}.{attribute}")
        elif any(vars(base).get("__slots__") for base in type(x).__mro__):
            raise Undecided(f"`{name}` has slots, which are not watched")
        else:
            self._unchanged([type(x), getattr(x, "__dict__", None)], name)

    @contextmanager
    def substituted(self) -> Iterator[None]:
        """The stand-ins are in place inside this block, and in the code's own modules alone."""
        real_import = builtins.__import__

        def imported(name: str, globals: Any = None, *args: Any, **options: Any) -> Any:
            module = real_import(name, globals, *args, **options)
            if id(globals) not in current.get().namespaces:
                return module
            if not self._is_own(module.__name__):
                return stand_in(module)
            if id(module) not in self._seen:
                current.get().give_up(LateImport(module))
            return module

        try:
            for slot, _, new in self._swaps:
                slot.write(new)
            builtins.__import__ = imported  # type: ignore[assignment]
            yield
        finally:
            builtins.__import__ = real_import
            for slot, old, new in self._swaps:
                if slot.read() is new:
                    slot.write(old)

    def include(self, module: ModuleType) -> None:
        self._visit(module, module.__name__)

    def restore(self) -> str | None:
        """Undo what a call has left behind, and give the name of the first such place."""
        current.get().work -= (len(self._watched) + 4 * len(self._containers)) / 4
        changed = []
        for slot, value in self._watched:
            if not _same(slot.read(), value):
                changed.append(slot.name)
                slot.write(value)
        for name, x, parts, copy in self._containers:
            now = _parts(x)
            if len(now) != len(parts) or not all(map(_same, now, parts)):
                changed.append(name)
                _refill(x, copy)
        return changed[0] if changed else None


class LateImport(Undecided):
    """A function imports a module of its own. The proof starts again with that one included."""

    def __init__(self, module: ModuleType) -> None:
        super().__init__(f"it imports {module.__name__} as it runs")
        self.module = module


def _constant_number(x: Any, name: str) -> Any:
    if not isinstance(x, float):
        refuse(f"it keeps state between calls in the cache of `{name}`")
    return x


def _refill(x: Any, copy: Any) -> None:
    if isinstance(x, np.ndarray):
        x.flat = copy.flat
    elif isinstance(x, dict):
        for key in x.keys() - copy.keys():
            del x[key]
        dict.update(x, copy)
    elif copy is not None:
        x.clear()
        operator.ior(x, copy) if isinstance(x, set) else x.extend(copy)
