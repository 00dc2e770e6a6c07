"""Enclose the least solution μ of a polynomial cycle x = f(x).

Newton's method gives a point, and two inequalities in ball arithmetic prove a box around it.
If f(u) < u, then μ ≤ u. No other solution y lies below u, for f is convex along y − μ > 0, so
f(z) ≥ z where that ray leaves the box, which contradicts f(u) < u. So if 0 ≤ l ≤ u and
f(l) ≥ l, then iterating from l rises to μ, and l ≤ μ.
"""

import math
from typing import Any

from flint import arb, arb_mat, ctx

from emverify.formal.equations import Equations
from emverify.formal.numbers.balls import Balls
from emverify.formal.numbers.system import NoClosedFormError

MAX_UNKNOWNS, MAX_ITERATIONS = 300, 200
Point = dict[Any, Any]


class Enclosures(Balls):
    """Balls that also solve polynomial cycles."""

    def least_root(self, equations: Equations) -> Point:
        box = _box(equations) if len(equations) <= MAX_UNKNOWNS else None
        if box is None:
            raise NoClosedFormError(
                "the grammar has a polynomial cycle (a state that derives two copies of itself and"
                " no word) that cannot be enclosed: it is critical, where its solution is a double"
                f" root, or it diverges, or it has over {MAX_UNKNOWNS} states. Use `numeric`"
            )
        return box


def _box(equations: Equations) -> Point | None:
    try:
        x = _newton(equations)
        doubt = {s: abs(y - x[s]) + x[s] / 2**ctx.prec for s, y in _apply(equations, x).items()}
        margin = _solve(equations, x, {s: 8 * ball.upper() for s, ball in doubt.items()})
    except ZeroDivisionError:
        return None
    low, high = ({s: (x[s] + sign * margin[s]).mid() for s in x} for sign in (-1, 1))
    f_low, f_high = _apply(equations, low), _apply(equations, high)
    proved = all(0 < low[s] <= f_low[s] and low[s] <= high[s] > f_high[s] for s in x)
    return {s: low[s].union(high[s]) for s in x} if proved else None


def _newton(equations: Equations) -> Point:
    """From 0 the iterates rise to μ. The result is only a guess, which `_box` has to prove."""
    x = dict.fromkeys(equations, arb(0))
    for _ in range(MAX_ITERATIONS):
        change = _solve(equations, x, {s: y - x[s] for s, y in _apply(equations, x).items()})
        x = {s: (x[s] + change[s]).mid() for s in x}
        if all(abs(change[s]) * 2 ** (3 * ctx.prec // 4) < x[s] for s in x):
            break
    return x


def _apply(equations: Equations, x: Point) -> Point:
    """f(x)."""
    return {
        s: sum(math.prod((x[u] for u in unknowns), start=c) for c, unknowns in side)
        for s, side in equations.items()
    }


def _solve(equations: Equations, x: Point, right: Point) -> Point:
    """About (I − f′(x))⁻¹ · right."""
    index, n = {s: i for i, s in enumerate(equations)}, len(equations)
    matrix = arb_mat(n, n, [int(i == j) for i in range(n) for j in range(n)])
    for s, side in equations.items():
        for c, unknowns in side:
            for m, u in enumerate(unknowns):
                others = (x[v] for v in unknowns[:m] + unknowns[m + 1 :])
                matrix[index[s], index[u]] -= math.prod(others, start=c)
    solution = matrix.solve(arb_mat(n, 1, [right[s] for s in equations]), algorithm="approx")
    return {s: solution[i, 0].mid() for s, i in index.items()}


enclosures = Enclosures()
