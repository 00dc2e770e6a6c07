"""Check that what a user wrote is a distribution in each row, and name the row that is not."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from emverify.formal.display import cell
from emverify.formal.models.errors import ModelError, RowSumError, TooLargeError
from emverify.formal.models.events import Events, numbering
from emverify.formal.models.labels import show
from emverify.formal.models.table import Array, Parameters, objects
from emverify.formal.models.values import Exact, exact, is_rounded, is_sympy

TOLERANCE = 1e-6
MANY = 10_000  # a table of more floats than this stays in float64, with the same meaning


def read_row(name: str, row: Mapping[Any, Any], *, rounded: bool = False) -> list[Any]:
    """A row's exact entries. It must sum to 1; with floats or `rounded`, within `TOLERANCE`."""
    if not isinstance(row, Mapping):
        raise ModelError(
            f"{name} must map outcomes to probabilities, not be a {type(row).__name__}"
        )
    pairs = list(row.items())
    times = Counter(id(p) for _, p in pairs)  # a long row has few different objects: read each once
    distinct = {id(p): (a, p) for a, p in reversed(pairs)}
    entries = {key: _entry(name, *distinct[key]) for key in times}
    total = _sum([p if times[key] == 1 else p * times[key] for key, p in entries.items()])
    if total is not None and total != 1:
        rounded |= any(is_rounded(p) for _, p in distinct.values())
        if getattr(total, "free_symbols", None) or not (rounded and abs(total - 1) <= TOLERANCE):
            shown = f"{float(total):.10g}" if rounded and not is_sympy(total) else cell(total)
            raise RowSumError(f"{name} sums to {shown}, not 1")
        entries = {key: p / total for key, p in entries.items()}
    return [entries[id(p)] for _, p in pairs]


def _entry(name: str, a: object, p: object) -> Exact:
    try:
        return exact(p)
    except (ModelError, TooLargeError) as error:
        raise type(error)(f"{name}, entry {show(a)}: {error}") from None


def _sum(entries: list[Exact]) -> Any:
    if not any(map(is_sympy, entries)):
        return sum(entries)
    from emverify.formal.models import formulas

    if sum(p for p in entries if not getattr(p, "free_symbols", None)) > 1 + TOLERANCE:
        return sum(entries)
    return formulas.constant_sum(entries)


def read_table(rows: Mapping[Any, Mapping[Any, Any]], name: Callable[[Any], str]) -> Parameters:
    """The parameters `rows[b][a]`. Errors call row b `name(b)`."""
    if not rows:
        raise ModelError("the model has no probabilities")
    tidy = all(isinstance(row, Mapping) and row for row in rows.values())
    given = [p for row in rows.values() for p in row.values()] if tidy else []
    if len(given) > MANY and {*map(type, given)} <= {float, np.float64}:
        return read_array(_events(rows), np.array(given), name)
    values = objects(p for b, row in rows.items() for p in _row_of(b, row, name))
    return Parameters(_events(rows), values)


def _row_of(b: object, row: Mapping[Any, Any], name: Callable[[Any], str]) -> list[Exact]:
    try:
        return read_row(name(b), row)
    except RowSumError as error:
        error.condition = b
        raise


def _events(rows: Mapping[Any, Mapping[Any, Any]]) -> Events:
    return Events({b: numbering(row) for b, row in rows.items()})


def check_floats(events: Events, values: Array, name: Callable[[Any], str]) -> None:
    """What `read_row` checks, on a whole array at once."""
    with np.errstate(all="ignore"):
        sums = np.add.reduceat(values, events.offsets[:-1])
        good = (abs(sums - 1) <= TOLERANCE) & (
            np.minimum.reduceat(values, events.offsets[:-1]) >= 0
        )
    if np.count_nonzero(good) == len(good):
        return
    conditions = list(events.rows)
    for b in (conditions[k] for k in np.flatnonzero(~good)):
        _row_of(b, dict(zip(events.rows[b], values[events.span(b)].tolist(), strict=True)), name)


def read_array(events: Events, values: Array, name: Callable[[Any], str]) -> Parameters:
    """The parameters in a flat array, of float64 or of anything else that is a probability."""
    if values.dtype != object:
        check_floats(events, values, name)
        return Parameters(events, values)
    rows = {
        b: dict(zip(row, values[events.span(b)], strict=True)) for b, row in events.rows.items()
    }
    return Parameters(events, read_table(rows, name).array)


def as_array(name: str, values: Any) -> Array:
    """An array of float64, or of objects if any entry is neither a float nor an integer."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ModelError(f"{name} has the wrong shape: its rows differ in length") from None
    if array.dtype.kind not in "biuf":
        return np.array(values, dtype=object)
    if array.dtype in (np.float16, np.float32):
        array = array.astype(str)  # the decimal that it prints as
    return array.astype(float, copy=False)
