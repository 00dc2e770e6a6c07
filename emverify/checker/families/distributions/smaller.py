"""Simpler cases: fewer of everything, and then small whole numbers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from emverify.checker import notation
from emverify.checker.families.distributions.case import (
    PROBABILITIES,
    PointCase,
    diagonal_matrices,
    diagonals,
)
from emverify.checker.families.distributions.emissions import condition, correlations
from emverify.checker.precision import Floats
from emverify.checker.search.smaller import shorter, thinned, trimmed

FEW = 12  # the entries of a table up to which each is made simpler by itself


def smaller(case: PointCase) -> Iterator[PointCase]:
    """The boldest first."""
    yield from (case.with_steps(len(fewer)) for fewer in trimmed((None,) * case.steps))
    yield from map(case.with_text, shorter(case.sequences))
    yield from _fewer_points(case, front=False)
    for kept in shorter(tuple(range(case.dimensions))):
        yield _in_coordinates(case, list(kept))
    for axis, size in enumerate(case.axes):
        yield from filter(None, (_with_only(case, axis, x) for x in shorter(tuple(range(size)))))
    yield from _fewer_points(case, front=True)
    rounded = (new for new in _rounder(case) if _is_valid(new))
    cost = _cost(case) if case.points.size + len(case.flat(case.parts)) < 400 else None
    yield from (new for new in rounded if _cost(new) < cost) if cost else ()


def _fewer_points(case: PointCase, *, front: bool) -> Iterator[PointCase]:
    for at, sequence in enumerate(case.sequences[:4]):
        for kept in (thinned if front else trimmed)(tuple(range(len(sequence)))):
            text = list(case.sequences)
            text[at] = sequence[list(kept)]
            yield case.with_text(text)


def _in_coordinates(case: PointCase, kept: list[int]) -> PointCase:
    parts = {**case.parts, case.location: case.parts[case.location][..., kept]}
    if "covs" in parts:
        parts["covs"] = parts["covs"][..., kept, :][..., kept]
    return replace(case, parts=parts, sequences=tuple(x[:, kept] for x in case.sequences))


def _with_only(case: PointCase, axis: int, kept: tuple[int, ...]) -> PointCase | None:
    """Only these states or components, unless that leaves a row with nothing."""
    names = [name for name in case.parts if not (axis and name in ("start", "trans"))]
    parts = {name: case.parts[name].take(kept, axis) for name in names}
    if "trans" in parts:
        parts["trans"] = parts["trans"].take(kept, 1)
    new = case.with_parts(**parts)
    return new if _is_valid(new) else None


def _rounder(case: PointCase) -> Iterator[PointCase]:
    points, origin = case.points, np.zeros(case.dimensions)
    if case.location == "means":
        means, covs = case.parts["means"], case.parts["covs"]
        origin = _digits(np.median(points, axis=0), 1) * (abs(points).min(axis=0) > 50)
        unit = 10 ** np.round(np.log10(diagonals(covs).reshape(-1, case.dimensions)[0]) / 2)
        for shift in (points[0].round(), origin, origin - _digits(origin / 10, 1)):
            yield case.with_parts(means=means - shift).with_points(points - shift)
        for units in (unit, 10 ** np.trunc(np.log10(unit) / 2)):
            new = case.with_parts(
                means=_digits(means / units, 9), covs=_digits(covs / np.outer(units, units), 9)
            )
            yield new.with_points(_digits(points / units, 9))
    for name, table in case.parts.items():
        yield from (case.with_parts(**{name: x}) for x in _rounder_tables(name, table, origin))
    yield from map(case.with_points, _rounder_numbers(points, origin))


def _rounder_tables(name: str, table: Floats, origin: Floats) -> Iterator[Floats]:
    if name in PROBABILITIES:
        share = table / table.max(axis=-1, keepdims=True)
        yield np.ones_like(table)
        for weights in (1.0, 1.0 + (share == 1), np.maximum(np.round(3 * share), 1)):
            yield np.where(share > 1e-3, weights, _digits(share, 1))
    elif name == "covs":
        variances = diagonals(table)
        for simple in (0 * variances + 1, 0 * variances + 2, 0 * variances + 4):
            yield diagonal_matrices(simple)
        yield diagonal_matrices(10 ** np.floor(np.log10(variances)))
        yield from (diagonal_matrices(variances), table.round(), _digits(table, 1))
    elif name == "probs":
        yield from (0 * table + 0.5, np.where(table % 1 > 1e-3, np.round(4 * table) / 4, table))
        for at in np.ndindex(table.shape) if table.size <= FEW else ():
            yield from (_with(table, at, p) for p in (0.5, 0.25, 0.75))
    else:
        yield from _rounder_numbers(table, origin)


def _rounder_numbers(table: Floats, origin: Floats) -> Iterator[Floats]:
    away = table - origin
    yield from (origin + x for x in (0 * away, away.round(), _digits(away, 1), np.trunc(away / 2)))
    for at in np.ndindex(table.shape) if table.size <= FEW else ():
        x = away[at]
        options = 0, 1, x.round(), abs(x), np.trunc(x / 2), _digits(x, 1), x - np.sign(x)
        yield from (origin + _with(away, at, value) for value in dict.fromkeys(np.array(options)))


def _with(table: Floats, at: tuple[int, ...], value: float) -> Floats:
    table = table.copy()
    table[at] = value
    return table


def _digits(values: Floats, count: int) -> Floats:
    """Rounded to so many significant digits."""
    return np.asarray(np.vectorize(lambda x: float(f"{x:.{count}g}") + 0.0, [float])(values))


def _cost(case: PointCase) -> tuple[int, float]:
    """The length of the numbers as they are written, and then how far they are from 1."""
    values = np.append(case.flat(case.parts), case.points)
    written = (
        min(len(notation.number(x)), len(np.format_float_scientific(x, trim="-")))
        for x in values.tolist()
    )
    sizes = np.where(values == 0, -1, abs(np.log(abs(values))))
    return sum(written), round(float(sizes.sum()), 9)


def _is_valid(case: PointCase) -> bool:
    parts = case.parts
    if not all(np.isfinite(table).all() for table in parts.values()):
        return False
    if case.location == "means":
        return bool((condition(correlations(parts["covs"])) < 1e5).all())
    return bool(parts[case.location].min() >= 0 and case.points.min() >= 0)
