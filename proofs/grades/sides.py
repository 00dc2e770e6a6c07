"""The two sides of an equation, taken apart into pairs of exact values."""

import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

import numpy as np
import sympy

from emverify.formal.models import Model, Trellis
from emverify.formal.models.labels import shorten
from emverify.proofs.kernel.terms import ProofError
from emverify.proofs.ratios import Ratio

Exact: TypeAlias = Ratio | sympy.Expr
_INEXACT = sympy.Float, sympy.nan, sympy.zoo, sympy.oo, -sympy.oo
_ARRAYS = np.ndarray, sympy.MatrixBase, sympy.NDimArray


def pairs(label: str, left: object, right: object) -> Iterator[tuple[str, Exact, Exact]]:
    """Each pair of entries, with its label. An entry that one mapping lacks is 0 there."""
    if isinstance(left, Model) and isinstance(right, Model) and _kind(left) != _kind(right):
        raise ProofError(f"“{label}” is false: the models differ in more than their parameters")
    left, right = _plain(left, right), _plain(right, left)
    if isinstance(left, dict) and isinstance(right, dict):
        for key in left | right:
            a = left[key] if key in left else _zero(right[key])
            b = right[key] if key in right else _zero(left[key])
            yield from pairs(f"{label} at {key}", a, b)
    elif isinstance(left, list) and isinstance(right, list):
        if len(left) != len(right):
            raise ProofError(f"“{label}” is false: the lengths are {len(left)} and {len(right)}")
        for k, (a, b) in enumerate(zip(left, right, strict=True)):
            yield from pairs(f"{label} at {k}", a, b)
    else:
        yield label, exact(left), exact(right)


def _kind(model: Model) -> object:
    return type(model), model._structure()


def _plain(side: object, other: object) -> object:
    """A table as a dict or a list. A trellis is laid out as the other side is."""
    if isinstance(side, Model):
        return dict(side.q.items())
    if isinstance(side, Trellis):
        if isinstance(other, Mapping):
            return {(i, q): value for i, row in enumerate(side) for q, value in row.items()}
        rows = other if isinstance(other, Trellis | list | tuple) else ()
        by_state = any(isinstance(row, Mapping) for row in rows)
        return list(side) if by_state else side.array.tolist()
    if isinstance(side, Mapping):
        return dict(side.items())
    if isinstance(side, _ARRAYS):
        return side.tolist()
    return list(side) if isinstance(side, tuple) else side


def _zero(like: object) -> object:
    return {} if isinstance(like, Mapping) else 0


def exact(value: object) -> Exact:
    """A value as a `Ratio` or a sympy expression. Text is never evaluated."""
    if isinstance(value, Ratio):
        return value
    if isinstance(value, numbers.Rational):
        return sympy.Rational(int(value.numerator), int(value.denominator))
    if not isinstance(value, sympy.Expr):
        wanted = "an exact number or a sympy expression, nor a table like the other side"
        raise ValueError(f"{shorten(repr(value))} is not {wanted}")
    check_exact(part for part in sympy.Mul.make_args(value) if part.is_Atom)
    return value


def check_exact(parts: Iterable[sympy.Expr]) -> None:
    if inexact := [part for part in parts if not part.is_Symbol and part.has(*_INEXACT)]:
        raise ValueError(f"{shorten(str(inexact[0]))} is not exact and finite: use fractions")
