"""Which stand-in the code gets for an object of a library. What is not known here is refused."""

import builtins
import logging
import math
import re
import sys
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any, NoReturn

import numpy as np

from emverify.proofs.execution.context import refuse
from emverify.proofs.execution.standins import functions, python, scientific
from emverify.proofs.execution.standins.arithmetic import Arbitrary
from emverify.proofs.execution.standins.arrays import SymbolicArray, held, wrapped
from emverify.proofs.execution.standins.scalars import Symbolic, SymbolicFloat
from emverify.proofs.execution.standins.ufuncs import UfuncStandIn

# Their functions and classes depend on their arguments alone, and do their sums with ours.
PURE = {
    *("builtins", "math", "itertools", "functools", "operator", "collections", "copy", "heapq"),
    *("bisect", "typing", "dataclasses", "abc", "enum", "numbers", "fractions", "contextlib"),
    *("string", "re", "warnings", "logging", "types", "__future__"),
}
_CONSTANTS = (
    *(type(None), type(...), bool, int, float, complex, str, bytes, range, slice, re.Pattern),
    *(np.number, np.bool_, np.dtype, np.finfo, np.iinfo, logging.Logger, type(sys.float_info)),
)
_SYS = {"float_info", "maxsize", "version_info", "stdout", "stderr", "setrecursionlimit", "exit"}
_CLOCKS = {"time", "perf_counter", "process_time", "monotonic"}
_DRAWS = {"random", "rand", "randn", "uniform", "dirichlet", "normal", "random_sample", "gauss"}
_PROGRESS = {"tqdm": lambda steps, **_: iter(steps), "trange": lambda *ends, **_: range(*ends)}
_SOURCES = {"default_rng", "RandomState", "Random"}


def is_constant(x: object) -> bool:
    if type(x) in (tuple, frozenset):
        return all(map(is_constant, x))  # type: ignore[call-overload]
    return issubclass(type(x), _CONSTANTS)


class Refused:
    """Harmless until it is used."""

    def __init__(self, reason: str) -> None:
        vars(self)["_reason"] = reason

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        refuse(vars(self)["_reason"])

    __call__ = __getattr__ = __setattr__ = __getitem__ = __setitem__ = __contains__ = _refuse
    __iter__ = __next__ = __len__ = __bool__ = __eq__ = __hash__ = __str__ = __repr__ = _refuse
    __enter__ = __exit__ = __instancecheck__ = _refuse


class LibraryStandIn:
    def __init__(self, module: ModuleType) -> None:
        vars(self)["_module"] = module

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._module, name)
        if self._module is sys:
            return found if name in _SYS else Refused(f"it uses `sys.{name}`")
        vars(self)[name] = stand_in(found)
        return vars(self)[name]

    def __setattr__(self, name: str, value: object) -> NoReturn:
        refuse(f"it changes the module {self._module.__name__}")


class Chance:
    """Random numbers and times are arbitrary: they may fill a table that is then overwritten."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def __getattr__(self, name: str) -> Any:
        real = getattr(self._source, name)
        if name in _SOURCES:
            return lambda *args: Chance(real(*args))
        if name == "seed":
            return lambda *args: None
        if name in _DRAWS or name in _CLOCKS:
            return partial(self._draw, real, "the time" if name in _CLOCKS else "a random number")
        return Refused(f"it depends on chance or time, through `{name}`")

    @staticmethod
    def _draw(real: Callable[..., Any], origin: str, *args: Any, **options: Any) -> Any:
        if real.__name__ == "dirichlet":
            args = np.ones(len(args[0])), *args[1:]
        drawn = real(*args, **options)
        if isinstance(drawn, np.ndarray):
            entries = np.empty(drawn.shape, dtype=object)
            entries.fill(Symbolic(Arbitrary(origin)))
            return SymbolicArray(entries)
        return SymbolicFloat(Arbitrary(origin))


def is_chance(x: object) -> bool:
    return type(x) is Chance or (type(x) is partial and x.func is Chance._draw)


def home(x: object) -> str:
    """The module that an object comes from."""
    if isinstance(x, ModuleType):
        return x.__name__
    name = getattr(x, "__module__", None) if callable(x) else None
    return name if isinstance(name, str) else type(x).__module__


def stand_in(x: Any) -> Any:
    """For an object that is not the code's own."""
    if is_constant(x):
        return x
    module = home(x)
    package = module.partition(".")[0].removeprefix("_")
    owner = getattr(x, "__self__", None) if callable(x) and not isinstance(x, type) else None
    if isinstance(owner, np.ufunc):
        return getattr(UfuncStandIn(owner), x.__name__)
    if owner is not None and not isinstance(owner, ModuleType | type):
        return getattr(stand_in(owner), x.__name__) if stand_in(owner) is not owner else x
    if isinstance(owner, type) and type(stand_in(owner)) is Refused:
        return stand_in(owner)  # such as `datetime.now`, which claims to be built in
    if package in ("random", "time") or module.startswith("numpy.random"):
        return getattr(Chance(sys.modules[module]), x.__name__) if callable(x) else Chance(x)
    if isinstance(x, ModuleType) and package in (*PURE, "numpy", "scipy", "sys"):
        return LibraryStandIn(x)
    if isinstance(x, np.ufunc):
        return UfuncStandIn(x)
    if isinstance(x, type) and x in python.FLOAT_TYPES:
        return python.FLOAT_TYPES[x]
    if package == "tqdm" and getattr(x, "__name__", "") in _PROGRESS:
        return _PROGRESS[x.__name__]
    if package == "numpy":
        return _of_numpy(x)
    if package == "scipy":
        return _of_scipy(x)
    if package in PURE and callable(x):
        return _of_python(x)
    if package in ("typing", "types", "__future__"):
        return x
    if package in PURE:
        return Refused(f"it keeps a {type(x).__name__} between calls")
    compiled = "compiled code" if package in ("numba", "ctypes", "cffi") else "code"
    return Refused(f"it calls {compiled} of {package}, which cannot run on symbols")


