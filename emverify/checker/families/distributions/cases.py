"""Ways to make a model with distributions, and its data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from emverify.checker.families.distributions.case import (
    PROBABILITIES,
    PointCase,
    diagonal_matrices,
    diagonals,
)
from emverify.checker.precision import Floats
from emverify.checker.search.dice import Dice


@dataclass(frozen=True)
class Recipe:
    """The `parts` of a family's models, and how much a case has of everything. 0 is a few.

    A mixture of distributions has `components`, and an HMM of them `states`; `hidden` sets
    whichever comes first.
    """

    parts: Sequence[str]
    form: str = "full"
    hidden: int = 0
    components: int = 0
    dimensions: int = 0
    lengths: Sequence[int] = ()


def drawn(dice: Dice, recipe: Recipe, decimals: int | None = None) -> PointCase:
    """Overlapping distributions near 0, and enough points from each that none collapses."""

    def size(name: str, given: int, most: int) -> int:
        return (
            dice.size(name, given) if given else dice.size(name, 1 + (name != "dimensions"), most)
        )

    parts, is_hmm = recipe.parts, "start" in recipe.parts
    axes = [size("states" if is_hmm else "components", recipe.hidden, 3)]
    if is_hmm and "weights" in parts:
        axes.append(size("components", recipe.components, 5 - min(axes[0], 3)))
    d = size("dimensions", recipe.dimensions, 4 - len(axes))
    tables = {name: np.ones(_shape(name, axes, d)) for name in parts}
    case = renewed(dice, PointCase(tables, (), recipe.form), round_numbers=dice.chance(0.5))
    needed = math.prod(axes) * 2 + d + dice.between(0, 3)
    lengths = recipe.lengths or (_cut(dice, needed) if is_hmm else [needed + dice.between(0, 4)])
    return sampled(dice, case, [dice.size("length", n) for n in lengths], decimals)


def _shape(name: str, axes: list[int], d: int) -> tuple[int, ...]:
    shapes = {"start": axes[:1], "trans": axes[:1] * 2, "weights": axes, "covs": [*axes, d, d]}
    return tuple(shapes.get(name, [*axes, d]))


def _cut(dice: Dice, total: int) -> list[int]:
    count = dice.size("sequences", 1, 3)
    each = max(total // count, 3)
    return [each + dice.between(0, 2) * (count > 1) for _ in range(count)]


def renewed(dice: Dice, case: PointCase, *, round_numbers: bool = False) -> PointCase:
    """The same sizes, under other parameters."""

    def numbers(shape: tuple[int, ...], low: int, high: int) -> Floats:
        values = dice.rng.uniform(low, high, shape)
        return values.round(0 if round_numbers else 3) + 0.0

    def covariances(shape: tuple[int, ...]) -> Floats:
        links, d = np.triu(numbers(shape, -1, 1), 1) / 2, shape[-1]
        links = (links + links.swapaxes(-1, -2)) / 2 ** int(math.log2(max(d - 1, 1)) / 2)
        return np.asarray(links + diagonal_matrices(numbers(shape[:-1], 2, 5)))

    makers: dict[str, Callable[[tuple[int, ...]], Floats]] = {
        "means": lambda shape: numbers(shape, -2, 3),
        "covs": covariances,
        "rates": lambda shape: numbers(shape, 1, 8),
        "probs": lambda shape: numbers(shape, 1, 7) / 8,
        **dict.fromkeys(PROBABILITIES, lambda shape: numbers(shape, 2, 9)),
    }
    return case.with_parts(**{name: makers[name](x.shape) for name, x in case.parts.items()})


def sampled(
    dice: Dice, case: PointCase, lengths: Sequence[int], decimals: int | None = None
) -> PointCase:
    """With new data, to which the distributions contribute in turns."""
    centres = case.parts[case.location].reshape(-1, case.dimensions)
    sources = dice.rng.permutation(np.arange(sum(lengths)) % len(centres))
    if case.location == "means":
        deviations = np.sqrt(diagonals(case.parts["covs"])).reshape(centres.shape)
        points = dice.rng.normal(centres[sources], deviations[sources])
        points = points.round(dice.pick((0, 2)) if decimals is None else decimals) + 0.0
    elif case.location == "rates":
        points = dice.rng.poisson(centres[sources]).astype(float)
    else:
        points = dice.rng.binomial(1, centres[sources]).astype(float)
    return case.with_text(np.split(points, np.cumsum(lengths)[:-1]))


def resampled(dice: Dice, case: PointCase, **parts: Floats) -> PointCase:
    return sampled(dice, case.with_parts(**parts), list(map(len, case.sequences)))


def many(dice: Dice, recipe: Recipe, count: int) -> PointCase:
    """So many points, few of them different. The last ones are unlike the rest, and so matter."""
    case = drawn(dice, replace(recipe, hidden=2, components=2, lengths=[count]), decimals=0)
    if case.is_hmm:
        case = case.with_parts(trans=case.parts["trans"] + dice.pick((0, 4)) * np.eye(case.axes[0]))
    points, late = case.points.copy(), -max(count // 40, 1)
    points[late:] = points.max(axis=0) + (case.location != "probs")
    return case.with_points(points)


def wide(dice: Dice, recipe: Recipe, dimensions: int) -> PointCase:
    """Independent coordinates, in which the distributions differ so little that all count."""
    case = drawn(dice, replace(recipe, hidden=2, components=2, dimensions=dimensions, lengths=[6]))
    old, first = case.parts[case.location], (0,) * len(case.axes)
    parts = {case.location: old[first] + (old - old[first]) / 2 ** round(math.log2(dimensions) / 2)}
    if case.location == "means":
        variances = diagonals(case.parts["covs"])
        parts["covs"] = diagonal_matrices(0 * variances + variances[first] * 4)
    return resampled(dice, case, **parts)


def faint(dice: Dice, case: PointCase, share: float, name: str) -> PointCase:
    """Every way into one state or component, or just one part's way, is tiny, or 0."""
    factor, parts = dice.tiny(share) if share else 0, {}
    for part in case.parts.keys() & name.split():
        table = parts[part] = case.parts[part].copy()
        table[..., -1] *= factor if table.shape[-1] > 1 else 1
    return case.with_parts(**parts)


