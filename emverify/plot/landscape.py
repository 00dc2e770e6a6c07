"""The log-likelihood over one or two symbols, with EM's path and the bounds that it climbs."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import sympy
from numpy.typing import NDArray

from emverify import numeric
from emverify.formal.analysis.counts import LocalCounts, counts_at
from emverify.formal.analysis.local import next_point, statistics
from emverify.formal.analysis.space import ParameterSpace
from emverify.formal.analysis.terms import QBlock, blocks_of
from emverify.formal.models import Model, ModelError
from emverify.formal.models.arguments import (
    Assignment,
    Fixed,
    Observations,
)
from emverify.plot.figures import BLUE, LITERAL, ORANGE, RED, canvas, legend
from emverify.plot.output import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Floats = NDArray[np.float64]
MAX_BOUNDS = 3


class Terrain(NamedTuple):
    """The log-likelihood on a grid and along EM's path, and each bound above its start's level."""

    grid: Sequence[Floats]
    heights: Floats
    path: Floats
    levels: Floats
    gains: list[Floats]


def draw(
    model: Model,
    corpus: Observations,
    start: Assignment | None,
    steps: int,
    fixed: Fixed,
    ranges: Mapping[Any, tuple[float, float]],
    ax: "Axes | None",
) -> "Figure":
    """See `plot.surface`."""
    space = ParameterSpace(model, corpus, fixed)
    if space.held or not 1 <= len(space.free) <= 2:
        raise ModelError(
            f"a surface needs one or two symbols, all of which EM moves; the model has"
            f" {len(space.free)} that move and {len(space.held)} fixed: use model.subs(…)"
        )
    given = {str(s): span for s, span in ranges.items()}
    if unknown := given.keys() - {s.name for s in space.free}:
        raise ModelError(f"ranges: {min(unknown)!r} is not a symbol of the axes")
    height, blocks = _log_likelihood(space), blocks_of(space)
    spans = [given.get(s.name) or _span(space, s) for s in space.free]
    visits = _run(space, blocks, start or _some_start(space, spans, height), steps)
    path = np.array([[float(local.at[s]) for s in space.free] for local in visits])
    ticks = []
    for s, span, visited in zip(space.free, spans, path.T, strict=True):
        ends = span if s.name in given else (*span, *visited)
        ticks.append(np.linspace(min(ends), max(ends), 300 if len(spans) == 1 else 50))
    grid = np.meshgrid(*ticks)
    heights = np.vectorize(lambda *x: height(x))(*grid)
    if np.isnan(heights).all():
        raise ModelError("no model in the ranges gives the corpus a positive likelihood")
    levels = np.array([height(x) for x in path])
    gains = [
        np.where(np.isnan(heights), np.nan, _gain(space, blocks, local, grid))
        for local in visits[: min(steps, MAX_BOUNDS)]
    ]
    figure, axes = canvas(ax, 7, 4.5 if len(spans) == 1 else 5.5)
    (_curves if len(spans) == 1 else _contours)(axes, Terrain(grid, heights, path, levels, gains))
    for axis, s in zip((axes.xaxis, axes.yaxis), space.free, strict=False):
        axis.set_label_text(text(s.name), **LITERAL)
    legend(axes)
    return figure


def _log_likelihood(space: ParameterSpace) -> Callable[[Sequence[float]], float]:
    """ln p(c) in float64 at a point; NaN where that is no model, or the corpus is impossible."""
    table = sympy.lambdify([space.free], space.entries[: len(space.model.q)], dummify=True)

    def height(x: Sequence[float]) -> float:
        with np.errstate(all="ignore"):
            entries = np.array(table(np.array(x, dtype=float)), dtype=float)
        if not (entries > -1e-12).all():
            return np.nan
        at = dict(zip(space.free, map(sympy.Rational, map(float, x)), strict=True))
        try:
            rows = [row.substituted(at) for row in space.model.distributions.values()]
        except ModelError:
            return np.nan
        model = space.model.with_values(entries.clip(0)).with_distributions(rows)
        found = numeric.log_likelihood(model, space.corpus)
        return found if np.isfinite(found) else np.nan

    return height


def _span(space: ParameterSpace, s: sympy.Symbol) -> tuple[float, float]:
    """0 to 1 for a probability; for a variance, a mean or a rate, what the data suggest."""
    parts = {
        part
        for row in space.model.distributions.values()
        for part, array in row.arrays().items()
        if any(s in getattr(p, "free_symbols", ()) for p in array.flat)
    }
    if parts <= {"probs"}:
        return 0, 1
    data = np.concatenate([np.ravel(np.array(x, dtype=float)) for x in space.corpus])
    margin = np.ptp(data) / 10 or 1
    if parts == {"covs"}:
        return 0, 2 * data.var() or 1
    return 0 if "rates" in parts else data.min() - margin, data.max() + margin


def _some_start(
    space: ParameterSpace,
    spans: list[tuple[float, float]],
    height: Callable[[Sequence[float]], float],
) -> dict[sympy.Symbol, float]:
    """A point off the centre and off the diagonal, where symmetric models have saddles."""
    for shares in product((0.2, 0.05, 0.8), (0.35, 0.1, 0.9)):
        x = [low + share * (high - low) for share, (low, high) in zip(shares, spans, strict=False)]
        if np.isfinite(height(x)):
            return dict(zip(space.free, x, strict=True))
    raise ModelError("say where EM starts, as in start={'p': 0.5}")


def _run(
    space: ParameterSpace, blocks: list[QBlock], start: Assignment, steps: int
) -> list[LocalCounts]:
    """The tied EM steps, with the counts at each point."""
    at, corpus = space.point(start)
    if missing := [s.name for s in space.free if s not in at]:
        raise ModelError(f"start has no value for {', '.join(missing)}")
    visits = [counts_at(space, at, corpus, rounded=True)]
    for _ in range(steps):
        at = {s: x.evalf(30) for s, x in next_point(blocks, visits[-1]).items()}
        visits.append(counts_at(space, at, corpus, rounded=True))
    return visits


def _gain(
    space: ParameterSpace, blocks: list[QBlock], local: LocalCounts, grid: Sequence[Floats]
) -> Floats:
    """Q(θ | θₖ) − Q(θₖ | θₖ) on the grid. With ln p(c) at θₖ added, it is the lower bound."""
    q = sympy.S.Zero
    for block in blocks:
        n = statistics(block, local)
        for term in block.terms:
            q += n[term.n] * (term.g if term.factor is None else sympy.log(term.factor**2) / 2)
    gain = sympy.lambdify(space.free, q - q.xreplace(local.at).evalf(), dummify=True)
    with np.errstate(all="ignore"):
        return np.broadcast_to(gain(*grid), grid[0].shape)


def _curves(axes: "Axes", terrain: Terrain) -> None:
    grid, heights, path, levels, gains = terrain
    axes.plot(grid[0], heights, color=BLUE, linewidth=2, label="log-likelihood")
    for k, gain in enumerate(gains):
        label = None if k else "lower bounds"
        axes.plot(grid[0], levels[k] + gain, "--", color=ORANGE, linewidth=1.2, label=label)
    axes.plot(path[:, 0], levels, "o", color=RED, label="EM steps")
    _number(axes, np.column_stack([path[:, 0], levels]))
    top, low = np.nanmax(heights), min(levels.min(), np.nanquantile(heights, 0.3))
    depth = top - low or 1
    axes.set(ylabel="log-likelihood (nats)", ylim=(low - 0.4 * depth, top + 0.15 * depth))
    axes.spines[["top", "right"]].set_visible(False)


def _contours(axes: "Axes", terrain: Terrain) -> None:
    """A bound is drawn as its contour through the point that it starts from."""
    grid, heights, path, levels, gains = terrain
    top, low = np.nanmax(heights), min(levels.min(), np.nanquantile(heights, 0.25))
    bands = top - (top - low or 1) * np.linspace(1, 0, 16) ** 2  # finer towards the top
    filled = axes.contourf(*grid, heights, bands, cmap="Blues", extend="min", alpha=0.8)
    axes.figure.colorbar(filled, ax=axes, label="log-likelihood (nats)", format="%.5g")
    for gain in gains:
        axes.contour(*grid, gain, [0], colors=ORANGE, linestyles="dashed", linewidths=1.2)
    axes.plot([], [], "--", color=ORANGE, label="lower bounds, at the level of their start")
    axes.plot(*path.T, "o-", color=RED, markersize=4, label="EM steps")
    _number(axes, path)


def _number(axes: "Axes", points: Floats) -> None:
    for k, (x, y) in enumerate(points[:MAX_BOUNDS]):
        axes.annotate(str(k), (x, y), xytext=(-9, 6), textcoords="offset points", color=RED)