def _of_python(x: Any) -> Any:
    name = getattr(x, "__name__", "")
    if getattr(math, name, None) is x:
        return python.MATH.get(x, x)
    if getattr(builtins, name, None) is x:
        refused = name in python.REFUSED_BUILTINS
        return Refused(f"it calls `{name}`") if refused else python.BUILTINS.get(name, x)
    plain = type | FunctionType | BuiltinFunctionType | MethodDescriptorType
    if isinstance(x, plain) or home(type(x)) in ("typing", "types", "operator"):
        return x
    return Refused(f"it keeps a {type(x).__name__} between calls")


class _MatrixType(type):
    def __call__(cls, *args: Any, **options: Any) -> Any:
        return functions.call(np.matrix, *args, **options)

    def __instancecheck__(cls, x: object) -> bool:
        return isinstance(x, np.matrix)


class _Joiner:
    """`numpy.r_` and `numpy.c_`."""

    def __init__(self, join: Callable[..., Any]) -> None:
        self._join = join

    def __getitem__(self, parts: Any) -> Any:
        parts = parts if isinstance(parts, tuple) else (parts,)
        if any(isinstance(part, slice | str) for part in parts):
            refuse("it gives a slice or a string to `numpy.r_` or `numpy.c_`")
        return functions.call(self._join, parts)


def _vectorized(function: Callable[..., Any]) -> Callable[..., Any]:
    """As NumPy's, it calls the function once more to learn the type, which must be a float."""

    def call(*args: Any) -> Any:
        if not all(isinstance(x, SymbolicArray) for x in args):
            refuse("it gives `numpy.vectorize` something other than arrays of floats")
        if not isinstance(function(*(x.flat[0] for x in args)), float):
            refuse("`numpy.vectorize` rounds its results to the type of the first")
        each = np.frompyfunc(lambda *xs: function(*(x.item() for x in xs)), len(args), 1)
        return wrapped(each(*map(held, args)))

    return call


def _of_numpy(x: Any) -> Any:
    if x is np.matrix:
        return _MatrixType("matrix", (), {})
    if x is np.ndenumerate:
        return lambda a: np.ndenumerate(a.entries if isinstance(a, SymbolicArray) else a)
    if x is np.vectorize:
        return _vectorized
    if x is np.r_ or x is np.c_:
        return _Joiner(np.hstack if x is np.r_ else np.column_stack)
    if isinstance(x, type):
        plain = np.generic, np.dtype, np.finfo, np.iinfo, np.errstate, np.ndindex, BaseException
        if x is np.ndarray or issubclass(x, plain):
            return x
    elif callable(x) and hasattr(x, "__name__") and not isinstance(x, np.vectorize):
        return partial(functions.call, x)
    return Refused(f"it uses NumPy's `{getattr(x, '__name__', type(x).__name__)}`")


def _of_scipy(x: Any) -> Any:
    for module, known in scientific.FUNCTIONS.items():
        for name, found in known.items():
            if module in sys.modules and getattr(sys.modules[module], name) is x:
                return found
    name = getattr(x, "__name__", type(x).__name__)
    if name in ("factorial", "comb"):
        return partial(functions.call, x)
    return Refused(f"it uses SciPy's `{name}`, which cannot run on symbols")
