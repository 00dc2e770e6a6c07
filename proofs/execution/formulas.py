"""A closed form as text, for a report."""

from collections.abc import Iterable

from flint import fmpq

from emverify.proofs.execution.algebra.factors import Exponent, Monomial
from emverify.proofs.execution.algebra.forms import ClosedForms
from emverify.proofs.execution.algebra.nodes import Node

LONGEST = 240


class _TooLong(Exception):
    pass


def formula(forms: ClosedForms, node: Node) -> str | None:
    """None if it is not short."""
    try:
        terms = forms.sum(node)
        return _sum(forms, (terms if len(terms) < 5 else forms.product(node)).items())
    except _TooLong:
        return None


def _sum(forms: ClosedForms, terms: Iterable[tuple[Monomial, fmpq]]) -> str:
    text = ""
    for m, c in terms:
        text += (" − " if c < 0 else " + ") + _product(forms, m, abs(c))
        if len(text) > LONGEST:
            raise _TooLong
    return text.removeprefix(" + ").replace(" − ", "−", text.startswith(" − ")) or "0"


def _product(forms: ClosedForms, m: Monomial, c: fmpq) -> str:
    above = [_power(forms, f, e) for f, e in m if e > 0]
    below = [_power(forms, f, -e) for f, e in m if e < 0]
    text = "·".join(above if above and c == 1 else [_number(c), *above])
    return " / ".join([text, *below])


def _number(c: fmpq) -> str:
    return str(c) if len(str(c)) < 8 else f"{float(c):.15g}"


def _power(forms: ClosedForms, f: int, e: Exponent) -> str:
    base = _factor(forms, f)
    return base if e == 1 else f"{base}^{e}" if e.denominator == 1 else f"{base}^({e})"


def _factor(forms: ClosedForms, f: int) -> str:
    factor = forms.factors[f]
    if f in forms.arguments:
        inner = _factor(forms, forms.arguments[f])
        return f"ln{inner}" if inner.startswith("(") else f"ln({inner})"
    if f in forms.exponents:
        return f"exp({_sum(forms, forms.exponents[f].items())})"
    if factor.equals:
        c, m = factor.equals
        return f"({_sum(forms, [(m, c)])})" if m else _number(c)
    if factor.name is None:
        return f"({_sum(forms, forms.factors.terms(f))})"
    if isinstance(factor.name, Node) and factor.name.op != "maximum":
        return str(factor.name.value or "π")
    raise _TooLong
