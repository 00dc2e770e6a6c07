"""Symbols for parameters, and a reader of entries such as `1 - p`. Loaded only when needed."""

import ast
import math
import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from emverify.formal.display import latex_text
from emverify.formal.models.errors import ModelError
from emverify.formal.models.labels import shorten
from emverify.formal.models.values import exact

MAX_LENGTH, MAX_POWER = 200_000, 1000
_LAMBDA = "__lambda__"  # a common name for a weight, but a keyword to Python's parser
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class Parameter(sympy.Symbol):  # type: ignore[misc]
    """A symbol such as t(verb|noun), whose labels stay text in LaTeX."""

    def _latex(self, printer: Any) -> str:
        letter, _, inner = self.name[:-1].partition("(")
        return f"{letter}(" + r" \mid ".join(map(latex_text, inner.split("|", 1))) + ")"

    def _eval_subs(self, old: Any, new: Any) -> Any:
        """`subs` finds the symbol by its name, too."""
        return new if type(old) is sympy.Symbol and old.name == self.name else None

    def _pretty(self, printer: Any) -> Any:
        from sympy.printing.pretty.stringpict import prettyForm

        return prettyForm(self.name)


def parameter(name: str) -> Any:
    """The symbol of one parameter, given its name `letter(a|b)`."""
    return Parameter(name, nonnegative=True)


def expression(value: Any, *, signed: bool = False) -> Any:
    """A text or sympy expression, exactly. Unless `signed`, it is not known to be negative."""
    result = parse(value) if isinstance(value, str) else value
    if not isinstance(result, sympy.Expr):
        raise ModelError(f"{shorten(str(value))} is not a number")
    if result.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        raise ModelError("it is NaN or infinite")
    result = result.xreplace({f: _decimal(f) for f in result.atoms(sympy.Float)})
    if (result.is_negative and not signed) or (result.is_number and result.is_real is False):
        raise ModelError(f"{shorten(str(value))} is negative or not real")
    return result


def _decimal(number: Any) -> Any:
    return sympy.Rational(repr(float(number)) if float(number) == number else str(number))


def parse(text: str) -> Any:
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


def _build(node: ast.AST, power: int) -> Any:
    """The expression of a syntax tree, in which nested exponents multiply to at most `power`."""
    match node:
        case ast.Name(id=name):
            return sympy.Symbol("lambda" if name == _LAMBDA else name)
        case ast.Constant(value=int(number) | float(number)) if math.isfinite(number):
            return sympy.Rational(repr(number + 0))
        case ast.BinOp(base, ast.Pow(), ast.Constant(value=int(n))) if 0 < n <= power:
            return _build(base, power // n) ** n
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_build(left, power), _build(right, power))  # type: ignore[operator]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_build(operand, power))  # type: ignore[operator]
    raise ValueError


def constant_sum(row: list[Any]) -> Any:
    """The sum of a row if its symbols cancel, otherwise None."""
    total = sympy.Add(*row)
    if total.free_symbols and sympy.count_ops(total) < 200:
        total = sympy.cancel(total)
    return None if total.free_symbols else sympy.simplify(total)


def replacements(symbols: Iterable[Any], values: Mapping[Any, Any]) -> dict[Any, Any]:
    """The exact value, of either sign, of each symbol that `values` holds, itself or by name."""
    names = {symbol.name for symbol in symbols}
    for key in values:
        if not (isinstance(key, sympy.Symbol) or key in names):
            raise ModelError(f"the model has no symbol {shorten(repr(key))}")
    by_name = {getattr(key, "name", key): value for key, value in values.items()}
    return {
        symbol: _value(symbol, values.get(symbol, by_name[symbol.name]))
        for symbol in symbols
        if symbol.name in by_name
    }


def _value(symbol: Any, value: Any) -> Any:
    try:
        return sympy.sympify(exact(value, signed=True), strict=True)
    except ModelError as error:
        raise ModelError(f"the value of {symbol}: {error}") from None
