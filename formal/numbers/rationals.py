"""Exact rationals, computed as integers over a common denominator where that is possible."""

import math
from collections.abc import Iterable, Sequence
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

    def sum_of_products(self, products: Iterable[Sequence[Any]]) -> Any:
        """Cancelling is most of the work on long fractions, so it is done once, at the end."""
        top, bottom = fmpz(0), fmpz(1)
        for factors in products:
            p, q = math.prod(x.p for x in factors), math.prod(x.q for x in factors)
            common = bottom.gcd(q)
            missing = q // common
            top, bottom = top * missing + p * (bottom // common), bottom * missing
        return fmpq(top, bottom)

    def digits(self, xs: Array) -> float:
        return math.log10(2) * sum(x.height_bits() for x in xs)


rationals = Rationals()
