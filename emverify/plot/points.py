"""Data with the distributions of a mixture or an HMM: densities over a histogram, or ellipses."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from emverify import numeric
from emverify.formal.models import HMM, Bernoulli, Distribution, Gaussian, Mixture, Poisson
from emverify.formal.models.arguments import (
    Observations,
)
from emverify.formal.models.distributions.points import Points, leaves
from emverify.numeric.distributions.rows import log_densities
from emverify.numeric.em import Floats
from emverify.plot.figures import LITERAL, canvas
from emverify.plot.output import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_POINTS, MAX_LEGEND, MAX_BARS = 5000, 12, 100
GRID = 600


def densities(
    model: Mixture | HMM,
    data: Observations,
    *,
    coordinates: int | Sequence[int] | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """The data, with each component of a mixture or each state of an HMM in a colour of its own.

    One coordinate gives a histogram and the weighted densities. Two give the points, coloured by
    their most probable source, and each Gaussian's ellipses at one and two standard deviations.
    `coordinates` are numbered from 0, and are by default the first two.
    """
    if not (isinstance(model, Mixture | HMM) and model.distributions):
        raise TypeError("this needs a Mixture, or an HMM whose emissions are distributions")
    points = model.read(data)
    assert isinstance(points, Points)
    x = points.floats
    chosen = np.ravel(range(min(2, x.shape[1])) if coordinates is None else coordinates).tolist()
    if len(chosen) not in (1, 2) or not set(chosen) <= set(range(x.shape[1])):
        raise ValueError(f"coordinates must be one or two numbers from 0 to {x.shape[1] - 1}")
    if not len(x):
        raise ValueError("there are no points to draw")
    c = points.point_weights
    if isinstance(model, Mixture):
        shares, weights = np.asarray(numeric.posteriors(model, points)), model.q.floats
    else:
        shares = np.concatenate(numeric.posteriors(model, points))
        weights = c @ shares / c.sum()
    rows = [_marginal(row, chosen) for row in model.distributions.values()]
    figure, ax = canvas(ax, 7, 4.5)
    if len(chosen) == 1:
        marks = _curves(ax, x[:, chosen[0]], c, rows, weights)
    else:
        marks = _clouds(ax, x[:, chosen], shares.argmax(axis=1), rows)
    ax.set_xlabel(f"coordinate {chosen[0]}" if x.shape[1] > 1 else "x")
    ax.set_ylabel(f"coordinate {chosen[1]}" if len(chosen) == 2 else "density")
    ax.spines[["top", "right"]].set_visible(False)
    if len(rows) <= MAX_LEGEND:
        names = [f"state {text(q)}" for q in model.states] if isinstance(model, HMM) else None
        legend = ax.legend(
            marks, names or [f"component {k}" for k in range(len(rows))], frameon=False
        )
        for label in legend.get_texts():
            label.set(**LITERAL)
    return figure


def _marginal(row: Distribution, chosen: list[int]) -> Distribution:
    """The distribution of the chosen coordinates alone, in floats."""
    row = row.in_floats()
    if isinstance(row, Mixture):
        return row.with_distributions(_marginal(c, chosen) for c in row.components)
    if isinstance(row, Gaussian):
        cov = row.cov if row.form == "full" else np.eye(row.dimensions) * row.cov
        return Gaussian.trusted(mean=np.ravel(row.mean)[chosen], cov=cov[np.ix_(chosen, chosen)])
    if isinstance(row, Poisson | Bernoulli):
        return row.with_parameters(**{n: p.ravel()[chosen] for n, p in row.parameters.items()})
    if len(chosen) == 1 < row.dimensions:
        raise ValueError(
            f"the marginals of {type(row).__name__} are not known: draw two coordinates"
        )
    return row


def _curves(
    ax: "Axes", x: Floats, c: Floats, rows: list[Distribution], weights: Floats
) -> list[Any]:
    parts = list(leaves(rows))
    low, high = x.min(), x.max()
    if discrete := not all(leaf.accepts(np.array([[0.5]])).all() for leaf in parts):
        width = np.ceil((high - low + 1) / MAX_BARS)
        bins = np.arange(low - 0.5, high + width, width)
        grid = np.unique(np.linspace(low, high, GRID).round())
    else:
        bins = np.histogram_bin_edges(x, int(np.clip(np.sqrt(len(x)), 5, MAX_BARS)))
        margin = (bins[-1] - bins[0]) / 20
        peaks = [
            np.ravel(p.mean) + np.ravel(p.cov) ** 0.5 * np.linspace(-3, 3, 31)
            for p in parts
            if isinstance(p, Gaussian)
        ]
        grid = np.unique(
            np.concatenate([np.linspace(bins[0] - margin, bins[-1] + margin, GRID), *peaks])
        )
        grid = grid[np.all([leaf.accepts(grid[:, None])[:, 0] for leaf in parts], axis=0)]
    ax.hist(x, bins.tolist(), weights=c, density=True, color="0.85")
    curves = weights[:, None] * np.exp(log_densities(rows, grid[:, None].copy()))
    style = ".-" if discrete and len(grid) <= MAX_BARS else "-"
    ax.plot(grid, curves.sum(axis=0), style, color="0.25", linewidth=3, alpha=0.5)
    return [ax.plot(grid, curve, style, color=f"C{k}")[0] for k, curve in enumerate(curves)]


def _clouds(ax: "Axes", x: Floats, sources: Any, rows: list[Distribution]) -> list[Any]:
    shown, marks = np.random.default_rng(0).permutation(len(x))[:MAX_POINTS], []
    turn = np.linspace(0, 2 * np.pi, 200)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    for k, row in enumerate(rows):
        own = x[shown[sources[shown] == k]]
        marks.append(ax.scatter(own[:, 0], own[:, 1], s=8, color=f"C{k}", alpha=0.5, linewidths=0))
        for leaf in leaves([row]):
            if isinstance(leaf, Gaussian):
                ellipse = circle @ np.linalg.cholesky(leaf.cov).T
                for deviations in (1, 2):
                    ax.plot(
                        *(leaf.mean + deviations * ellipse).T,
                        color=f"C{k}",
                        linewidth=2 / deviations,
                    )
            elif isinstance(leaf, Poisson | Bernoulli):
                (mean,) = leaf.parameters.values()
                ax.plot(*mean, "X", color=f"C{k}", markersize=11, markeredgecolor="black")
    return marks
