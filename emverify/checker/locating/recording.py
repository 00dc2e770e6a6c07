"""The numbers that code wrote, and the tables that they made up, whatever holds them."""

import itertools
import math
from collections import deque
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from emverify.checker.precision import Floats, Indices
from emverify.checker.subjects.outcome import Outcome, plain_key

LARGEST = 2000  # entries of one variable
DEEPEST = 6
KEPT = 5  # of the first and of the last states of a variable
Key = tuple[Hashable, ...]


class Site(NamedTuple):
    file: str
    line: int
    function: str
    source: str


class Write(NamedTuple):
    """A number's place in the list of all writes is its time. The arguments have no site."""

    value: float
    variable: str
    site: Site | None
    caller: Site | None  # the line that called the site's function


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A variable at one moment, as an array with the time of each entry, or −1 for none."""

    name: str
    serial: int  # the same for all snapshots of one variable
    values: Floats
    times: Indices
    labels: tuple[tuple[Any, ...], ...]


@dataclass
class Recording:
    writes: list[Write] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    outcome: Outcome = field(default_factory=Outcome)
    raised_at: Site | None = None


def is_record(value: object) -> bool:
    """Whether `value` is an object that keeps its numbers in attributes."""
    if isinstance(value, Mapping | list | tuple | type) or hasattr(type(value), "__array__"):
        return False
    return type(value).__module__ != "builtins" and hasattr(value, "__dict__")


def entries(value: object) -> dict[Key, float]:
    """Each number in nested lists, dictionaries, arrays and objects, by its path."""
    found: dict[Key, float] = {}
    if not isinstance(value, int | np.integer):  # a counter
        _collect(value, (), found)
    return found if len(found) <= LARGEST else {}


def _collect(value: Any, path: Key, found: dict[Key, float]) -> None:
    if isinstance(value, float | np.floating | np.integer):
        found[path] = float(value)
    elif isinstance(value, int):
        found[path] = float(value) if value.bit_length() < 1000 else math.inf
    elif len(path) > DEEPEST or len(found) > LARGEST or isinstance(value, str):
        return
    elif isinstance(value, list | tuple | deque):
        for at, item in enumerate(value):
            _collect(item, (*path, at), found)
    elif isinstance(value, dict):
        for key, item in value.items():
            _collect(item, path + _flat(key), found)
    elif hasattr(type(value), "__array__"):
        array = _array(value)
        if array.dtype == object:
            _collect(array.tolist() if array.ndim else None, path, found)
        elif array.dtype.kind in "fiu" and array.size <= LARGEST:
            paths = itertools.product(*([step] for step in path), *map(range, array.shape))
            found.update(zip(paths, array.astype(float).ravel().tolist(), strict=True))
    elif is_record(value) and len(path) < 4:
        _collect({k: v for k, v in vars(value).items() if not is_record(v)}, path, found)


def _array(value: Any) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(value.detach() if hasattr(value, "detach") else value)
    except Exception:  # it has no numbers yet, as under a compiler's tracing
        return np.zeros(0)


def _flat(key: Hashable) -> Key:
    return tuple(part for k in key for part in _flat(k)) if isinstance(key, tuple) else (key,)


class _State(NamedTuple):
    site: Site | None  # of the last write
    values: dict[Key, float]
    times: dict[Key, int]
    is_final: bool  # what came next replaced it whole


class Variable:
    """Follows one name. A snapshot is taken whenever the code turns to something new with it."""

    def __init__(self, name: str, recording: Recording) -> None:
        self.name, self.recording, self.serial = name, recording, len(recording.writes)
        self.held: object = None
        self.values: dict[Key, float] = {}
        self.times: dict[Key, int] = {}
        self.site: Site | None = None
        self.written: dict[Site | None, set[Key]] = {}
        self.states: list[_State] = []

    def update(self, value: object, site: Site | None, caller: Site | None) -> None:
        new, old = entries(value), self.values
        if new == old:
            return
        changed = [k for k, x in new.items() if k not in old or not _is_same(x, old[k])]
        if not changed and len(new) == len(old):
            return
        is_rebound = value is not self.held
        is_anew = is_rebound or len(changed) == len(new)
        if is_anew or self._turns(site, changed):
            self._keep(is_final=is_anew)
        self.written.setdefault(site, set()).update(changed)
        writes = self.recording.writes
        for key in new if is_rebound else changed:
            self.times[key] = len(writes)
            writes.append(Write(new[key], self.name, site, caller))
        self.held, self.values, self.site = value, new, site

    def _turns(self, site: Site | None, changed: list[Key]) -> bool:
        """Whether a new line takes over, or an old one begins a second pass."""
        if site == self.site or site not in self.written:
            return site != self.site
        if self.written[site].isdisjoint(changed):
            return False
        self.written = {known: set() for known in self.written}
        return True

    def _keep(self, *, is_final: bool) -> None:
        if self.values and () not in self.values:
            self.states.append(_State(self.site, self.values, dict(self.times), is_final))

    def close(self) -> None:
        """Add the snapshots to the recording."""
        self._keep(is_final=True)
        for is_final in (False, True):
            states = [state for state in self.states if state.is_final == is_final]
            for state in states[:KEPT] + states[KEPT:][-KEPT:]:
                self.recording.snapshots += self._snapshots(state.values, state.times)
        for rows in self._histories([state for state in self.states if state.is_final]):
            values = {(t, *k): x for t, row in enumerate(rows) for k, x in row.values.items()}
            times = {(t, *k): x for t, row in enumerate(rows) for k, x in row.times.items()}
            self.recording.snapshots += self._snapshots(values, times)

    def _histories(self, states: list[_State]) -> Iterator[list[_State]]:
        """A row that a loop overwrites makes a table too, with the row from before the loop."""
        sites = [state.site for state in states]
        looping = [site for site in dict.fromkeys(sites) if sites.count(site) > 1] or sites[-1:]
        for site in looping:
            rows = states[: sites.index(looping[0])][-1:] + [s for s in states if s.site == site]
            if len(rows) > 1 and sum(len(row.values) for row in rows) <= LARGEST:
                yield rows

    def _snapshots(self, values: dict[Key, float], times: dict[Key, int]) -> Iterator[Snapshot]:
        """One for each length of path."""
        for depth in set(map(len, values)):
            keys = [key for key in values if len(key) == depth]
            columns = list(zip(*keys, strict=True))
            labels = [_labels(column) for column in columns]
            shape = tuple(map(len, labels))
            if math.prod(shape) > 4 * LARGEST:
                continue
            at = tuple([own[step] for step in c] for own, c in zip(labels, columns, strict=True))
            array, when = np.full(shape, np.nan), np.full(shape, -1)
            array[at], when[at] = [values[k] for k in keys], [times[k] for k in keys]
            names = tuple(tuple(map(plain_key, own)) for own in labels)
            yield Snapshot(self.name, self.serial, array, when, names)


def _is_same(one: float, other: float) -> bool:
    return one == other or (math.isnan(one) and math.isnan(other))


def _labels(column: tuple[Any, ...]) -> dict[Any, int]:
    """Numbers in their order, and anything else in the order in which it came."""
    distinct = list(dict.fromkeys(column))
    if all(isinstance(step, int | np.integer) for step in distinct):
        distinct.sort()
    return {step: at for at, step in enumerate(distinct)}
