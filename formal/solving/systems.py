"""All real solutions of polynomial equations inside an open polytope.

Each equation is factored, and each choice of one factor from each is a case. Resultants project
a case onto each axis. That leaves a finite grid of candidates, each of which is then refuted or
proved. A part that does not project to finitely many values goes to z3, which finds its points.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import z3
from flint import fmpz_mpoly, fmpz_mpoly_ctx, fmpz_mpoly_vec, fmpz_poly

from emverify.formal.solving import boxes
from emverify.formal.solving.resultants import resultant, unknowns
from emverify.formal.solving.roots import RealRoot, real_roots
from emverify.formal.solving.search import Point, PointSearch, as_root

Polynomials = Sequence[fmpz_mpoly]
_BASIS_LIMITS = (40, 2000, 2000)  # polynomials, terms of one, bits of a coefficient


class Solution(NamedTuple):
    """An isolated point, or a point of a continuum together with the continuum's equations."""

    point: Point
    continuum: Polynomials | None = None


class Polytope:
    """The points at which each of the linear `walls` is positive."""

    def __init__(self, ring: fmpz_mpoly_ctx, walls: Polynomials) -> None:
        self.ring, self.walls = ring, walls
        self.search = PointSearch(ring, walls)
        self.in_unit_interval = [
            self.search.find(z3.Or(x <= 0, x >= 1)) is None for x in self.search.unknowns
        ]

    def solve(self, equations: Polynomials, known: Iterable[Polynomials] = ()) -> list[Solution]:
        """Every common zero, but for those on the continua whose equations are `known`."""
        known = list(known)
        if any(all(p.is_zero() for p in continuum) for continuum in known):
            return []
        if not self.ring.nvars():
            return [Solution(())] if all(p.coeffs()[0] > 0 for p in self.walls) else []
        points: list[Point] = []
        continua: list[Solution] = []
        for case in self._cases(equations):
            axes, unprojected = self._axes(case)
            for extra in sorted(unprojected, key=len):
                for found in self._explore([*case, *extra], known):
                    if found.continuum is None:
                        points.append(found.point)
                    else:
                        continua.append(found)
                        known.append(found.continuum)
            points += self._grid(case, axes, unprojected)
        distinct = {tuple(x.named() for x in point): point for point in points}.values()
        isolated = (x for x in distinct if not any(_solves(system, x) for system in known))
        return continua + list(map(Solution, isolated))

    def _cases(self, equations: Polynomials) -> list[Polynomials]:
        """Systems of irreducible polynomials that together have the same zeros."""
        walls = [wall.factor()[1][0][0] for wall in self.walls if not wall.is_constant()]
        factors = [
            {str(f): f for f, _ in p.factor()[1] if f not in walls}
            for p in equations
            if not p.is_zero()
        ]
        by_name = {name: f for choices in factors for name, f in choices.items()}
        cases = {frozenset(names) for names in product(*factors)}
        least = sorted(sorted(case) for case in cases if not any(other < case for other in cases))
        return [[by_name[name] for name in case] for case in sorted(least, key=len)]

    def _axes(self, case: Polynomials) -> tuple[list[list[RealRoot]], list[Polynomials]]:
        """The values that each unknown can take, away from the zeros of some further systems."""
        axes, unprojected = [], []
        for x, unit in enumerate(self.in_unit_interval):
            others = [y for y in range(self.ring.nvars()) if y != x]
            roots: list[RealRoot] = []
            for last, extra in self._project(case, others):
                if not last:
                    unprojected.append(extra)
                elif len(last) == 1:  # two irreducible polynomials have no common root
                    roots += real_roots(_univariate(last[0], x), unit=unit)
            axes.append(list(dict.fromkeys(roots)))
        return axes, unprojected

    def _project(
        self, case: Polynomials, others: list[int]
    ) -> Iterator[tuple[Polynomials, Polynomials]]:
        """Eliminate `others`. For each case on the way: what is left, and all the steps to it."""
        if not others:
            yield case, []
            return
        y = min(others, key=lambda y: min((p.degrees()[y] for p in case), default=0))
        with_y = sorted((p for p in case if y in unknowns(p)), key=lambda p: p.degrees()[y])
        without = [p for p in case if y not in unknowns(p)]
        without += [resultant(with_y[0], p, y) for p in with_y[1:]]
        for smaller in self._cases(without):
            for last, extra in self._project(smaller, [x for x in others if x != y]):
                yield last, [*smaller, *extra]

    def _grid(
        self, case: Polynomials, axes: list[list[RealRoot]], unprojected: list[Polynomials]
    ) -> Iterator[Point]:
        """The solutions among the combinations of the axes' values."""
        alone = {x for axis in axes for x in axis if boxes.is_alone(x, axis)}
        for point in product(*axes):
            if not _may_solve(case, point) or any(boxes.sign(w, point) <= 0 for w in self.walls):
                continue
            on_grid = alone.issuperset(point) and not any(_may_solve(s, point) for s in unprojected)
            proved = len(point) == 1 or (on_grid and boxes.has_simple_solution(case, point))
            if proved or _solves(case, point):
                yield point

    def _explore(self, system: Polynomials, known: list[Polynomials]) -> Iterator[Solution]:
        """The system's isolated points, one by one, unless a continuum turns up."""
        search, system = self.search, self._simplified(system)
        conditions = [search.vanish(system), *(z3.Not(search.vanish(other)) for other in known)]
        while (found := search.find(*conditions)) is not None:
            conditions.append(search.apart(found))
            point = tuple(map(as_root, found))
            if search.find(*conditions, search.near(found)) is not None:
                yield Solution(point, system)
                return
            yield Solution(point)

    def _simplified(self, system: Polynomials) -> Polynomials:
        """A reduced Gröbner basis, which has the same zeros, if it is quickly found."""
        if len(system) < 2:
            return system
        given = fmpz_mpoly_vec(sorted(system, key=len), self.ring)
        basis, complete = given.autoreduction().buchberger_naive(_BASIS_LIMITS)
        return list(basis.autoreduction()) if complete else system


def _may_solve(system: Polynomials, point: Point) -> bool:
    return all(boxes.enclose(p, point).contains(0) for p in system)


def _solves(system: Polynomials, point: Point) -> bool:
    return _may_solve(system, point) and all(boxes.sign(p, point) == 0 for p in system)


def _univariate(p: fmpz_mpoly, x: int) -> fmpz_poly:
    found = fmpz_poly()
    for powers, c in p.terms():
        found[int(powers[x])] = c
    return found
