"""Polynomial cycles that come down to one unknown. A polynomial is a list of coefficients."""

from collections.abc import Callable
from functools import reduce
from itertools import zip_longest
from typing import Any

from emverify.formal.models.labels import shorten, show
from emverify.formal.numbers.system import NoClosedFormError, System

MAX_UNKNOWNS, MAX_DEGREE = 60, 24


def least_root(
    system: System, equations: dict[Any, Any], root: Callable[[list[Any]], Any]
) -> dict[Any, Any]:
    """Substitute until one unknown is left. `root` gives a polynomial's least root, or None."""
    for last in equations if len(equations) <= MAX_UNKNOWNS else ():
        if sides := _in_terms_of(system, equations, last):
            side = _sum(system, [_side(system, equations[last], sides), [system.zero, -system.one]])
            if (x := root(list(map(system.tidy, side)))) is None:
                break
            return {
                s: system.tidy(reduce(lambda y, c: y * x + c, sides[s][::-1])) for s in equations
            }
    raise NoClosedFormError(
        f"the polynomial cycle through {shorten(', '.join(map(show, equations)))} has no exact"
        f" solution here: that needs a single unknown and a degree of at most {MAX_DEGREE}, or"
        " with symbols of 2. `numeric` solves it by Newton's method"
    )


def _in_terms_of(system: System, equations: dict[Any, Any], last: Any) -> dict[Any, Any] | None:
    """Each unknown as a polynomial in `last`; None if some cycle does not pass through it."""
    sides = {last: [system.zero, system.one]}
    while ready := [
        s
        for s, terms in equations.items()
        if s not in sides and all(u in sides for _, unknowns in terms for u in unknowns)
    ]:
        sides |= {s: _side(system, equations[s], sides) for s in ready}
        if max(map(len, sides.values())) > MAX_DEGREE + 1:
            return None
    return sides if len(sides) == len(equations) else None


def _side(system: System, terms: Any, sides: dict[Any, Any]) -> list[Any]:
    """Σ c · Π x_u, with a polynomial for each x_u."""

    def times(left: list[Any], right: list[Any]) -> list[Any]:
        return _sum(
            system, [[system.zero] * i + [a * b for b in right] for i, a in enumerate(left)]
        )

    return _sum(system, [reduce(times, map(sides.__getitem__, us), [c]) for c, us in terms])


def _sum(system: System, polynomials: list[list[Any]]) -> list[Any]:
    return [sum(cs, system.zero) for cs in zip_longest(*polynomials, fillvalue=system.zero)]
