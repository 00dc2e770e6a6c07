"""Entries such as `1 - p`: read without evaluating text, and kept to a workable size."""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from fractions import Fraction

import sympy

from emverify.formal.models.errors import ModelError, TooLargeError
from emverify.formal.models.labels import shorten

MAX_LENGTH, MAX_POWER = 200_000, 1000
MAX_EXPANDED = 200_000  # terms of a power that is multiplied out
_QUICK_TO_CANCEL = 1000  # terms
_COUNTLESS = 1e9
_LAMBDA = "__lambda__"  # a common name for a weight, but a keyword to Python's parser
_OPERATORS: dict[type, Callable[..., sympy.Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def expression(value: object, *, signed: bool = False) -> sympy.Expr:
    """A text or sympy expression, exactly. Unless `signed`, it is not known to be negative."""
    result = parse(value) if isinstance(value, str) else value
    if not isinstance(result, sympy.Expr):
        raise ModelError(f"{shorten(str(value))} is not a number")
    if result.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        raise ModelError("it is NaN or infinite")
    result = result.xreplace({f: _decimal(f) for f in result.atoms(sympy.Float)})
    for power in result.atoms(sympy.Pow):
        if power.base.is_Add and _exponent(power) > 1 and _distinct_terms(power) > MAX_EXPANDED:
            raise TooLargeError(
                f"multiplied out, {shorten(str(power))} has over {MAX_EXPANDED:,} terms:"
                " use a lower power, or one symbol for the sum"
            )
    if (result.is_negative and not signed) or (result.is_number and result.is_real is False):
        raise ModelError(f"{shorten(str(value))} is negative or not real")
    return result


def _decimal(number: sympy.Float) -> sympy.Rational:
    return sympy.Rational(repr(float(number)) if float(number) == number else str(number))


def parse(text: str) -> sympy.Expr:
    """Read names, numbers, + − * /, brackets and whole powers. Anything else is an error."""
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError
        source = re.sub(r"\blambda\b", _LAMBDA, text.strip().replace("−", "-").replace("^", "**"))
        return _build(ast.parse(source, mode="eval").body, MAX_POWER)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ModelError(
            f"cannot read {shorten(repr(text))}: write a number such as 0.25 or 1/4, or a formula"
            f" of names, + - * / and whole powers up to {MAX_POWER}"
        ) from None


def _build(node: ast.AST, power: int) -> sympy.Expr:
    """The expression of a syntax tree, in which nested exponents multiply to at most `power`."""
    match node:
        case ast.Name(id=name):
            return sympy.Symbol("lambda" if name == _LAMBDA else name)
        case ast.Constant(value=int(number) | float(number)) if math.isfinite(number):
            return sympy.Rational(repr(number + 0))
        case ast.BinOp(base, ast.Pow(), ast.Constant(value=int(n))) if 0 < n <= power:
            return _build(base, power // n) ** n
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_build(left, power), _build(right, power))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_build(operand, power))
    raise ValueError


def constant_sum(row: Sequence[Fraction | sympy.Expr]) -> sympy.Expr | None:
    """The sum of a row, if its symbols cancel and that is quick to see. Otherwise None."""
    total = sympy.Add(*row)
    small = total.free_symbols and sympy.count_ops(total) < 200
    if small and max(map(_terms, total.as_numer_denom())) <= _QUICK_TO_CANCEL:
        total = sympy.cancel(total)
    return None if total.free_symbols else sympy.simplify(total)


def _terms(formula: sympy.Expr) -> float:
    """The number of terms that multiplying out makes, before equal ones are collected."""
    if formula.is_Pow:
        return _monomials(_terms(formula.base) - 1, _exponent(formula))
    terms = map(_terms, formula.args)
    return min(sum(terms) if formula.is_Add else math.prod(terms), _COUNTLESS)


def _distinct_terms(formula: sympy.Expr) -> float:
    return min(_terms(formula), _monomials(len(formula.free_symbols), _degree(formula)))


def _degree(formula: sympy.Expr) -> int:
    if formula.is_Symbol:
        return 1
    if formula.is_Pow:
        return _degree(formula.base) * _exponent(formula)
    degrees = map(_degree, formula.args)
    return max(degrees) if formula.is_Add else sum(degrees)


def _exponent(power: sympy.Pow) -> int:
    return int(sympy.ceiling(abs(power.exp))) if power.exp.is_Rational else 1


def _monomials(variables: float, degree: int) -> float:
    """How many monomials have at most this degree: a binomial coefficient."""
    log = math.lgamma(variables + degree + 1) - math.lgamma(variables + 1) - math.lgamma(degree + 1)
    return math.exp(min(log, math.log(_COUNTLESS)))
