"""A grid as plain text, HTML and LaTeX."""

import html
import re
from collections.abc import Callable
from fractions import Fraction

from emverify.formal.display.grids import LONG, Cell, Grid

_COMMANDS = {c: rf"\{c}" for c in "#$%&_{}"} | {c: f"{{{c}}}" for c in "<>|"}
_COMMANDS |= {"\\": r"\backslash", "~": r"{\sim}", "^": r"\hat{}", "…": r"\ldots"}
_COMMANDS |= {"→": r"\to", "ε": r"\varepsilon", "α": r"\alpha", "β": r"\beta"}
_COMMANDS |= {"γ": r"\gamma", "δ": r"\delta", "ξ": r"\xi"}
_LATEX = str.maketrans({c: rf"}}{command}\text{{" for c, command in _COMMANDS.items()})


def as_text(grid: Grid) -> str:
    """Aligned columns. A line of one entry, such as a heading, widens no column."""
    full = [row for row in grid if len(row) > 1]
    columns = range(max(map(len, grid), default=0))
    widths = [max((len(row[k]) for row in full if k < len(row)), default=0) for k in columns]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)


def escape(text: str) -> str:
    """Text for HTML. A `$` or a backslash stands alone, so that a notebook sees no formula."""
    return html.escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def as_html(grid: Grid) -> str:
    """An HTML table whose first row is its head, after any heading."""

    def line(tag: str, row: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row) + "</tr>"

    if len(grid[0]) == 1 and len(grid) > 1:
        return f"<p><strong>{escape(grid[0][0])}</strong></p>{as_html(grid[1:])}"
    body = "".join(line("td", row) for row in grid[1:])
    return f"<table><thead>{line('th', grid[0])}</thead><tbody>{body}</tbody></table>"


def latex_text(text: str) -> str:
    """Text for a LaTeX formula. Its special characters stand outside `\\text`, as MathJax needs."""
    pieces = rf"\text{{{text.translate(_LATEX)}}}"
    return pieces.replace(r"\text{}", "")


def as_latex(grid: Grid, write: Callable[[object], str]) -> str:
    """An array, in which `write` sets the values."""

    def entry(text: str) -> str:
        if re.fullmatch(r"≈[-+.e\d]+", text):
            return r"\approx " + re.sub(r"e\+?(-?\d+)", r" \\cdot 10^{\1}", text[1:])
        if not isinstance(text, Cell) or text == LONG:
            return latex_text(text)
        if isinstance(text.value, float):
            return write(float(text))
        if isinstance(text.value, Fraction):  # sympy's printer takes it for one of its own
            return r"\frac{{{}}}{{{}}}".format(*text.split("/")) if "/" in text else text
        return write(text.value)

    if len(grid[0]) == 1 and len(grid) > 1:  # a heading, which is to widen no column
        heading, table = entry(grid[0][0]), as_latex(grid[1:], write)
        return rf"\begin{{array}}{{l}} {heading} \\ {table} \end{{array}}"
    rows = r" \\ ".join(" & ".join(map(entry, row)) for row in grid)
    return rf"\begin{{array}}{{{'l' * max(map(len, grid))}}} {rows} \end{{array}}"
