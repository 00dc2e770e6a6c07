"""The least solution of x_s = Σ c · Π x_u, where no coefficient c is negative."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from emverify.formal.models.errors import TooLargeError
from emverify.formal.models.grammar import productive
from emverify.formal.models.labels import shorten, show
from emverify.formal.numbers.system import System

Equations = dict[Any, list[tuple[Any, tuple[Any, ...]]]]  # unknown → [(c, its unknown factors)]
MAX_ELIMINATIONS = 3_000_000
_CONSTANT = object()


def components(below: Mapping[Any, Iterable[Any]]) -> list[list[Any]]:
    """The strongly connected components of a graph, each after all that lie below it."""
    from sympy.utilities.iterables import strongly_connected_components

    edges = [(s, u) for s, children in below.items() for u in dict.fromkeys(children)]
    return strongly_connected_components((list(below), edges))  # type: ignore[no-any-return]


def least_solution(system: System, equations: Equations) -> dict[Any, Any]:
    """Unknowns with no finite derivation are 0. The rest are solved component by component."""
    terms = [(s, c, us) for s, side in equations.items() for c, us in side if system.sign(c) != 0]
    live: Equations = {}
    for s, c, unknowns in productive(terms):
        live.setdefault(s, []).append((c, unknowns))
    x = {s: system.zero for s in equations if s not in live}
    for part in components({s: [u for _, us in side for u in us] for s, side in live.items()}):
        x |= _solve(system, {s: substituted(live[s], x) for s in part})
    return x


def substituted(side: Any, known: Mapping[Any, Any]) -> list[tuple[Any, tuple[Any, ...]]]:
    """A right side with the known factors multiplied into the coefficients."""
    return [
        (
            math.prod((known[u] for u in us if u in known), start=c),
            tuple(u for u in us if u not in known),
        )
        for c, us in side
    ]


def _solve(system: System, equations: Equations) -> dict[Any, Any]:
    """One component, in which every unknown is positive."""
    linear = all(len(unknowns) <= 1 for side in equations.values() for _, unknowns in side)
    sums = (sum((c for c, _ in side), system.zero) for side in equations.values())
    ones_solve = all(system.sign(total - system.one) == 0 for total in sums)
    if ones_solve and (linear or _dies_out(system, equations)):
        return dict.fromkeys(equations, system.one)
    return _linear(system, equations) if linear else system.least_root(equations)


def _rows(system: System, equations: Equations) -> dict[Any, dict[Any, Any]]:
    """The constant terms, and the Jacobian at x = 1. For linear equations that is all of them."""
    rows: dict[Any, dict[Any, Any]] = {s: {} for s in equations}
    for s, side in equations.items():
        for c, unknowns in side:
            for u in unknowns or [_CONSTANT]:
                rows[s][u] = rows[s].get(u, system.zero) + c
    return rows


def _eliminate(system: System, rows: dict[Any, dict[Any, Any]]) -> list[int | None]:
    """Gauss: make each row speak of later unknowns only. Gives the signs of the pivots.

    They are all positive if and only if the matrix has a spectral radius below 1. Elimination
    stops at the first that is not.
    """
    signs, work, pending = [], 0, dict(rows)
    for s, row in rows.items():
        del pending[s]
        pivot = system.tidy(system.one - row.pop(s, system.zero))
        signs.append(system.sign(pivot))
        if signs[-1] in (0, -1):
            break
        row.update({u: system.divide(c, pivot) for u, c in row.items()})
        for later in pending.values():
            if (factor := later.pop(s, None)) is not None:
                later.update({u: later.get(u, system.zero) + factor * c for u, c in row.items()})
                work += len(row)
        if work > MAX_ELIMINATIONS:
            raise TooLargeError(f"a cycle of {len(rows):,} states is too large here: use `numeric`")
    return signs


def _linear(system: System, equations: Equations) -> dict[Any, Any]:
    rows = _rows(system, equations)
    if _eliminate(system, rows)[-1] in (0, -1):
        states = shorten(", ".join(map(show, equations)))
        raise ValueError(f"the sum over the hidden trees diverges in the cycle through {states}")
    x = {_CONSTANT: system.one}
    for s, row in reversed(rows.items()):
        x[s] = system.tidy(sum((c * x[u] for u, c in row.items()), system.zero))
    return {s: x[s] for s in equations}


def _dies_out(system: System, equations: Equations) -> bool:
    """Whether 1 is the least solution: the Jacobian there has a spectral radius of at most 1."""
    signs = _eliminate(system, _rows(system, equations))
    return signs[:-1] == [1] * (len(equations) - 1) and signs[-1] in (0, 1)
