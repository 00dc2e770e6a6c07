"""Names for groups of rows, such as an HMM's `emit`, as `fixed=` and `prior=` take them."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from emverify.formal.models.distributions.base import Distribution
from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Event, Events
from emverify.formal.models.labels import shorten, show

Parts = Mapping[str, Sequence[Hashable]]  # each part's name, and the conditions of its rows
Others = Mapping[Any, Distribution]  # the rows that are no tables


def read_parts(events: Events, given: Mapping[str, Any], others: Others) -> Parts:
    """A user's own parts. The rows that none of them lists are the part "q"."""
    parts = {name: conditions(events, {}, rows, others) for name, rows in given.items()}
    listed = [b for rows in parts.values() for b in rows]
    if len(distinct := set(listed)) < len(listed):
        twice = next(b for b in listed if listed.count(b) > 1)
        raise ModelError(f"the condition {show(twice)} is in two parts")
    if rest := [b for b in events.rows if b not in distinct]:
        parts["q"] = [*parts.get("q", ()), *rest]
    return parts


def joined(tables: Parts, slots: Parts) -> Parts:
    """The parts of a model's table, and those of its distributions."""
    both = {name: list(dict.fromkeys([*tables.get(name, ()), *slots[name]])) for name in slots}
    return {**tables, **both}


def conditions(events: Events, parts: Parts, given: Any, others: Others) -> list[Any]:
    """The conditions that `given` names: a part, a condition, several of them, or None.

    A distribution b stands for a pair (b, part) for each of its parts, which may be named too.
    """
    if given is None:
        return []
    slots = {b: [(b, part) for part in row.part_shapes()] for b, row in others.items()}
    known: Collection[Any] = events.rows
    if slots:
        known = dict.fromkeys([*known, *slots, *(slot for row in slots.values() for slot in row)])
    single = _is_among(known, given) or isinstance(given, str)
    names = given if isinstance(given, Iterable) and not single else [given]
    found = (b for name in names for b in _rows(known, parts, name))
    return [each for b in found for each in slots.get(b, [b])]


def pseudo_counts(
    events: Events, parts: Parts, prior: Mapping[Any, Any], elsewhere: Collection[str]
) -> Iterator[tuple[Event, Any]]:
    """Each event that `prior` names, with its pseudo-count.

    A key is an event, a condition with a row `{a: count}`, or a part or a condition with one
    number or an array that has a line for each row. The parts `elsewhere` belong to distributions.
    """
    for key, count in prior.items():
        if isinstance(count, Mapping):
            yield from (((a, key), own) for a, own in count.items())
        elif isinstance(key, tuple) and (_is_event(events, key) or key not in events.rows):
            yield key, count
        else:
            rows = [b for b in _rows(events.rows, parts, key) if b in events.rows]
            if rows:
                yield from _spread(events, key, rows, count)
            elif key not in elsewhere:
                raise ModelError(f"{show(key)} has no table of probabilities to add counts to")


def _spread(events: Events, name: Any, rows: list[Any], count: Any) -> Iterator[tuple[Event, Any]]:
    shape = (len(rows), max(len(events.rows[b]) for b in rows))
    try:
        table = np.broadcast_to(np.array(count, dtype=object), shape)
    except ValueError:
        raise ModelError(f"{show(name)} needs one number or the shape {shape}") from None
    for b, line in zip(rows, table, strict=True):
        yield from (((a, b), line[k]) for a, k in events.rows[b].items())


def _rows(rows: Collection[Any], parts: Parts, name: Any) -> list[Any]:
    name = tuple(name) if isinstance(name, list) else name
    if _is_among(rows, name):
        return [name]
    if isinstance(name, str) and name in parts:
        return list(parts[name])
    known = shorten(", ".join(map(repr, [*parts, *rows])), 200)
    raise ModelError(
        f"{shorten(show(name))} is not a part and not a condition; try some of: {known}"
    )


def _is_among(rows: Collection[Any], name: Any) -> bool:
    try:
        return name in rows
    except TypeError:  # it is or holds a list
        return False


def _is_event(events: Events, key: tuple[Any, ...]) -> bool:
    return len(key) == 2 and key[0] in events.rows.get(key[1], ())
