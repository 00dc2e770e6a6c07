"""Sympy expressions: slow, but they hold any function of the symbols, roots among them."""

from typing import Any

import sympy

from emverify.formal.models.errors import ModelError, TooLargeError
from emverify.formal.models.table import Array, objects
from emverify.formal.numbers import roots
from emverify.formal.numbers.algebraic import Algebraic, is_algebraic
from emverify.formal.numbers.approximation import approximate
from emverify.formal.numbers.system import System

MAX_OPERATIONS = 3000  # in one expression


class Unexpanded(System):
    """Sums and ratios left as they are written."""

    zero, one = sympy.S.Zero, sympy.S.One

    def number(self, value: Any) -> Any:
        return sympy.sympify(value, strict=True)


class Expressions(Unexpanded):
    """Closed forms with roots or other functions in them."""

    def tidy(self, x: Any) -> Any:
        x = self.number(x)
        if x.is_Rational:
            return x
        if sympy.count_ops(x) > MAX_OPERATIONS:
            raise TooLargeError(
                f"a closed form with roots or functions in it passes {MAX_OPERATIONS:,}"
                " operations. Use a shorter sentence, or `numeric`"
            )
        return sympy.factor_terms(sympy.together(x))

    result = tidy

    def tidy_all(self, xs: Array) -> Array:
        return objects(map(self.tidy, xs))

    def sign(self, x: Any) -> int | None:
        x = self.number(x)
        if is_algebraic(x) and not x.is_Rational:
            field = Algebraic()
            return field.sign(field.number(x))
        x = self.tidy(x)
        if x.is_number and x.is_zero is None and x.equals(0):
            return 0
        return 0 if x.is_zero else 1 if x.is_positive else -1 if x.is_negative else None

    def key(self, x: Any) -> Any:
        if x.free_symbols:
            raise ModelError("the best hidden tree depends on the symbols: use model.subs(…) first")
        return x

    def least_root(self, equations: dict[Any, Any]) -> dict[Any, Any]:
        return roots.least_root(self, equations, _root)


class Transcendental(Expressions):
    """Sums and ratios of densities. A sum has a term for each hidden tree, and nothing cancels."""

    def tidy(self, x: Any) -> Any:
        return sympy.expand_mul(self.number(x), deep=False)

    def divide(self, x: Any, y: Any) -> Any:
        return self.tidy(x) / y

    def result(self, x: Any) -> Any:
        return self.number(x)

    def sign(self, x: Any) -> int | None:
        x = self.number(x)
        return None if x.free_symbols else int(sympy.sign(approximate(x)))

    def key(self, x: Any) -> Any:
        return approximate(super().key(x))


def logarithm(x: sympy.Expr) -> sympy.Expr:
    """ln x. Of a sum it is left as written: sympy would first ask about the sign of every term."""
    return sympy.log(x, evaluate=not x.is_Add)


def _root(coefficients: list[Any]) -> Any:
    """The least positive root of a polynomial, or None if it has no closed form."""
    if all(map(is_algebraic, coefficients)):
        field = Algebraic()
        root = field.root(list(map(field.number, coefficients)))
        return root and field.result(root)
    if len(coefficients) != 3:
        return None
    c, b, a = coefficients
    return 2 * c / (sympy.sqrt(sympy.factor(b**2 - 4 * a * c)) - b)  # also right where a = 0


unexpanded, expressions, transcendental = Unexpanded(), Expressions(), Transcendental()
