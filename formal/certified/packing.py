"""FLINT cannot pickle a ball, so balls travel and are stored as mantissas and exponents."""

import copyreg
from typing import Any

from flint import arb

from emverify.formal.models.table import objects


def pack(ball: Any) -> Any:
    """Plain data, from which `unpack` makes a ball that contains this one."""
    if not ball.is_finite():
        return str(float(ball)) if ball.is_exact() else "nan"
    if ball.is_zero():
        return 0
    (m, e), (r, f) = ball.mid().man_exp(), ball.rad().man_exp()
    return int(m), int(e), int(r), int(f)


def unpack(data: Any) -> Any:
    """The inverse of `pack`."""
    return arb(data[:2], data[2:]) if isinstance(data, tuple) else arb(data)


copyreg.pickle(arb, lambda ball: (unpack, (pack(ball),)))


def packed(values: Any) -> Any:
    """An array of balls as a list of plain data. Floats and None stay as they are."""
    return values if values is None or values.dtype != object else list(map(pack, values))


def as_balls(values: Any) -> Any:
    """An array of balls, from balls, floats or a `packed` list. None stays None."""
    if isinstance(values, list):
        return objects(map(unpack, values))
    return (
        values if values is None or values.dtype == object else objects(map(arb, values.tolist()))
    )
