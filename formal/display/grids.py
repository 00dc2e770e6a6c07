"""A grid is the lines of a table, each a list of texts, cut to a screenful."""

import numbers
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from typing import Any

Grid = list[list[str]]
MAX_ROWS, MAX_COLUMNS, MAX_LISTED = 20, 10, 60
MAX_WIDTH, MAX_NODES = 160, 400  # of one formula
LONG = "(a long formula)"


class Cell(str):
    """A value's text, with the value itself for LaTeX."""

    value: Any

    @property
    def is_formula(self) -> bool:
        """Whether it is worth typesetting: it has a symbol, a root or a function."""
        return hasattr(self.value, "free_symbols") and not self.value.is_Number


def cell(value: object) -> Cell:
    """A value, short enough for a table. A long fraction is rounded, and marked with ≈."""
    found = Cell(_short(value))
    found.value = value
    return found


def whole(value: object) -> Cell:
    """A value that is never cut."""
    found = Cell(value)
    found.value = value
    return found


def _short(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, numbers.Rational):
        top, bottom = int(value.numerator), int(value.denominator)
        if max(top, bottom) > 10**18 and top < bottom * 10**300:
            return f"≈{top / bottom:.12g}" if top / bottom else "≈0"
    if _is_long(value):
        return LONG
    text = str(value)
    return text if len(text) <= MAX_WIDTH else text[: MAX_WIDTH - 1] + "…"


def _is_long(value: object) -> bool:
    pending = [value]
    for _ in range(MAX_NODES):
        if not pending:
            return False
        pending += getattr(pending.pop(), "args", ())
    return True


def matrix(
    corner: str,
    rows: Collection[Any],
    columns: Collection[Any],
    value: Callable[[Any, Any], object],
    name: Callable[[Any], str],
) -> Grid:
    """A grid with a head row and a head column, whose labels `name` writes."""
    shown = list(islice(columns, MAX_COLUMNS))
    grid = [[corner, *map(name, shown)]]
    grid += [[name(r), *(cell(value(r, c)) for c in shown)] for r in islice(rows, MAX_ROWS)]
    if len(columns) > MAX_COLUMNS:
        grid[0].append(_more(len(columns) - MAX_COLUMNS))
    if len(rows) > MAX_ROWS:
        grid.append([_more(len(rows) - MAX_ROWS)])
    return grid


def listing(head: list[str], lines: Iterable[list[str]], count: int) -> Grid:
    """A grid of `count` lines."""
    grid = [head, *islice(lines, MAX_LISTED)]
    if count > MAX_LISTED:
        grid.append([_more(count - MAX_LISTED)])
    return grid


def _more(count: int) -> str:
    return f"… {count:,} more"
