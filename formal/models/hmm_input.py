"""From the tables or arrays that a user gives to an HMM's events, with errors that name a cause."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import numpy as np

from emverify.formal.models.distributions.base import Distribution
from emverify.formal.models.distributions.rows import read_rows
from emverify.formal.models.errors import ModelError, RowSumError, TooLargeError
from emverify.formal.models.events import Events, numbering
from emverify.formal.models.labels import BOUNDARY, show
from emverify.formal.models.rows import TOLERANCE, as_array, read_row
from emverify.formal.models.table import Array
from emverify.formal.models.values import exact

MAX_PARAMETERS = 500_000_000


def layout(states: Any, words: Any, *, end: bool, empty: bool) -> Events:
    """The start row, then a row of transitions and, last, a row of emissions for each state.

    There are no such last rows if `words` is None.
    """
    states, words = _sized(states), None if words is None else _sized(words)
    few = words is None or (isinstance(words, range) and len(words) <= 2**17)
    numbered = isinstance(states, range) and few
    return (_shared_layout if numbered else _layout)(states, words, end, empty)


def _layout(states: Any, words: Any, end: bool, empty: bool) -> Events:
    if len(states) * (len(states) + len(words or ())) > MAX_PARAMETERS:
        raise TooLargeError(
            f"{len(states):,} states and {len(words or ()):,} words make over {MAX_PARAMETERS:,}"
            " parameters: use fewer"
        )
    sources = _distinct("state", states)
    if BOUNDARY in sources:
        raise ModelError('"#" is the sentence boundary, so it cannot be a state')
    closed = sources | {BOUNDARY: len(sources)}
    rows = {(BOUNDARY, "T"): closed if empty else sources}
    rows |= {(q, "T"): closed if end else sources for q in sources}
    if words is not None:
        rows |= dict.fromkeys(((q, "E") for q in sources), _distinct("word", words))
    return Events(rows)


_shared_layout = lru_cache(maxsize=8)(_layout)


def _sized(labels: Any) -> Any:
    if isinstance(labels, int | np.integer):
        return range(labels)
    return labels.split() if isinstance(labels, str) else list(labels)


def _distinct(kind: str, labels: Any) -> dict[Any, int]:
    index = numbering(labels)
    if not index:
        raise ModelError(f"an HMM needs at least one {kind}")
    if len(index) < len(labels):
        twice = next(label for k, label in enumerate(labels) if index[label] != k)
        raise ModelError(f"the {kind} {show(twice)} is listed twice")
    return index


def from_tables(t: Any, e: Any, name: Callable[[Any], str]) -> tuple[Events, dict[Any, Any]]:
    """The events of labelled tables, and their checked rows."""
    if not (isinstance(t, Mapping) and isinstance(e, Mapping)):
        raise ModelError("t and e must map states to rows; for arrays use HMM.from_arrays")
    if BOUNDARY not in t:
        raise ModelError('t has no row "#", which holds the start probabilities')
    states = [q for q in t if q != BOUNDARY]
    for q in [*states, *e]:
        if q not in e or q not in states:
            turned = all(isinstance(r, Mapping) and set(r) <= set(states) for r in e.values())
            hint = ": e looks transposed (write e[state][word])" if turned and e else ""
            raise ModelError(f"the state {show(q)} needs a row in both t and e{hint}")
    table = {} if distributions_among(list(e.values())) else e
    rows = _read("T", t, name) | _read("E", table, name)
    for q, row in t.items():
        if strange := [r for r in row if r not in t]:
            raise ModelError(f"{name((q, 'T'))} leads to {show(strange[0])}, which has no row")
    words = numbering(word for row in e.values() for word in row) if table is e else None
    end = any(BOUNDARY in row for row in t.values())
    return layout(states, words, end=end, empty=BOUNDARY in t[BOUNDARY]), rows


def distributions_among(emit: Any) -> list[Distribution]:
    """The emissions, if they are distributions and not the rows of a table."""
    listed = isinstance(emit, list | tuple) or getattr(emit, "dtype", None) == np.dtype(object)
    rows = emit if listed else [emit]
    return read_rows("emit", emit) if any(isinstance(row, Distribution) for row in rows) else []


def _read(kind: str, table: Mapping[Any, Any], name: Callable[[Any], str]) -> dict[Any, Any]:
    try:
        return {
            (q, kind): dict(zip(row, entries, strict=True))
            for q, row in table.items()
            for entries in [read_row(name((q, kind)), row)]
        }
    except ModelError as error:
        with suppress(TypeError, ValueError, AttributeError):
            columns = numbering(a for row in table.values() for a in row)
            if _transposed([[row.get(a, 0) for a in columns] for row in table.values()]):
                error = ModelError(f"{error}; its columns sum to 1, so this looks transposed")
        raise error from None


def _transposed(matrix: Any, end: Any = 0) -> bool:
    """Whether the columns sum to 1 and the rows do not."""
    floats = np.vectorize(lambda p: float(exact(p)), otypes=[float])
    matrix = np.asarray(matrix)
    matrix = matrix if matrix.dtype.kind == "f" else floats(matrix)
    rows, columns = (abs(matrix.sum(axis) + floats(end) - 1) <= TOLERANCE for axis in (1, 0))
    return bool(columns.all() and not rows.all())


def from_arrays(
    start: Any, trans: Any, emit: Any, end: Any, empty: Any, states: Any, words: Any
) -> tuple[Events, Array]:
    """The events of arrays whose shapes fit, and their values. Distributions have neither."""
    others = distributions_among(emit)
    start, trans = as_array("start", start), as_array("trans", trans)
    emit = np.empty((len(others), 0)) if others else as_array("emit", emit)
    if start.ndim != 1:
        raise ModelError(f"start has the shape {start.shape}, but must be a vector")
    n = len(start)
    _expect("trans", trans, (n, n))
    if others and (len(others) != n or words is not None):
        raise ModelError(f"start asks for {n} distributions in emit, and they take no `words`")
    _expect("emit", emit, (n, emit.shape[1] if emit.ndim == 2 else "words"))
    moves = trans
    if end is not None:
        moves = np.column_stack([trans, _expect("end", as_array("end", end), (n,))])
    if empty is not None:
        if end is None:
            raise ModelError("an open-ended model has no t(#|#): give `end` too")
        start = np.concatenate([start, as_array("empty", empty).reshape(1)])
    states, words = n if states is None else states, emit.shape[1] if words is None else words
    events = layout(states, None if others else words, end=end is not None, empty=empty is not None)
    if len(events) != start.size + moves.size + emit.size or events.sizes[0] != len(start):
        raise ModelError(f"emit has the shape {emit.shape}, which `states` and `words` must match")
    return events, np.concatenate([start, moves.ravel(), emit.ravel()])


def _expect(name: str, array: Array, shape: tuple[Any, ...]) -> Array:
    if array.shape != shape:
        turned = array.ndim == 2 and name == "emit" and array.shape[1] == shape[0]
        hint = ": this looks transposed (rows are states)" if turned else ""
        wanted = f"{shape[0]} rows" if turned else f"the shape {shape}".replace("'", "")
        raise ModelError(f"{name} has the shape {array.shape}, but start asks for {wanted}{hint}")
    return array


def array_row_name(b: Any) -> str:
    """How an error names a row of the arrays."""
    q, kind = b
    return "start" if q == BOUNDARY else f"row {show(q)} of {'trans' if kind == 'T' else 'emit'}"


@contextmanager
def array_hints(trans: Any, emit: Any, end: Any, empty: Any) -> Iterator[None]:
    """Add the likely cause to an error about a row's sum."""
    try:
        yield
    except RowSumError as error:
        (q, kind), hint = error.condition, ""
        matrix, rest = (emit, 0) if kind == "E" else (trans, 0 if end is None else end)
        with suppress(TypeError, ValueError):
            if q == BOUNDARY:
                if end is not None and empty is None:
                    hint = " (if the rest belongs to the empty sentence, pass it as `empty`)"
            elif _transposed(as_array("", matrix), rest):
                hint = "; its columns sum to 1, so this looks transposed"
            elif kind == "T" and end is not None:
                hint = " (end is counted in: trans[i].sum() + end[i] must be 1)"
        raise ModelError(f"{error}{hint}") from None
