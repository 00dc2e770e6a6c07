"""Split a table, as a spreadsheet saves it, into its header and the cells of its columns."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from emverify.files.formats import LineError
from emverify.files.numerals import is_value
from emverify.formal.models.labels import shorten

GLANCE = 200  # lines, from which the delimiter is told
_MEASURE = re.compile(r"(?<![\w.])\d+[.,．]\d")
_ONE_COMMA = re.compile(r"[-+−]?\d+(,(?P<after>\d+)([eE][-+]?\d+)?)?")
Cells = tuple[str, ...]


class Sheet(NamedTuple):
    """`rows` are the rows of data, all as long as `names`, and `lines` their numbers in the file.

    A column with no header has its number, from 1, for a name. `unnamed` are the others that
    have none, such as the row numbers that pandas and R write.
    """

    names: list[str]
    unnamed: set[int]
    rows: list[Cells]
    lines: list[int]
    delimiter: str

    def column(self, name: str) -> int:
        """The index of the column with this name, or else this number."""
        name = name.strip()
        found = [k for k, own in enumerate(self.names) if own.casefold() == name.casefold()]
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}: give the number of one")
        if not found and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if not found:
            raise ValueError(f"no column is named {name!r}; there are {shorten(repr(self.names))}")
        return found[0]


def read_sheet(lines: Sequence[str], decimal: str | None) -> Sheet:
    """Empty rows and comments are skipped, and so are any titles above the header."""
    delimiter = _delimiter(lines, decimal)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header: Cells = ()
    rows, numbers = list[Cells](), list[int]()
    header_line = 0
    try:
        for raw in reader:
            row = tuple(map(str.strip, raw))
            if not any(row) and lines[reader.line_num - 1] != '""':  # which is a missing value
                continue
            if rows and row[0].startswith("# "):
                continue
            if rows or not any(row) or (any(map(is_value, row)) and not _is_comment(row)):
                rows.append(row)
                numbers.append(reader.line_num)
            elif not row[0].lower().startswith("sep="):
                header, header_line = row, reader.line_num
    except csv.Error as error:
        raise LineError(reader.line_num, str(error)) from None
    if not rows:
        raise ValueError("it has no row of numbers")
    if len(header) == len(rows[0]) and all(map(_MEASURE.search, header)):
        raise LineError(header_line, f"{shorten(repr(header[0]))} is no number, and no header")
    if not header and _has_numbers_for_names(rows, numbers[0]):
        header, rows, numbers = rows[0], rows[1:], numbers[1:]
    return _squared(header, rows, numbers, delimiter)


def _is_comment(row: Cells) -> bool:
    return row[0].startswith("#") and not is_value(row[0])


def _delimiter(lines: Sequence[str], decimal: str | None) -> str:
    """The first of tab, semicolon, bar, comma and space that most of the lines hold."""
    bare = (re.sub(r'"[^"]*"', "text", line) for line in lines if not line.startswith("#"))
    sample = [line for _, line in zip(range(GLANCE), filter(str.strip, bare), strict=False)]
    for delimiter in "\t;|":
        if 2 * sum(delimiter in line.rstrip() for line in sample) > len(sample):
            return delimiter
    sample = [line.strip() for line in sample]
    if any("," in line for line in sample):
        return ";" if _is_one_column(sample, decimal) else ","
    spaced = [line for line in sample if " " in line]
    thousands = all(re.fullmatch(r"-?\d{1,3}( \d{3})+(\.\d*)?|[^\d+-].*", line) for line in spaced)
    return " " if 2 * len(spaced) > len(sample) and not thousands else ","


def _is_one_column(sample: list[str], decimal: str | None) -> bool:
    """Whether lines such as 1,5 hold one number each, not two."""
    first = next((k for k, line in enumerate(sample) if _ONE_COMMA.fullmatch(line)), len(sample))
    matches = [_ONE_COMMA.fullmatch(line) for line in sample[first:]]
    if decimal == "." or not matches or not all(matches):
        return False
    if decimal == "," or first:
        return decimal == "," or "," not in sample[first - 1]
    ends = [match["after"] or "" for match in matches if match]
    if any(re.match(r"0\d", end) for end in ends) or "" in ends:
        return True
    if len(set(map(len, ends))) > 1 and any(end.endswith("0") for end in ends):
        return False  # decimals are either all as long, or end in no 0
    raise ValueError(
        f"{sample[0]!r} may be one number or two: add a header, or name the decimal mark with"
        " --decimal"
    )


def _has_numbers_for_names(rows: list[Cells], line: int) -> bool:
    """pandas names the columns of an array 0, 1, 2 and so on, and writes floats with a point."""
    names = rows[0][1:] if rows[0][0] == "" else rows[0]
    if len(rows) < 2 or names != tuple(map(str, range(len(names)))):
        return False
    if rows[0][0] == "" or len(names) > 3:
        return True
    if any(cell.lstrip("-").isdecimal() for row in rows[1:] for cell in row):
        return False
    raise LineError(line, "this may be a header or a point: name the columns, or write 0 as 0.0")


def _squared(header: Cells, rows: list[Cells], lines: list[int], delimiter: str) -> Sheet:
    """Columns that are empty all the way down are left out."""
    width = max(map(len, rows))
    rows = [row + ("",) * (width - len(row)) for row in rows]
    filled = [k for k in range(width) if any(row[k] for row in rows)]
    if sum(map(bool, header)) < min(2, len(filled) - (header[:1] == ("",))):
        header = ()  # it was a title
    named = {k: name.lstrip("# ") for k, name in enumerate(header) if name}
    for k in (k for k in filled[1:] if header and k not in named):
        line = next(line for line, row in zip(lines, rows, strict=True) if row[k])
        raise LineError(line, f"column {k + 1} has a value, but the header does not name it")
    if len(filled) < width:
        rows = [tuple(row[k] for k in filled) for row in rows]
    unnamed = {0} if header and filled[0] not in named else set()
    return Sheet([named.get(k, str(k + 1)) for k in filled], unnamed, rows, lines, delimiter)
