"""All that a function can reach: the names to give stand-ins, and the state to watch."""

import builtins
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from emverify.proofs.execution import bytecode
from emverify.proofs.execution.algebra.nodes import Node
from emverify.proofs.execution.context import Undecided, current, refuse
from emverify.proofs.execution.merging import is_branching_formula, merged
from emverify.proofs.execution.standins import python
from emverify.proofs.execution.standins.libraries import (
    PURE,
    Refused,
    home,
    is_chance,
    is_constant,
    stand_in,
)
from emverify.proofs.execution.state import ABSENT, MACHINERY, KeptState, Slot

MAX_OBJECTS = 20_000
_CACHED = type(cache(len))
_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_STANDARD = Path(sysconfig.get_path("stdlib"))
_BACK_DOORS = {"__globals__", "__builtins__", "__array_interface__", "__array_ufunc__", "f_back"}


class LateImport(Undecided):
    """A function imports a module of its own. The task starts again with that one included."""

    def __init__(self, module: ModuleType) -> None:
        super().__init__(f"it imports {module.__name__} as it runs")
        self.module = module


class Surroundings:
    """`package` is taken as the code's own, although it is installed."""

    def __init__(self, function: Callable[..., Any], package: str | None = None) -> None:
        self.package, self.state = package, KeptState()
        self.untraced: set[CodeType] = set()
        self.rebinding: dict[CodeType, str] = {}
        self._imported: set[str] = set()  # the packages that its functions import
        self._seen: dict[int, tuple[Any, Any]] = {}  # each object, and what stands for it
        self._keys: set[tuple[int, Any]] = set()
        self._swaps: list[tuple[Slot, Any, Any]] = []
        self.real, self.function = function, self.visit(function, "the function")

    def _is_own(self, name: str) -> bool:
        if name.startswith((self.package or "emverify.libraries", "emverify.libraries")):
            return True
        package, file = name.partition(".")[0], getattr(sys.modules.get(name), "__file__", None)
        if not file:
            return package not in sys.stdlib_module_names
        installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
        return not (installed or Path(file).is_relative_to(_STANDARD) or package == "emverify")

    def _belongs(self, x: Any) -> bool:
        """A class that `exec` has made claims to be built in."""
        kind = x if isinstance(x, type) else type(x)
        made = kind.__module__ == "builtins" and kind.__flags__ & _HEAP_TYPE
        return bool(made and not hasattr(builtins, kind.__name__)) or self._is_own(home(x))

    def _slot(self, slot: Slot, absent: Any = ABSENT) -> None:
        """Watch it, and note a stand-in if its object needs one."""
        self.state.watch(slot)
        meant = absent if slot.read() is ABSENT else slot.read()
        if meant is not ABSENT and (new := self.visit(meant, slot.name)) is not meant:
            self._swaps.append((slot, slot.read(), new))

    def _key(self, table: dict[Any, Any], key: Any, name: str, absent: Any = ABSENT) -> None:
        known = (id(table), key) in self._keys
        if not known:
            self._keys.add((id(table), key))
            self._slot(Slot.of_key(table, key, name), absent)

    def visit(self, x: Any, name: str) -> Any:
        """The object that the code gets in the place of x."""
        if is_constant(x) and not (hasattr(x, "__dict__") and self._belongs(x)):
            return x
        if id(x) not in self._seen:
            if len(self._seen) + len(self._keys) > MAX_OBJECTS:
                raise Undecided(f"`{name}` holds too much to be watched")
            self._seen[id(x)] = x, x
            self._seen[id(x)] = x, self._entered(x, name)
        return self._seen[id(x)][1]

    def _as_they_are(self, parts: Iterable[Any], name: str) -> None:
        """For objects in places that cannot be given a stand-in."""
        for part in parts:
            new = self.visit(part, name)
            if type(new) is Refused:
                raise Undecided(vars(new)["_reason"])
            if is_chance(new) or (new is not part and isinstance(part, ModuleType | _CACHED)):
                raise Undecided(f"`{name}` holds a module, a cache or a source of chance")

    def _entered(self, x: Any, name: str) -> Any:
        if isinstance(x, tuple | frozenset):
            self._as_they_are(x, name)
        elif isinstance(x, dict | list | set | deque | np.ndarray):
            self._container(x, name)
        elif isinstance(x, partial):
            self._as_they_are([x.args, x.keywords], name)
            return partial(self.visit(x.func, name), *x.args, **x.keywords)
        elif isinstance(x, staticmethod | classmethod):
            self._as_they_are([x.__func__], name)
        elif isinstance(x, property | cached_property):
            self._as_they_are([x.fget, x.fset] if isinstance(x, property) else [x.func], name)
        elif isinstance(x, FunctionType):
            module = x.__globals__.get("__name__")
            own = module not in sys.modules or self._is_own(module)
            return self._function(x) if own else self._wrapper(x, name)
        elif isinstance(x, _CACHED):
            return self._uncached(x.__wrapped__, name)
        elif isinstance(x, MethodType) and self._belongs(x.__self__):
            self._as_they_are([x.__self__, x.__func__], name)
        elif not self._belongs(x):
            return stand_in(x)
        elif isinstance(x, ModuleType | type) or self._belongs(type(x)):
            self._object(x, name)
        else:
            return Refused(f"it calls compiled code, `{getattr(x, '__name__', name)}`")
        return x

    def _function(self, x: FunctionType) -> Any:
        current.get().namespaces.add(id(x.__globals__))
        self.rebinding.update(bytecode.rebound(x.__code__, frozenset(x.__code__.co_freevars)))
        self._imported.update(bytecode.imported(x.__code__))
        for name in bytecode.names(x.__code__):
            if name in _BACK_DOORS:
                raise Undecided(f"it uses `{name}`")
            replaced = name in python.BUILTINS or name in python.REFUSED_BUILTINS
            self._key(x.__globals__, name, name, getattr(builtins, name) if replaced else ABSENT)
        for name, cell in zip(x.__code__.co_freevars, x.__closure__ or (), strict=True):
            if id(cell) not in self._seen:
                self._seen[id(cell)] = cell, cell
                self._slot(Slot.of_cell(cell, name))
        if x.__defaults__:
            defaults = tuple(self.visit(d, f"a default of {x.__name__}") for d in x.__defaults__)
            slot = Slot(x.__name__, lambda: x.__defaults__, partial(setattr, x, "__defaults__"))
            self._swaps.append((slot, x.__defaults__, defaults))
        self._as_they_are([x.__kwdefaults__, vars(x)], x.__name__)
        return merged(x) if is_branching_formula(x) else x

    def _wrapper(self, x: FunctionType, name: str) -> Any:
        """A library's function, which may be a decorator's wrapper around the code's own."""
        inner, module = getattr(x, "__wrapped__", None), x.__globals__["__name__"]
        if not (isinstance(inner, FunctionType) and self._is_own(home(inner))):
            return stand_in(x)
        if module not in ("contextlib", "reprlib", "dataclasses", np.errstate.__call__.__module__):
            return Refused(f"`{name}` is wrapped by {module}, which cannot run on symbols")
        self._as_they_are([inner], name)
        return x

    def _uncached(self, function: Any, name: str) -> Any:
        """A cache makes no difference as long as it holds constants, the same in every call."""
        inner, earlier = self.visit(function, name), dict[Any, Any]()
        self.untraced.add(getattr(function, "__code__", None))  # type: ignore[arg-type]

        def call(*args: Any, **options: Any) -> Any:
            found = inner(*args, **options)
            key, value = (args, tuple(options.items())), getattr(found, "exact", found)
            constant = value.fixed if isinstance(value, Node) else is_constant(value)
            if not (constant and is_constant(key) and earlier.setdefault(key, value) == value):
                refuse(f"it keeps state between calls in the cache of `{name}`")
            return found

        return call

    def _container(self, x: Any, name: str) -> None:
        self.state.watch_container(x, name)
        if isinstance(x, dict):
            self._as_they_are([*x, getattr(x, "default_factory", None)], name)
            for key, value in list(x.items()):
                if not is_constant(value) and key not in MACHINERY:
                    self._key(x, key, name)
        elif not isinstance(x, np.ndarray) or x.dtype == object:
            self._as_they_are(x.flat if isinstance(x, np.ndarray) else x, name)
        if hasattr(x, "__dict__"):
            self._object(x, name)

    def _object(self, x: Any, name: str) -> None:
        if isinstance(x, ModuleType):
            self.visit(vars(x), x.__name__)
        elif isinstance(x, type):
            self._as_they_are([*x.__bases__, type(x)], name)
            self.state.watch_container(x, x.__name__)
            for attribute, value in list(vars(x).items()):
                built_in = home(type(value)) in ("builtins", "collections", "_collections")
                field = built_in and hasattr(value, "__set__") and not isinstance(value, property)
                if attribute not in MACHINERY and not field:
                    self._slot(Slot.of_class(x, attribute))
        elif any(vars(base).get("__slots__") for base in type(x).__mro__):
            raise Undecided(f"`{name}` has slots, which are not watched")
        else:
            self._as_they_are([type(x), getattr(x, "__dict__", None)], name)

    @contextmanager
    def substituted(self) -> Iterator[None]:
        """The stand-ins are in place inside this block, and in the code's own modules alone."""
        real_import = builtins.__import__

        def imported(name: str, globals: Any = None, *args: Any, **options: Any) -> Any:
            module = real_import(name, globals, *args, **options)
            if current.get(None) is None or id(globals) not in current.get().namespaces:
                return module
            if not self._is_own(module.__name__):
                return stand_in(module)
            if id(module) not in self._seen:
                current.get().give_up(LateImport(module))
            return module

        try:
            for slot, _, new in self._swaps:
                slot.write(new)
            builtins.__import__ = imported
            yield
        finally:
            builtins.__import__ = real_import
            for slot, old, new in self._swaps:
                if slot.read() is new:
                    slot.write(old)

    def opaque(self) -> str | None:
        """Why the function may depend on more than its arguments, if it is run as it is."""
        stand_ins = [self.function, *(new for _, _, new in self._swaps)]
        if refused := [x for x in stand_ins if type(x) is Refused]:
            return str(vars(refused[0])["_reason"])
        if late := sorted(self._imported - {*PURE, "numpy"}):
            return f"it imports {late[0]} as it runs"
        if self.rebinding:
            return f"it keeps state between calls in `{next(iter(self.rebinding.values()))}`"
        named = any(key in ("random", "time") for _, key in self._keys)
        return (
            "it may depend on chance or time" if named or any(map(is_chance, stand_ins)) else None
        )
