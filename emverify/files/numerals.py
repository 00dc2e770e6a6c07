"""The cells of a table as floats, whichever of "." and "," is its decimal mark."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_OTHER = {".": ",", ",": "."}
_SPACE = r"[ \u00a0\u202f'’]"
_TRUTH = {"true": "1", "false": "0"}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}
_FAILED = re.compile(r"[-+]?inf(inity)?|#\S+[!?]|#nv|#{3,}|err:\d+")  # results of formulas
_NUMERAL = re.compile(rf"[-+−]?[.,]?\d([\d.,]|{_SPACE}\d)*([eE][-+−]?\d+)?")


class CellError(ValueError):
    """The cell with this index cannot be read."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index, self.cause = index, cause


def is_value(cell: str) -> bool:
    """Whether the cell is a number or stands for one, and so is no name of a column."""
    word = cell.lower()
    if word in _TRUTH or word in _MISSING:
        return word != ""
    return bool(_NUMERAL.fullmatch(cell) or _FAILED.fullmatch(word))


def _grouped(mark: str) -> re.Pattern[str]:
    """A number with its thousands set apart by `mark`."""
    return re.compile(
        rf"[-+−]?[1-9]\d{{0,2}}({re.escape(mark)}\d{{3}})+({re.escape(_OTHER[mark])}\d*)?"
    )


def decimal_mark(cells: Sequence[str], usual: str | None) -> str:
    """The mark that some cell proves to be decimal. A cell such as 1,234 proves nothing.

    If none does, such cells are read with the mark that is `usual` beside the table's delimiter.
    """
    doubtful = None
    for mark in ".,":
        grouped = _grouped(mark)
        for index, cell in enumerate(cells):
            if mark not in cell or not _NUMERAL.fullmatch(cell):
                continue
            if not grouped.fullmatch(cell):
                return mark
            if cell.count(mark) > 1 or _OTHER[mark] in cell:
                return _OTHER[mark]
            if doubtful is None and mark != usual:
                doubtful = index
    if doubtful is not None:
        cause = "has either decimals or thousands: name the decimal mark with --decimal"
        raise CellError(doubtful, f"{cells[doubtful]!r} {cause}")
    return usual or "."


def as_numbers(cells: Sequence[str], mark: str) -> NDArray[np.float64]:
    """A finite float for each cell."""
    swap = str.maketrans(".,", ",.")
    try:
        numbers = np.array(cells if mark == "." else [c.translate(swap) for c in cells], float)
        if np.isfinite(numbers).all():
            return numbers
    except ValueError:
        pass
    grouped = _grouped(_OTHER[mark])
    return np.array([_number(index, cell, mark, grouped) for index, cell in enumerate(cells)])


def _number(index: int, cell: str, mark: str, grouped: re.Pattern[str]) -> float:
    if cell.lower() in _MISSING:
        raise CellError(index, f"the value is missing ({cell!r}): fill it in, or drop the row")
    text = re.sub(rf"(?<=\d){_SPACE}(?=\d{{3}}(\D|$))", "", _TRUTH.get(cell.lower(), cell))
    if grouped.fullmatch(text):
        text = text.replace(_OTHER[mark], "")
    if _OTHER[mark] in text and _NUMERAL.fullmatch(text):
        raise CellError(index, f"{cell!r} does not fit the table's decimal mark, {mark!r}")
    try:
        number = float(text.replace(mark, ".").replace("−", "-"))
    except ValueError:
        cause = "is not a number: mend it, or name the columns to read with --columns"
        raise CellError(index, f"{cell[:40]!r} {cause}") from None
    if not np.isfinite(number):
        raise CellError(index, f"{cell[:40]!r} is not a finite number")
    return number
