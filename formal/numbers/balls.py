"""Certified intervals, at the precision `flint.ctx.prec`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flint import arb, arb_mat, ctx

from emverify.formal.models.errors import ModelError
from emverify.formal.models.table import Array
from emverify.formal.numbers.system import System

_PRECISION_LOCK = threading.RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Compute with this many bits. FLINT has one precision for all threads, so they take turns."""
    with _PRECISION_LOCK, ctx.workprec(bits):
        yield


class Balls(System):
    """Elements are `flint.arb`. A product with an exact 0 is exactly 0, so `x == 0` is certain."""

    zero, one, matrix = arb(0), arb(1), arb_mat

    def number(self, value: Any) -> Any:
        """A ball around a rational. A float is taken as its binary value, with no error."""
        if isinstance(value, float | int | arb):
            return arb(value)
        if not hasattr(value, "denominator"):
            raise ModelError(f"intervals need rational numbers, not {value}: use model.subs(…)")
        return arb(int(value.numerator)) / int(value.denominator)

    def scaled(self, xs: Array, c: Any, y: Any) -> Array:
        return xs * (c / y)  # type: ignore[no-any-return]

    def key(self, x: Any) -> Any:
        return x.mid()


balls = Balls()
