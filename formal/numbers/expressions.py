"""Sympy expressions: slow, but they hold roots, and so the solutions of polynomial cycles."""

import math
from typing import Any

import sympy

from formal.models.errors import ModelError, TooLargeError
from formal.models.labels import shorten, show
from formal.models.table import Array, objects
from formal.numbers.system import NoClosedFormError, System

MAX_OPERATIONS = 3000  # in one expression
MAX_UNKNOWNS, MAX_DEGREE = 60, 24


class Unexpanded(System):
    """Sums and ratios left as they are written."""

    zero, one = sympy.S.Zero, sympy.S.One

    def number(self, value: Any) -> Any:
        return sympy.sympify(value, strict=True)


class Expressions(Unexpanded):
    """Algebraic numbers, and closed forms with roots or other functions in them."""

    def tidy(self, x: Any) -> Any:
        x = self.number(x)
        if x.is_Rational:
            return x
        if sympy.count_ops(x) > MAX_OPERATIONS:
            raise TooLargeError(
                f"a closed form with roots or functions in it passes {MAX_OPERATIONS:,}"
                " operations. Use a shorter sentence, or `numeric`"
            )
        if x.free_symbols:
            return sympy.factor_terms(sympy.together(x))
        if len(roots := x.atoms(sympy.CRootOf)) == 1:
            return _reduced(x, *roots)
        return sympy.expand(sympy.radsimp(sympy.expand(x)))

    result = tidy

    def tidy_all(self, xs: Array) -> Array:
        return objects(map(self.tidy, xs))

    def sign(self, x: Any) -> int | None:
        x = self.tidy(x)
        if x.is_number and x.is_zero is None and x.equals(0):
            return 0
        return 0 if x.is_zero else 1 if x.is_positive else -1 if x.is_negative else None

    def key(self, x: Any) -> Any:
        if x.free_symbols:
            raise ModelError("the best hidden tree depends on the symbols: use model.subs(…) first")
        return x

    def least_root(self, equations: dict[Any, Any]) -> dict[Any, Any]:
        """Substitute until one unknown is left, and take the least root of its polynomial."""
        x = {s: sympy.Dummy() for s in equations}
        sides: dict[Any, Any] = {
            x[s]: sum(c * math.prod(x[u] for u in unknowns) for c, unknowns in terms)
            for s, terms in equations.items()
        }
        last = _eliminate(sides) if len(sides) <= MAX_UNKNOWNS else None
        root = None if last is None else _least_root(sides[last] - last, last)
        if root is None:
            raise NoClosedFormError(
                f"the polynomial cycle through {shorten(', '.join(map(show, equations)))} has no"
                " exact solution here: that needs a single unknown, and with symbols a degree of"
                " 2. `numeric` solves it by Newton's method"
            )
        return {s: root if x[s] == last else self.tidy(sides[x[s]].subs(last, root)) for s in x}


def _eliminate(sides: dict[Any, Any]) -> Any:
    """Write each right side in one unknown, and return it; None if there is no such unknown."""
    for last in sides:
        solved, pending = {last: last}, set(sides) - {last}
        while ready := [x for x in sides if x in pending and not sides[x].free_symbols & pending]:
            solved |= {x: sides[x].xreplace(solved) for x in ready}
            pending -= set(ready)
        if not pending:
            sides.update(solved | {last: sides[last].xreplace(solved)})
            return last
    return None


def _least_root(polynomial: Any, x: Any) -> Any:
    degree = sympy.degree(polynomial, x)
    if polynomial.free_symbols == {x} and degree <= MAX_DEGREE:
        roots = [r for r in sympy.Poly(polynomial, x, extension=True).real_roots() if r > 0]
        if not roots:
            raise ValueError("the sum over the hidden trees diverges")
        return sympy.expand(roots[0])
    if degree != 2:
        return None
    a, b, c = sympy.Poly(polynomial, x).all_coeffs()
    return 2 * c / (sympy.sqrt(sympy.factor(b**2 - 4 * a * c)) - b)  # also right where a = 0


def _reduced(number: Any, root: Any) -> Any:
    """The number as a polynomial in `root` of the lowest degree."""
    x = sympy.Dummy()
    top, bottom = sympy.together(number.xreplace({root: x})).as_numer_denom()
    least = root.poly.as_expr(x)
    return sympy.rem(top * sympy.invert(bottom, least, x), least, x).xreplace({x: root})


unexpanded, expressions = Unexpanded(), Expressions()
