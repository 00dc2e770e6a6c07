"""The fixed points of the EM map, and whether each attracts."""

from dataclasses import dataclass, replace

import sympy

from emverify.formal import display
from emverify.formal.analysis.counts import LocalCounts, counts_at, rises_nearby
from emverify.formal.analysis.faces import Stationary, stationary_points, walls_of
from emverify.formal.analysis.local import (
    NoDerivativeError,
    implicit_jacobian,
    multipliers,
    spectral_radius,
    stacked,
)
from emverify.formal.analysis.space import BySymbol, ParameterSpace, ordered, symbols_of, tidy
from emverify.formal.analysis.terms import QBlock, blocks_of
from emverify.formal.models import Model, ModelError, TooLargeError
from emverify.formal.models.arguments import (
    Fixed,
    Observations,
)
from emverify.formal.numbers.expressions import logarithm, unexpanded
from emverify.formal.numbers.forms import is_rational_function
from emverify.formal.numbers.system import NoClosedFormError

NOISE = 1e-12  # a rate in decimals that is this close to 1 may be 1


@dataclass(frozen=True)
class FixedPoint:
    """A point `at` that the EM map leaves where it is.

    One that is not `isolated` stands for a continuum: each model that meets the `equations` is a
    fixed point. `rate` is None where the map has no derivative. `attracts` says whether EM comes
    back from all models nearby; it is None where neither the rate nor the likelihood decides.
    """

    at: BySymbol
    likelihood: sympy.Expr
    log_likelihood: sympy.Expr
    rate: sympy.Expr | None
    attracts: bool | None
    on_boundary: bool
    isolated: bool
    equations: tuple[sympy.Eq, ...]


class FixedPoints(display.Displayed, list[FixedPoint]):
    """A list, with the likeliest point first, that shows as a table of decimals."""

    def grids(self) -> list[display.Grid]:
        if not self:
            return [[["no fixed point has a positive likelihood"]]]
        head = [*map(display.cell, self[0].at), "log-likelihood", "rate", "attracts"]
        lines = list(map(_line, self))
        if not all(point.isolated for point in self):
            head.append("one of all points with")
            for line, point in zip(lines, self, strict=True):
                equations = ", ".join(f"{display.cell(e.lhs)} = 0" for e in point.equations)
                line.append("" if point.isolated else equations or "any values")
        return [display.listing(head, lines, len(lines))]


def _line(point: FixedPoint) -> list[str]:
    numbers = [*point.at.values(), point.log_likelihood, point.rate]
    verdict = {True: "yes", False: "no", None: "undecided"}[point.attracts]
    return [*("" if x is None else display.cell(float(x)) for x in numbers), verdict]


def fixed_points(model: Model, corpus: Observations, fixed: Fixed = ()) -> FixedPoints:
    """Every fixed point of `em_map` that is a model, and gives the corpus a positive likelihood.

    The values are exact. Points on the boundary, where an entry is 0, are among them.
    """
    space = ParameterSpace(model, corpus, fixed)
    unknown = space.held.union(*map(symbols_of, space.corpus.weights))
    if unknown:
        names = ", ".join(map(str, ordered(unknown)))
        raise ModelError(f"the fixed points depend on {names}, which EM does not move: give values")
    if not all(map(is_rational_function, [*space.entries, *space.corpus.weights])):
        raise NoClosedFormError(
            "the fixed points solve equations with exp or with irrational numbers, which cannot be"
            " isolated exactly. Find one with `numeric.train`, and ask `convergence_rate` there"
        )
    blocks = blocks_of(space)
    try:
        walls = list(map(walls_of, blocks))
        stationary = list(stationary_points(space, blocks, walls))
    except TooLargeError as error:
        raise TooLargeError(
            f"the fixed points are too hard to isolate exactly: {error}. Use fewer symbols or less"
            " data, or find one with `numeric.train`, and ask `convergence_rate` there"
        ) from None
    found = []
    for point in stationary:
        local = counts_at(space, point.at, space.corpus)
        pairs = zip(blocks, walls, strict=True)
        if all(_stays(block, own, point, local) for block, own in pairs):
            found.append(_described(space, blocks, point, local))
    if len(space.free) == 1:
        found = _by_neighbours(found, space.free[0])
    return FixedPoints(sorted(found, key=_rank))


def _stays(block: QBlock, walls: list[sympy.Expr], point: Stationary, local: LocalCounts) -> bool:
    """Whether Q presses against each wall that the point is on. In one row it always does."""
    touched = [
        (term, wall)
        for term, wall in zip(block.terms, walls, strict=True)
        if tidy(wall.xreplace(point.at)) == 0
    ]
    if len(walls) <= len(block.symbols) + 1 or not touched:
        return True
    if point.continuum is not None:
        raise NoClosedFormError(
            f"the likelihood is stationary all along {touched[0][1]} = 0, and ties between unlike"
            " rows decide which of those points EM stays at. That case is not solved here"
        )
    pressures = zip(multipliers(block, local, local.at), touched, strict=True)
    return all(u * (wall / term.factor).cancel() >= 0 for u, (term, wall) in pressures)


def _described(
    space: ParameterSpace, blocks: list[QBlock], point: Stationary, local: LocalCounts
) -> FixedPoint:
    try:
        jacobian = stacked(space, blocks, lambda b: implicit_jacobian(b, local, local.at))
        rate = spectral_radius(jacobian, local)
    except NoDerivativeError:
        rate = None
    isolated = point.continuum is None
    decided = rate is not None and abs(rate - 1) > (NOISE if rate.is_Float else 0)
    attracts = bool(rate < 1) if decided else None
    if not isolated or (not decided and rises_nearby(space, point.at)):
        attracts = False  # EM climbs, so it never comes back from a likelier model
    weights = unexpanded.array(space.corpus.weights)
    pairs = list(zip(map(tidy, point.likelihoods), weights, strict=True))
    factors = (term.factor for block in blocks for term in block.terms)
    return FixedPoint(
        at=space.completed(point.at),
        likelihood=sympy.Mul(
            *(sympy.Pow(p, c, evaluate=p.is_Rational or c == 1) for p, c in pairs)
        ),
        log_likelihood=sympy.Add(*(c * logarithm(p) for p, c in pairs)),
        rate=rate,
        attracts=attracts,
        on_boundary=any(tidy(f.xreplace(point.at)) == 0 for f in factors),
        isolated=isolated,
        equations=tuple(sympy.Eq(side, 0) for side in point.continuum or ()),
    )


def _by_neighbours(points: list[FixedPoint], s: sympy.Symbol) -> list[FixedPoint]:
    """Decide the rates of 1 on a line. EM climbs, and between two fixed points the likelihood is
    monotone, so a point attracts if it is above its neighbours."""
    points = sorted(points, key=lambda point: point.at[s].evalf(30))
    heights = [-sympy.oo, *(point.log_likelihood.evalf(40) for point in points), -sympy.oo]
    return [
        replace(point, attracts=bool(heights[k] < heights[k + 1] > heights[k + 2]))
        if point.attracts is None
        else point
        for k, point in enumerate(points)
    ]


def _rank(point: FixedPoint) -> list[float]:
    return [round(-float(point.log_likelihood), 12), *map(float, point.at.values())]
