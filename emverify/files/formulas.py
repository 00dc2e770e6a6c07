"""Symbolic entries as JSON trees of sums, products, powers and symbols."""

import sympy

from emverify.files.fractions import MAX_DIGITS, read_fraction, write_fraction
from emverify.formal.models import ModelError, TooLargeError
from emverify.formal.models.labels import shorten
from emverify.formal.models.symbols import Parameter, parameter


def write_formula(formula: sympy.Expr) -> object:
    """1 − p is {"add": ["1", {"mul": ["-1", {"symbol": "p"}]}]}."""
    if formula.is_Rational:
        return write_fraction(formula)
    if isinstance(formula, Parameter):
        return {"parameter" if formula.is_nonnegative else "real": formula.name}
    if type(formula) is sympy.Symbol:
        plain = formula == sympy.Symbol(formula.name)
        return {"symbol": formula.name} | ({} if plain else {"is": formula.assumptions0})
    if formula.is_Add or formula.is_Mul or (formula.is_Pow and formula.exp.is_Rational):
        return {type(formula).__name__.lower(): list(map(write_formula, formula.args))}
    raise ModelError(
        f"the entry {shorten(str(formula))} cannot be saved: a file holds symbols, fractions,"
        " sums, products and rational powers"
    )


def read_formula(data: object) -> sympy.Expr:
    """The inverse of `write_formula`."""
    match data:
        case str():
            return sympy.Rational(read_fraction(data))
        case {"parameter": str(name)}:
            return parameter(name)
        case {"real": str(name)}:
            return Parameter(name, real=True)
        case {"symbol": str(name), "is": dict(facts)} if _are_assumptions(facts):
            return sympy.Symbol(name, **facts)
        case {"symbol": str(name), **others} if not others:
            return sympy.Symbol(name)
        case {"add": list(terms)}:
            return sympy.Add(*map(read_formula, terms))
        case {"mul": list(factors)}:
            return _product(list(map(read_formula, factors)))
        case {"pow": [base, str(exponent)]}:
            return _power(read_formula(base), read_formula(exponent))
    raise ModelError(f"{shorten(repr(data))} is not a formula")


def _are_assumptions(facts: dict[str, object]) -> bool:
    return "name" not in facts and "cls" not in facts and set(map(type, facts.values())) <= {bool}


def _product(factors: list[sympy.Expr]) -> sympy.Expr:
    """sympy would multiply 2·(p + q) out, which the saved formula had not."""
    kept = len(factors) == 2 and factors[0].is_Rational and factors[1].is_Add
    return sympy.Mul(*factors, evaluate=not kept)


def _power(base: sympy.Expr, exponent: sympy.Rational) -> sympy.Expr:
    """sympy works out powers of numbers at once, and factors them to take a root."""
    bits = sum(n.p.bit_length() + n.q.bit_length() for n in base.atoms(sympy.Rational))
    inner = max((abs(power.exp) for power in base.atoms(sympy.Pow)), default=1)
    size = (1 + bits) * abs(exponent.p) * max(inner, 1)
    if size > 3 * MAX_DIGITS or (exponent.q > 1 and max(bits, exponent.q) > 3000):
        raise TooLargeError("a power is too large to work out")
    return sympy.Pow(base, exponent)
