"""The stand-in for an array of floats. NumPy does the indexing and broadcasting, on objects."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from emverify.proofs.execution.context import current, refuse
from emverify.proofs.execution.standins.scalars import Symbolic, SymbolicFloat, lifted
from emverify.proofs.execution.standins.text import as_text

Objects = NDArray[Any]
_lift = np.frompyfunc(lifted, 1, 1)
_as_floats = np.frompyfunc(lambda x: SymbolicFloat(x.exact), 1, 1)

# These only move entries about.
_VIEWS = {"T", "mT", "A", "A1", "real", "shape", "ndim", "size", "flags", "itemsize", "nbytes"}
_MOVES = {
    *("reshape", "ravel", "flatten", "transpose", "swapaxes", "squeeze", "copy", "repeat"),
    *("take", "diagonal", "getA", "getA1", "setflags"),
}
# These do what NumPy's function of the same name does.
_FUNCTIONS = {
    *("sum", "prod", "mean", "var", "std", "max", "min", "argmax", "argmin", "cumsum", "cumprod"),
    *("dot", "clip", "any", "all", "nonzero", "trace", "argsort", "round"),
}


class SymbolicArray(NDArrayOperatorsMixin):
    """A float64 `ndarray` or `matrix`, to `isinstance` too. Each of the `entries` is `Symbolic`."""

    __slots__ = ("entries",)
    dtype = np.dtype(np.float64)

    def __init__(self, entries: Objects) -> None:
        self.entries = entries

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(self.entries)

    def concrete(self, use: str) -> NDArray[np.float64]:
        """The real array, if no entry depends on a parameter. Writing to it would be lost."""
        floats = np.zeros_like(self.entries, dtype=float)
        floats.flat[:] = [x.concrete(use) for x in self.entries.flat]
        floats.flags.writeable = False
        return floats

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        refuse("an array goes into compiled code, or into an array that cannot hold symbols")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        from emverify.proofs.execution.standins.ufuncs import apply

        return apply(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return _call(function, *args, **options)

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Any]:
        return map(_viewed, self.entries)

    def __getitem__(self, index: Any) -> Any:
        current.get().spend(5)
        return _viewed(self.entries[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        entries = held(value)
        self.entries[index] = entries if entries.ndim else entries[()]

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __bool__(self) -> bool:
        return bool(self.entries)

    def __float__(self) -> float:
        return float(self.concrete("a real float"))

    def __mul__(self, other: Any) -> Any:
        return _product(self, other)

    def __rmul__(self, other: Any) -> Any:
        return _product(other, self)

    def __imul__(self, other: Any) -> Any:
        if isinstance(self, np.matrix):
            self[:] = self * other
            return self
        return np.multiply(self, other, out=self)  # type: ignore[call-overload]

    def __pow__(self, other: Any) -> Any:
        if isinstance(self, np.matrix):
            return _call(np.linalg.matrix_power, self, other)
        return np.power(self, other)

    def __ipow__(self, other: Any) -> Any:
        self[...] = self**other
        return self

    def __copy__(self, memo: object = None) -> "SymbolicArray":
        return SymbolicArray(self.entries.copy(order="K"))

    __deepcopy__ = __copy__
    __str__, __repr__, __format__ = as_text(str), as_text(repr), as_text(format)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        refuse("an array goes into a pickle")

    def tolist(self) -> Any:
        return np.asarray(_as_floats(self.entries), dtype=object).tolist()

    def item(self, *index: Any) -> SymbolicFloat:
        return SymbolicFloat(self.entries.item(*index).exact)

    def fill(self, value: Any) -> None:
        self.entries.fill(lifted(value))

    def astype(self, dtype: Any, order: Any = "K", *, copy: bool = True) -> Any:
        if np.dtype(dtype) == bool:
            return self != 0
        if not holds_reals(dtype):
            return self.concrete(f"an array of {np.dtype(dtype)}").astype(dtype, order)
        copy = copy or np.dtype(dtype) != self.dtype
        return SymbolicArray(self.entries.astype(object, order, copy=copy))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(type(self.entries), name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute {name!r}")
        if name in _VIEWS:
            return _viewed(getattr(self.entries, name))
        if name in _MOVES:
            return lambda *args, **options: _viewed(getattr(self.entries, name)(*args, **options))
        if name in _FUNCTIONS:
            return partial(_call, getattr(np, name), self)
        if name == "flat":
            return _Flat(self.entries.flat)  # type: ignore[arg-type]
        if name == "I":
            return _call(np.linalg.inv, self)
        refuse(f"it uses an array's `{name}`")


class _Flat:
    def __init__(self, flat: Objects) -> None:
        self.entries = flat

    __iter__, __getitem__ = SymbolicArray.__iter__, SymbolicArray.__getitem__
    __setitem__, __len__ = SymbolicArray.__setitem__, SymbolicArray.__len__


def _call(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    from emverify.proofs.execution.standins.functions import call

    return call(function, *args, **options)


def _product(a: Any, b: Any) -> Any:
    """`*`, which multiplies matrices if either is a `numpy.matrix`."""
    if (isinstance(a, np.matrix) or isinstance(b, np.matrix)) and held(a).ndim and held(b).ndim:
        return wrapped(np.asmatrix(held(a)) @ np.asmatrix(held(b)))
    return np.multiply(a, b)


def _viewed(x: Any) -> Any:
    return SymbolicArray(x) if isinstance(x, np.ndarray) else x


def holds_reals(dtype: Any) -> bool:
    """Whether going into this type is the rounding that the code has declared."""
    return np.dtype(dtype) in (np.float64, np.longdouble) or (
        np.dtype(dtype) == np.float32 and current.get().float32
    )


def is_symbolic(x: Any) -> bool:
    if isinstance(x, list | tuple):
        return any(map(is_symbolic, x))
    return isinstance(x, Symbolic | SymbolicArray)


def bare(x: Any) -> Any:
    """With NumPy's arrays of objects in the place of ours, in lists and tuples too."""
    if isinstance(x, list | tuple):
        return list(map(bare, x)) if isinstance(x, list) else tuple(map(bare, x))
    if isinstance(x, SymbolicArray):
        return x.entries
    return lifted(x) if isinstance(x, Symbolic) else x


def held(x: Any) -> Objects:
    """Numbers of any kind as an array of `Symbolic`: the entries themselves, if it is ours."""
    if isinstance(x, SymbolicArray):
        return x.entries
    if isinstance(x, Symbolic | int | float):
        entries = np.empty((), dtype=object)
        entries[()] = lifted(x)
        return entries
    entries = np.array(bare(x), dtype=object, subok=True)
    return _lift(entries, out=entries)  # type: ignore[no-any-return]


def wrapped(x: Any) -> Any:
    """What NumPy has made of arrays of objects, as the code gets it."""
    if type(x) in (list, tuple):
        return type(x)(map(wrapped, x))
    if type(x) in (np.ndarray, np.matrix) and x.dtype == object:
        current.get().spend(4 + x.size / 4)
        return SymbolicArray(_lift(x, out=x) if x.flags.writeable else _checked(x))
    return x


def _checked(entries: Objects) -> Objects:
    plain = all(type(x) is Symbolic for x in entries.flat)
    return entries if plain else _lift(entries)
