"""Numbers from a .csv or .npy file: the points of a mixture, or the sequences of an HMM."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.files.atomic import FilePath
from emverify.files.formats import FORMATS, LineError, format_of
from emverify.files.numerals import CellError, as_numbers, decimal_mark
from emverify.files.raw import display_name, read_bytes
from emverify.files.tables import Sheet, read_sheet
from emverify.files.text import lines_of
from emverify.formal.models import Distribution
from emverify.formal.models.distributions.points import leaves

TABLES = [FORMATS[name] for name in ("csv", "tsv", "npy")]
_USUAL_MARKS = {";": ","}
_HALF = np.array([[0.5]])
Floats = NDArray[np.float64]


class Data(NamedTuple):
    """`points` has the shape (n, d), and `sequences` are its pieces. `columns` are their names."""

    points: Floats
    sequences: list[Floats]
    columns: list[str]


def read_data(
    path: FilePath,
    *,
    columns: Sequence[str] = (),
    by: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    like: Distribution | None = None,
) -> Data:
    """A table with a point in each row, from a text file or a NumPy array.

    `columns` are the names, or numbers from 1, of those to read; by default all. The rows with one
    value in the column `by` make a sequence, and without it all rows do. `decimal` is "." or ",",
    for a table that does not show which. The values must be data for a distribution `like` this.
    """
    name, found = display_name(path), format_of(path, format)
    if found not in TABLES and found is not FORMATS["text"]:
        raise ValueError(f"{name} is {found.title}: save its numbers as .csv or .npy")
    if decimal not in (None, ".", ","):
        raise ValueError(f"the decimal mark is . or , and not {decimal!r}")
    columns = [columns] if isinstance(columns, str) else list(map(str, columns))
    content = read_bytes(path)
    is_array = found is FORMATS["npy"] or content.startswith(np.lib.format.MAGIC_PREFIX)
    lines = [] if is_array else lines_of(content, encoding, name)
    try:
        if is_array:
            return _from_array(content, columns, by)
        whole = like is not None and not any(row.accepts(_HALF).all() for row in leaves([like]))
        sheet = read_sheet(lines, decimal or ("." if whole else None))
        return _from_sheet(sheet, columns, by, decimal, like)
    except LineError as error:
        raise ValueError(f"{name}, line {error.number}: {error.cause}") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _chosen(sheet: Sheet, columns: list[str], by: str | None) -> list[int]:
    skipped = sheet.unnamed | ({sheet.column(by)} if by else set())
    chosen = list(map(sheet.column, columns)) or [
        k for k in range(len(sheet.names)) if k not in skipped
    ]
    if not chosen:
        raise ValueError("no column is left to read")
    return chosen


def _from_sheet(
    sheet: Sheet, columns: list[str], by: str | None, decimal: str | None, like: Distribution | None
) -> Data:
    chosen = _chosen(sheet, columns, by)
    cells = [row[k] for row in sheet.rows for k in chosen]
    try:
        numbers = as_numbers(
            cells, decimal or decimal_mark(cells, _USUAL_MARKS.get(sheet.delimiter, "."))
        )
        points = numbers.reshape(-1, len(chosen))
        for leaf in leaves([like] if like else []):
            for index in np.flatnonzero(~leaf.accepts(points))[:1].tolist():
                raise CellError(index, f"{cells[index]!r} is not {leaf.outcomes}")
    except CellError as error:
        row, column = divmod(error.index, len(chosen))
        cause = f"in column {sheet.names[chosen[column]]!r}, {error.cause}"
        raise LineError(sheet.lines[row], cause) from None
    keys = None
    if by:
        k = sheet.column(by)
        keys = [row[k] for row in sheet.rows]
        if "" in keys:
            raise LineError(sheet.lines[keys.index("")], f"the column {by!r} is empty")
    return Data(points, _sequences(points, keys), [sheet.names[k] for k in chosen])


def _from_array(content: bytes, columns: list[str], by: str | None) -> Data:
    """The shape (sequences, length, d) is several sequences."""
    try:
        array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise ValueError(f"this is not a whole .npy file of numbers ({error})") from None
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or not array.size:
        raise ValueError(f"an array of {array.dtype} and the shape {array.shape} holds no points")
    table = array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1).astype(float)
    sheet = Sheet([str(k + 1) for k in range(table.shape[1])], set(), [], [], "")
    chosen = _chosen(sheet, columns, by)
    points, keys = np.ascontiguousarray(table[:, chosen]), None
    if by:
        keys = table[:, sheet.column(by)].tolist()
    elif array.ndim == 3:
        keys = np.arange(len(array)).repeat(array.shape[1]).tolist()
    return Data(points, _sequences(points, keys), [sheet.names[k] for k in chosen])


def _sequences(points: Floats, keys: Sequence[object] | None) -> list[Floats]:
    if keys is None:
        return [points]
    rows: dict[object, list[int]] = {}
    for k, key in enumerate(keys):
        rows.setdefault(key, []).append(k)
    return [points[own] for own in rows.values()]
