"""A vector of floats as a numba type, so that the kernels keep their sums in registers.

LLVM maps the vectors to whatever the processor has. `+`, `-`, `*` and `max` work lane by lane,
and take a float on the right. numba's cache does not see edits to this file: delete
`__pycache__` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_jit: Any = numba.njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache on disk. A kernel allocates nothing and holds no lock."""
    return _jit(cache=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A part of a kernel."""
    return _jit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def operation(function: Callable[..., Any]) -> Any:
    """An operation that writes its own machine code."""
    return intrinsic(function)


class Vector(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vector({count})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.DoubleType(), vector.count))  # type: ignore[no-untyped-call]


def _instruction(result: Any, emit: Callable[..., Any], *arguments: Any) -> Any:
    """An intrinsic's signature and code, in which an array stands for the address of its data."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        plain = [
            context.make_array(kind)(context, builder, x).data
            if isinstance(kind, types.Array)
            else x
            for kind, x in zip(arguments, values, strict=True)
        ]
        value = emit(builder, *plain)
        return context.get_dummy_value() if result is types.none else value

    return result(*arguments), generate


def _spread(builder: Any, x: Any, count: int) -> Any:
    if isinstance(x.type, ir.VectorType):
        return x
    one = builder.insert_element(ir.VectorType(x.type, count)(None), x, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), count)(None))


def _address(builder: Any, data: Any, at: Any, count: int = LANES) -> Any:
    vector = ir.VectorType(ir.DoubleType(), count)
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _loader(count: int) -> Any:
    def load(_: Any, array: Any, at: Any) -> Any:
        def emit(builder: Any, data: Any, at: Any) -> Any:
            return builder.load(_address(builder, data, at, count), align=8)

        return _instruction(Vector(count), emit, array, types.intp)

    return operation(load)


# `load(array, at)` is `array.flat[at : at + LANES]`. The others take two and four times as many.
load, load2, load4 = (_loader(k * LANES) for k in (1, 2, 4))


@operation
def store(_: Any, array: Any, at: Any, x: Any) -> Any:
    """Write x to `array.flat`, from `at` on."""

    def emit(builder: Any, data: Any, at: Any, value: Any) -> None:
        builder.store(value, _address(builder, data, at, x.count), align=8)

    return _instruction(types.none, emit, array, types.intp, x)


@operation
def item(_: Any, array: Any, at: Any) -> Any:
    """`array.flat[at]`."""
    return _instruction(types.float64, lambda b, x, k: b.load(b.gep(x, [k])), array, types.intp)


@operation
def full(_: Any, x: Any) -> Any:
    """x in every lane."""
    return _instruction(Vector(LANES), lambda b, x: _spread(b, x, LANES), types.float64)


@operation
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def emit(builder: Any, x: Any) -> Any:
        while half := x.type.count // 2:
            picks = ir.VectorType(ir.IntType(32), half)
            low, high = (picks(list(range(k, k + half))) for k in (0, half))
            x = builder.fadd(builder.shuffle_vector(x, x, low), builder.shuffle_vector(x, x, high))
        return builder.extract_element(x, ir.IntType(32)(0))

    return _instruction(types.float64, emit, x)


def _larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


_BITS, _FLOATS = ir.VectorType(ir.IntType(64), LANES), ir.VectorType(ir.DoubleType(), LANES)
_BIAS = 2.0**52 + 1023  # adding it leaves an integer's biased exponent in the lowest bits


@operation
def power(_: Any, e: Any) -> Any:
    """2^e for whole e up to 1023. It is 0 below −1022, and for NaN, which −∞ minus −∞ gives."""

    def emit(builder: Any, e: Any) -> Any:
        biased = builder.fadd(_larger(builder, e, _FLOATS(-1023.0)), _FLOATS(_BIAS))
        return builder.bitcast(builder.shl(builder.bitcast(biased, _BITS), _BITS(52)), _FLOATS)

    return _instruction(e, emit, e)


@operation
def exponent(_: Any, x: Any) -> Any:
    """⌊log₂ x⌋ for a positive, normal x, and −1023 for 0."""

    def emit(builder: Any, x: Any) -> Any:
        field = builder.lshr(builder.bitcast(x, _BITS), _BITS(52))
        shifted = builder.or_(field, builder.bitcast(_FLOATS(2.0**52), _BITS))
        return builder.fsub(builder.bitcast(shifted, _FLOATS), _FLOATS(_BIAS))

    return _instruction(x, emit, x)


def _define(function: Any, emit: Callable[..., Any]) -> None:
    def typer(x, y):  # type: ignore[no-untyped-def]  # numba calls it by these names
        return x if isinstance(x, Vector) and y in (x, types.float64) else None

    def generate(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, values[0], _spread(builder, values[1], signature.args[0].count))

    type_callable(function)(lambda _: typer)
    for right in (Vector, types.float64):
        lower_builtin(function, Vector, right)(generate)  # type: ignore[no-untyped-call]


_define(operator.add, lambda b, x, y: b.fadd(x, y, flags=["contract"]))
_define(operator.sub, lambda b, x, y: b.fsub(x, y))
_define(operator.mul, lambda b, x, y: b.fmul(x, y, flags=["contract"]))
_define(max, _larger)
