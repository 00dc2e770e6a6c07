"""Tables in a terminal, a notebook, LaTeX and pandas. Labels stay text in each."""

from emverify.formal.display.grids import Grid, cell, listing, matrix, whole
from emverify.formal.display.markup import as_html, as_latex, as_text, escape, latex_text
from emverify.formal.display.protocols import Displayed, Tabular, frame

__all__ = [
    "Displayed",
    "Grid",
    "Tabular",
    "as_html",
    "as_latex",
    "as_text",
    "cell",
    "escape",
    "frame",
    "latex_text",
    "listing",
    "matrix",
    "whole",
]
