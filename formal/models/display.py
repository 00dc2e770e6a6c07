"""Tables as text, HTML and LaTeX. Labels stay text in each."""

import html
import numbers
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from itertools import groupby, islice
from typing import Any

from emverify.formal.models.labels import shorten, show

Grid = list[list[str]]
MAX_ROWS, MAX_COLUMNS, MAX_LISTED = 20, 10, 60
_LATEX = str.maketrans(
    {c: rf"}}\{c}\text{{" for c in "#$%&_{}"}
    | {"\\": r"}\backslash\text{", "~": r"}{\sim}\text{", "^": r"}\hat{}\text{"}
    | {c: rf"}}{{{c}}}\text{{" for c in "<>|"}
)


class Cell(str):
    """A value's text, with the value itself for LaTeX."""

    value: Any


def cell(value: Any) -> Cell:
    """A value, short enough for a table. A long fraction is rounded, and marked with ≈."""
    found = Cell(_short(value))
    found.value = value
    return found


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, numbers.Rational):
        top, bottom = int(value.numerator), int(value.denominator)
        if max(top, bottom) > 10**18 and top < bottom * 10**300:
            return f"≈{top / bottom:.12g}" if top / bottom else "≈0"
    if _is_long(value):
        return "(a long formula)"
    return shorten(str(value), 160)


def _is_long(value: Any, nodes: int = 400) -> bool:
    pending = [value]
    while pending and (nodes := nodes - 1):
        pending += getattr(pending.pop(), "args", ())
    return bool(pending)


def matrix(
    corner: str, rows: Any, columns: Any, value: Callable[[Any, Any], Any], name: Any = show
) -> Grid:
    """A grid with a head row and a head column, cut to a screenful."""
    shown = list(islice(columns, MAX_COLUMNS))
    more = [f"… {len(columns) - len(shown):,} more"] if len(columns) > len(shown) else []
    grid = [[corner, *map(name, shown), *more]]
    grid += [[show(r), *(cell(value(r, c)) for c in shown)] for r in islice(rows, MAX_ROWS)]
    return grid + ([[f"… {len(rows) - MAX_ROWS:,} more"]] if len(rows) > MAX_ROWS else [])


def listing(head: list[str], lines: Iterable[list[str]], count: int) -> Grid:
    """A grid of `count` lines, cut to a screenful."""
    more = [[f"… {count - MAX_LISTED:,} more"]] if count > MAX_LISTED else []
    return [head, *islice(lines, MAX_LISTED), *more]


def event_grids(
    rows: Mapping[Any, Mapping[Any, int]], value: Callable[[Any], Any], name: Callable[[Any], str]
) -> list[Grid]:
    """Matrices where rows share their outcomes, as an HMM's do; otherwise a line an event."""
    groups = [list(group) for _, group in groupby(rows, lambda b: id(rows[b]))]
    if len(groups) <= 3 and (len(groups) < len(rows)):
        return [matrix("b \\ a", g, rows[g[0]], lambda b, a: value((a, b)), name) for g in groups]
    lines = ([show(b), name(a), cell(value((a, b)))] for b, row in rows.items() for a in row)
    return [listing(["b", "a", "value"], lines, sum(map(len, rows.values())))]


def as_text(grid: Grid) -> str:
    """Aligned columns."""
    full = [row for row in grid if len(row) > 1]
    widths = [max(len(row[k]) for row in full if k < len(row)) for k in range(len(grid[0]))]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)


def escape(text: str) -> str:
    """Text for HTML. A `$` or a backslash stands alone, so that a notebook sees no formula."""
    return html.escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def as_html(grid: Grid) -> str:
    """An HTML table whose first row is its head."""
    head, *body = (
        "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row)
        for tag, row in zip(["th"] + ["td"] * len(grid), grid, strict=False)
    )
    rows = "".join(f"<tr>{row}</tr>" for row in body)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"


def latex_text(text: str) -> str:
    """Text for a LaTeX formula. Its special characters stand outside `\\text`, as MathJax needs."""
    return rf"\text{{{text.translate(_LATEX)}}}".replace(r"\text{}", "")


def as_latex(grid: Grid, write: Callable[[Any], str]) -> str:
    """An array, in which `write` sets the values."""

    def entry(text: str) -> str:
        if not isinstance(text, Cell):
            return latex_text(text.replace("…", "..."))
        if text.startswith("≈"):
            return text.replace("≈", r"\approx ")
        if isinstance(text.value, Fraction):  # sympy's printer takes it for one of its own
            return r"\frac{{{}}}{{{}}}".format(*text.split("/")) if "/" in text else text
        return write(text.value)

    rows = r" \\ ".join(" & ".join(map(entry, row)) for row in grid)
    return rf"\begin{{array}}{{{'l' * len(grid[0])}}} {rows} \end{{array}}"


class Displayed:
    """Shows its `grids()` in a terminal, in Jupyter and through `sympy.latex`."""

    def grids(self) -> list[Grid]:
        """The tables to show."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(as_text, self.grids()))

    def _repr_html_(self) -> str:
        return "".join(map(as_html, self.grids()))

    def _latex(self, printer: Any) -> str:
        return r" \qquad ".join(as_latex(grid, printer._print) for grid in self.grids())
