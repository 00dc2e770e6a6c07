"""The value of a closed form. Sympy's `evalf` takes time exponential in its depth."""

from functools import cache, lru_cache
from typing import Any

import sympy

DIGITS = 100


@lru_cache(maxsize=256)
def approximate(value: Any, digits: int = DIGITS) -> sympy.Expr:
    """A closed form with no symbols, with each shared part evaluated once."""

    @cache
    def evaluate(x: sympy.Expr) -> sympy.Expr:
        if x.is_Integer or not x.args:
            return x if x.is_Integer else x.evalf(digits)
        if isinstance(x, LongNumber):
            return approximate(x.args[0], digits)
        return x.func(*map(evaluate, x.args)).evalf(digits)

    return evaluate(sympy.sympify(value, strict=True))


class LongNumber(sympy.UnevaluatedExpr):  # type: ignore[misc]
    """A long closed form, such as a step's variance, within another one. `doit` unwraps it.

    Sympy evaluates a number whenever it wants its sign, and here that is done once.
    """

    is_number = is_real = is_commutative = True

    def _eval_evalf(self, prec: int) -> sympy.Expr:
        return approximate(self.args[0], DIGITS * (1 + prec // 200))


def sealed(value: sympy.Expr) -> sympy.Expr:
    """A number that is a ratio of sums of exponentials as a `LongNumber`; all else as it is."""
    long = not isinstance(value, LongNumber) and value.has(sympy.exp) and value.has(sympy.Add)
    return LongNumber(value) if long and not value.free_symbols else value
