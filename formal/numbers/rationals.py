"""Exact rationals, computed as integers over a common denominator where that is possible."""

import math
from functools import reduce
from typing import Any

from flint import fmpq, fmpz, fmpz_mat

from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.system import System


class Rationals(System):
    """Elements are `flint.fmpq`, and `flint.fmpz` once cleared."""

    zero, one, matrix = fmpq(0), fmpq(1), fmpz_mat

    def number(self, value: Any) -> Any:
        return fmpq(int(value.numerator), int(value.denominator))

    def result(self, x: Any) -> Any:
        import sympy

        return sympy.Rational.from_coprime_ints(int(x.numerator), int(x.denominator))

    def cleared(self, values: Array) -> tuple[Array, Any]:
        d = reduce(fmpz.lcm, {x.q for x in values.flat}, fmpz(1))
        return objects(x.p * (d // x.q) for x in values.flat).reshape(values.shape), d

    def divide(self, x: Any, y: Any) -> Any:
        return fmpq(x) / y

    def digits(self, xs: Array) -> float:
        return math.log10(2) * sum(x.height_bits() for x in xs)


rationals = Rationals()
