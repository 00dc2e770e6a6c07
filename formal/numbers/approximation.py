"""The value of a closed form. Sympy's `evalf` takes time exponential in its depth."""

from functools import cache
from typing import Any

import sympy

DIGITS = 100


def approximate(value: Any) -> sympy.Expr:
    """A closed form with no symbols, with each shared part evaluated once, in `DIGITS` digits."""

    @cache
    def evaluate(x: sympy.Expr) -> sympy.Expr:
        if x.is_Integer or not x.args:
            return x if x.is_Integer else x.evalf(DIGITS)
        return x.func(*map(evaluate, x.args)).evalf(DIGITS)

    return evaluate(sympy.sympify(value, strict=True))
