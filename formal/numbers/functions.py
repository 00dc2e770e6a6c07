"""exp, log and a little linear algebra for the distributions: on sympy expressions and on balls."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy
from flint import arb, arb_mat

from emverify.formal.models.errors import TooLargeError
from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.approximation import approximate, sealed
from emverify.formal.numbers.balls import balls
from emverify.formal.numbers.expressions import unexpanded

MAX_FACTORIAL = 100_000


def _each(function: Callable[[Any], Any], number: Callable[[Any], Any]) -> Any:
    return np.frompyfunc(lambda x: function(number(x)), 1, 1)


def _gamma(x: sympy.Expr) -> sympy.Expr:
    if x.is_number and x > MAX_FACTORIAL:
        raise TooLargeError(
            f"the factorial of {x - 1} is too long to write out: use `formal.certify` or `numeric`"
        )
    return sympy.factorial(x - 1)


def _larger(x: Any, y: Any) -> sympy.Expr:
    if x.free_symbols or y.free_symbols:
        return sympy.Max(x, y, evaluate=False)
    return x if approximate(x - y) >= 0 else y


class ExactFunctions:
    """Closed forms."""

    exact, pi = True, sympy.pi
    exp, log, sqrt, gamma = (
        _each(f, unexpanded.number) for f in (sympy.exp, sympy.log, sympy.sqrt, _gamma)
    )
    maximum = np.frompyfunc(_larger, 2, 1)

    def array(self, values: Array) -> Array:
        return objects(map(sealed, unexpanded.array(values).flat)).reshape(np.shape(values))

    def log_gamma(self, x: Any) -> Any:
        return self.log(self.gamma(x))

    def product(self, left: Array, right: Array) -> Array:
        return np.asarray(left @ right)

    def inverse(self, matrix: Array) -> Array:
        square = sympy.Matrix(matrix)
        if all(entry.is_Rational for entry in square):
            return np.array(square.inv())
        return np.array(square.adjugate(method="laplace") / self.determinant(matrix))

    def determinant(self, matrix: Array) -> sympy.Expr:
        square = sympy.Matrix(matrix)
        return square.det("bareiss" if all(entry.is_Rational for entry in square) else "laplace")

    def may_vanish(self, x: sympy.Expr) -> bool:
        return bool(sympy.expand(x) == 0)


def _log(x: arb) -> arb:
    return arb.neg_inf() if x.is_zero() else x.log()


def _matrix(array: Array) -> arb_mat:
    return arb_mat(*array.shape, array.ravel().tolist())


def _array(matrix: arb_mat) -> Array:
    return objects(matrix.entries()).reshape(matrix.nrows(), matrix.ncols())


class BallFunctions:
    """Certified intervals. Where the precision is too low, the result is a ball of any size."""

    exact = False
    exp, log, sqrt, gamma, log_gamma = (
        _each(f, balls.number) for f in (arb.exp, _log, arb.sqrt, arb.gamma, arb.lgamma)
    )
    maximum = np.frompyfunc(arb.max, 2, 1)

    @property
    def pi(self) -> arb:
        return arb.pi()

    def array(self, values: Array) -> Array:
        return balls.array(values)

    def product(self, left: Array, right: Array) -> Array:
        return _array(_matrix(left) * _matrix(right))

    def inverse(self, matrix: Array) -> Array:
        return _array(_matrix(matrix).inv(nonstop=True))

    def determinant(self, matrix: Array) -> arb:
        return _matrix(matrix).det()

    def may_vanish(self, x: arb) -> bool:
        return not x > 0


exact_functions, ball_functions = ExactFunctions(), BallFunctions()