def structured(dice: Dice, case: PointCase, shape: int) -> PointCase:
    """A left-to-right, cyclic or frozen HMM that starts in its first state."""
    eye = np.eye(case.axes[0])
    allowed = np.triu(1 + 0 * eye), np.roll(eye, 1, 1), eye
    start = case.parts["start"] * (eye[0] if shape < 2 or dice.chance(0.5) else 1)
    return case.with_parts(start=start, trans=case.parts["trans"] * allowed[shape])


def alike(_: Dice, case: PointCase) -> PointCase:
    """All the distributions are the same, so that every posterior ties."""
    first = (0,) * len(case.axes)
    return case.with_parts(
        **{n: 0 * x + (1 if n in PROBABILITIES else x[first]) for n, x in case.parts.items()}
    )


def repeated(dice: Dice, case: PointCase) -> PointCase:
    """A sequence, or a mixture's first point, several times."""
    if case.is_hmm:
        return case.with_text([*case.sequences, case.sequences[0]])
    return case.with_text([np.vstack([case.points, *[case.points[0]] * dice.between(1, 4)])])


def constant(_: Dice, case: PointCase, value: int) -> PointCase:
    """The first coordinate is the same in every point."""
    return case.with_points(np.where(np.arange(case.dimensions) == 0, value, case.points))


def with_point(_: Dice, case: PointCase, value: float, at: int = -1) -> PointCase:
    """One point has this first coordinate."""
    points = case.points.copy()
    points[at, 0] = value
    return case.with_points(points)


def with_location(
    dice: Dice, case: PointCase, value: float, *, every: bool = False, redraw: bool = False
) -> PointCase:
    """The last distribution, or `every` one, has this mean in its first coordinate."""
    table = case.parts[case.location].copy()
    table[(..., 0) if every else (-1,) * len(case.axes) + (0,)] = value
    case = case.with_parts(**{case.location: table})
    return resampled(dice, case) if redraw else case


def impossible(dice: Dice, case: PointCase, value: float, at: int) -> PointCase:
    """No distribution can emit one of the points."""
    case = with_location(dice, case, value, every=True, redraw=True)
    return with_point(dice, case, 1 - value, at % len(case.sequences[0]))


def large_counts(dice: Dice, case: PointCase, rate: float) -> PointCase:
    """Rates that lie about a deviation apart."""
    rates = rate + np.round((case.parts["rates"] - 4) * math.sqrt(rate) / 4)
    return resampled(dice, case, rates=rates)


def moved(_: Dice, case: PointCase, offset: float) -> PointCase:
    """Gaussians and their points, far from 0."""
    return case.with_parts(means=case.parts["means"] + offset).with_points(case.points + offset)


def scaled(_: Dice, case: PointCase, first: float, rest: float) -> PointCase:
    """Gaussians and their points in other units: one for the first coordinate, one for the rest."""
    units = np.where(np.arange(case.dimensions) == 0, first, rest)
    covs = case.parts["covs"] * np.outer(units, units)
    if case.form == "spherical":
        covs = case.parts["covs"] * max(first, rest) ** 2
    return case.with_parts(means=case.parts["means"] * units, covs=covs).with_points(
        case.points * units
    )


def apart(dice: Dice, case: PointCase, distance: float) -> PointCase:
    """Clusters so far from each other that no one origin suits them all."""
    means = case.parts["means"].copy()
    means[-1] += distance
    lengths = [n * 3 for n in map(len, case.sequences)]
    return sampled(dice, case.with_parts(means=means), lengths, decimals=2)


def outlier(dice: Dice, case: PointCase, distance: float) -> PointCase:
    """One point lies so many deviations from every mean."""
    return with_point(dice, case, distance * round(math.sqrt(case.parts["covs"].max()) + 1))


def correlated(dice: Dice, case: PointCase, rest: float) -> PointCase:
    """The second coordinate is nearly the first."""
    mixing = np.eye(case.dimensions)
    if case.dimensions > 1 and case.form in ("full", "tied"):
        mixing[1, :2] = 1, rest
    covs = mixing @ case.parts["covs"] @ mixing.T
    new = case.with_parts(
        means=case.parts["means"] @ mixing.T, covs=(covs + covs.swapaxes(-1, -2)) / 2
    )
    return new.with_points(case.points @ mixing.T)


def comeback(dice: Dice, recipe: Recipe, share: float) -> PointCase:
    """States never change, and the data must come from one that is far behind at some point.

    It is behind by `share` of the decades that the precision allows.
    """
    case = drawn(dice, replace(recipe, hidden=2, dimensions=1, lengths=[6]), decimals=2)
    depth, eye = share * dice.conventions.precision.depth, np.eye(case.axes[0])
    points, table = case.points.copy(), case.parts[case.location].copy()
    if case.location == "means":
        far = round(math.sqrt(2 * depth))
        case = case.with_parts(covs=0 * case.parts["covs"] + np.eye(case.dimensions))
        table[..., 0] = 0
    else:
        far = round(depth / 4)
        table[0, 0] = far / 150
    table[-1, ..., 0] = points[-1, 0] = far
    return case.with_parts(start=eye[0], trans=eye, **{case.location: table}).with_points(points)
