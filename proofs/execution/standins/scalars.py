"""The stand-ins for `numpy.float64` and `float`. Whatever needs the digits of one is refused."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from emverify.proofs.execution.algebra.nodes import NEGATIVE, POSITIVE, ZERO
from emverify.proofs.execution.context import refuse
from emverify.proofs.execution.standins import arithmetic
from emverify.proofs.execution.standins.arithmetic import Extended, Kind, read
from emverify.proofs.execution.standins.text import as_text

NUMBERS = (int, float, Fraction, np.integer, np.floating, np.bool_)
Method = Callable[..., Any]


def _operator(rule: Callable[[Extended, Extended, Kind], Extended], swap: bool = False) -> Method:
    def method(self: "Symbolic", other: Any) -> Any:
        if isinstance(other, Symbolic):
            x, made = other.exact, type(self) if type(other) is SymbolicFloat else Symbolic
        elif isinstance(other, NUMBERS):
            x, made = read(other), Symbolic if isinstance(other, np.generic) else type(self)
        else:
            return NotImplemented
        return made(rule(x, self.exact, made.kind) if swap else rule(self.exact, x, made.kind))

    return method


def _comparison(signs: int) -> Method:
    def method(self: "Symbolic", other: Any) -> Any:
        if isinstance(other, list | tuple):
            refuse("it compares a number with a list")
        if not isinstance(other, NUMBERS):
            return NotImplemented
        found = arithmetic.compare(self.exact, exact(other), signs)
        by_numpy = isinstance(self, np.generic) or isinstance(other, np.generic)
        return np.bool_(found) if by_numpy else found

    return method


def _on_digits(operation: Callable[..., Any], use: str) -> Method:
    def method(self: "Symbolic", *others: Any) -> Any:
        return operation(self.kind(arithmetic.concrete(self.exact, use)), *others)

    return method


class Symbolic:
    """A `numpy.float64`, to `isinstance` too, that holds a real number."""

    __slots__ = ("exact",)
    kind: Kind = np.float64

    def __init__(self, value: Extended) -> None:
        self.exact = value

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self.kind

    def concrete(self, use: str) -> Any:
        return self.kind(arithmetic.concrete(self.exact, use))

    __add__ = __radd__ = _operator(arithmetic.add)
    __mul__ = __rmul__ = _operator(arithmetic.multiply)
    __sub__, __rsub__ = _operator(arithmetic.subtract), _operator(arithmetic.subtract, swap=True)
    __truediv__ = _operator(arithmetic.divide)
    __rtruediv__ = _operator(arithmetic.divide, swap=True)
    __pow__, __rpow__ = _operator(arithmetic.power), _operator(arithmetic.power, swap=True)

    __lt__, __le__ = _comparison(NEGATIVE), _comparison(NEGATIVE | ZERO)
    __gt__, __ge__ = _comparison(POSITIVE), _comparison(POSITIVE | ZERO)
    __eq__, __ne__ = _comparison(ZERO), _comparison(NEGATIVE | POSITIVE)

    __float__ = _on_digits(float, "a real float: compiled code, or an array that cannot hold it")
    __int__ = __trunc__ = _on_digits(int, "an integer")
    __floor__, __ceil__ = _on_digits(math.floor, "`floor`"), _on_digits(math.ceil, "`ceil`")
    __round__ = _on_digits(round, "`round`")
    __hash__ = _on_digits(hash, "a hash, as the key of a dictionary, set or cache")
    __floordiv__, __mod__ = _on_digits(operator.floordiv, "//"), _on_digits(operator.mod, "%")
    __reduce_ex__ = _on_digits(lambda x, protocol: x.__reduce_ex__(protocol), "a pickle")
    __str__, __repr__, __format__ = as_text(str), as_text(repr), as_text(format)
    __iter__ = None

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> "Symbolic":
        return type(self)(arithmetic.negate(self.exact))

    def __abs__(self) -> "Symbolic":
        return type(self)(arithmetic.absolute(self.exact))

    def __pos__(self) -> "Symbolic":
        return self

    __copy__ = __pos__

    def __deepcopy__(self, memo: object) -> "Symbolic":
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return self._as_array().__array_ufunc__(ufunc, method, *inputs, **options)

    def __getitem__(self, index: Any) -> Any:
        return self._as_array()[index] if type(self) is Symbolic else refuse("it indexes a float")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(self.kind, name):
            raise AttributeError(f"{self.kind.__name__!r} object has no attribute {name!r}")
        if name in ("real", "imag"):
            return self if name == "real" else self.kind(0)
        if name in ("copy", "conjugate"):
            return self.__copy__
        if type(self) is Symbolic and hasattr(np.ndarray, name):
            return getattr(self._as_array(), name)
        return getattr(self.concrete(f"`{name}`"), name)

    def _as_array(self) -> Any:
        from emverify.proofs.execution.standins.arrays import SymbolicArray, held

        return SymbolicArray(held(self))


class SymbolicFloat(Symbolic):
    """A `float`, which raises where NumPy's gives ∞ or NaN."""

    __slots__ = ()
    kind = float


def exact(x: Any) -> Extended:
    if isinstance(x, Symbolic):
        return x.exact
    if not isinstance(x, NUMBERS):
        raise TypeError(f"must be a real number, not {x.__class__.__name__}")
    return read(x)


def lifted(x: Any) -> Symbolic:
    """Any number as an entry of an array. NumPy leaves None where it writes nothing."""
    if type(x) is Symbolic:
        return x
    return Symbolic(arithmetic.Arbitrary("memory that was never set") if x is None else exact(x))


def log(x: Any) -> Symbolic:
    return Symbolic(arithmetic.log(exact(x), np.log))


def exp(x: Any) -> Symbolic:
    return Symbolic(arithmetic.exp(exact(x)))
