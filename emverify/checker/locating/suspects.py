"""Which of the code's tables are right, and which is the first that is not."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emverify.checker.locating.matching import SLICED, Match, best_match
from emverify.checker.locating.origins import Origins
from emverify.checker.locating.recording import Recording, Snapshot
from emverify.checker.locating.tables import WatchedTable
from emverify.checker.precision import Indices, Mask

SHAPE, NAME, NUMBERS = 1, 2, 3  # the kinds of evidence that a variable is meant to be a table


class Suspect(NamedTuple):
    """A wrong entry, the time at which it was written, and that at which it was computed."""

    match: Match
    row: int
    column: int
    written: int
    computed: int
    is_unwritten: bool = False  # then the times are those of the table's last write

    @property
    def began(self) -> int:
        return min(self.written, self.computed)


class Inspection:
    """`sound` names the tables of the answer that are right.

    A variable is not accused if it is one of the `excused` tables, which other faults give.
    """

    def __init__(
        self,
        recording: Recording,
        tables: Sequence[WatchedTable],
        excused: Sequence[WatchedTable],
        sound: Collection[str],
        tolerance: float,
    ) -> None:
        self.tables, self.excused, self.sound = tables, excused, sound
        self.writes = recording.writes
        self.copies: dict[object, list[Snapshot]] = {}  # a table is known by its first name
        for snapshot in sorted(recording.snapshots, key=lambda one: one.times.max()):
            self.copies.setdefault(_contents(snapshot), []).append(snapshot)
        pairs = ((one, table) for one, *_ in self.copies.values() for table in (*tables, *excused))
        self.matches = list(filter(None, (best_match(*pair, tolerance) for pair in pairs)))

    def _found(self, matches: Sequence[Match]) -> set[str]:
        """The tables of which there is one of these matches for every sentence."""
        seen = {(match.table.name, match.table.owner) for match in matches}
        missed = {table.name for table in self.tables if (table.name, table.owner) not in seen}
        return {table.name for table in self.tables} - missed

    @cached_property
    def proportional(self) -> set[str]:
        return self._found([match for match in self.matches if match.is_proportional])

    @cached_property
    def right(self) -> set[str]:
        return self._found([match for match in self.matches if match.is_right])

    def witnesses(self) -> list[Match]:
        """For each table that the code has computed rightly, the variable that shows it best."""
        best: dict[str, Match] = {}
        for match in sorted(self.matches, key=lambda m: (not m.is_named, -m.telling, m.misfit)):
            table = match.table
            if match.is_right and table.name in self.right and table in self.tables:
                best.setdefault(table.name, match)
        shown = (match for match in best.values() if not match.table.is_given)
        return sorted(shown, key=lambda match: match.times.max())

    def _feeds(self, name: str) -> tuple[str, ...]:
        return next((table.feeds for table in self.tables if table.name == name), ())

    @cached_property
    def blameless(self) -> Indices:
        """The times at which the entries of right tables were written."""
        right = (m.snapshot for m in self.matches if m.is_proportional)
        copies = (copy for one in right for copy in self.copies[_contents(one)])
        times = np.concatenate([[-1], *(copy.times.ravel() for copy in copies)])
        return times[times >= 0]

    def _leads_to(self, name: str, right: Collection[str]) -> bool:
        return any(fed in right or self._leads_to(fed, right) for fed in self._feeds(name))

    def _is_cleared(self, name: str) -> bool:
        """Whether something that is computed from it is right."""
        return self._leads_to(name, {*self.sound, *self.proportional})

    def sources(self, name: str) -> list[WatchedTable]:
        return [t for t in self.tables if name in (*t.feeds, *t.informs) and not t.is_given]

    def is_grounded(self, name: str) -> bool:
        """Whether all that goes into a table was seen to be right."""
        return all(
            table.name in self.proportional
            or self._leads_to(table.name, self.proportional)
            or (not table.is_essential and self.is_grounded(table.name))
            for table in self.sources(name)
        )

    def vouches_for(self, part: str) -> bool:
        """Whether a table of the answer is computed from tables that were seen to be right."""
        return bool(self.sources(part) and self.witnesses()) and self.is_grounded(part)

    def first_wrong(self, origins: Origins, least: int) -> Suspect | None:
        """Of the variables with the `least` evidence or more. A wrong factor is the last resort."""
        accused = list(self._accused(least))
        accused = [match for match in accused if _evidence(match) > SHAPE] or accused
        suspects = [self._suspect(match, match.wrong, origins) for match in accused]
        suspects = suspects or [
            self._suspect(m, m.misscaled[:, None] & ~np.isnan(m.gaps), origins)
            for m in self._misscaled()
        ]
        return min(suspects, key=lambda one: (one.began, -_evidence(one.match)), default=None)

    def _accused(self, least: int) -> Iterator[Match]:
        """Each variable is taken for one table, and each table for its best variables."""
        meant: dict[int, Match] = {}
        for match in sorted(self.matches, key=self._likeness, reverse=True):
            if match.wrong.any() and match.table in self.tables and self._may_be(match, least):
                meant.setdefault(match.snapshot.serial, match)
        for match in meant.values():
            rivals = (m for m in meant.values() if m.table.name == match.table.name)
            is_best = _evidence(match) == max(map(_evidence, rivals))
            if is_best and self.is_grounded(match.table.name):
                alike = (m for m in self.matches if match.is_like(m) and m.wrong.any())
                yield min(alike, key=lambda m: m.times.max())

    def _may_be(self, match: Match, least: int) -> bool:
        """Whether a variable that differs from a table may be the code's attempt at it."""
        table, good = match.table, [m for m in self.matches if m.is_proportional]
        if self._is_cleared(table.name):
            return False
        if table.is_given:
            return match.is_close
        own = [m for m in good if m.table.name == table.name]
        if any(m.table.owner == table.owner for m in own):
            return _spoils(match, own)
        is_minor = table.positions and not (table.is_essential or self.sources(table.name))
        if is_minor and not (match.is_named or match.is_close or match.telling > 1):
            return False
        others = [m for m in good if m.snapshot.serial == match.snapshot.serial]
        is_source = all(
            self._leads_to(m.table.name, [table.name]) and not m.is_named for m in others
        )
        return _evidence(match) >= least and (not others or (match.is_named and is_source))

    def _likeness(self, match: Match) -> tuple[float, ...]:
        names = [table.name for table in self.tables]
        place = names.index(match.table.name) if match.table.name in names else len(names)
        finished = np.unique(match.values).size
        return (
            _evidence(match),
            match.telling,
            -place,
            match.right_rows.sum(),
            -match.misfit,
            finished,
            match.times.max(),
        )

    def _misscaled(self) -> Iterator[Match]:
        odd = self.proportional - self.right
        for name in odd:
            fed = {t.name for t in self.tables if any(s.name == name for s in self.sources(t.name))}
            if odd.intersection(fed) or not self._is_cleared(name):
                own = [m for m in self.matches if m.table.name == name and m.is_proportional]
                done = {m.table.owner for m in own if m.is_right}
                yield max(
                    (m for m in own if m.table.owner not in done),
                    key=lambda m: (m.is_named, -m.table.owner, m.times.max()),
                )

    def _suspect(self, match: Match, wrong: Mask, origins: Origins) -> Suspect:
        table, scale = match.table, match.scale
        sources = {table.name, *(source.name for source in self.sources(table.name))}
        kin = (t for t in self.tables if t.name in sources or self._leads_to(t.name, sources))
        forms = [t for t in kin if t.owner == table.owner]
        others = [t.logs.reshape(wrong.shape) for t in forms if t.logs.shape == table.logs.shape]
        born = match.snapshot.serial
        birth = self.writes[born]
        found = []
        for row in np.flatnonzero(wrong.any(axis=1)).tolist():
            right = match.right[row] + np.nan_to_num(scale[row], posinf=0)
            errors = np.nan_to_num(abs(match.logs[row] - right), nan=np.inf, posinf=np.inf)
            is_shown = match.compared[row] & (errors > match.tolerance) & (match.logs[row] != right)
            column = int(np.argmax(is_shown if is_shown.any() else wrong[row]))
            written = int(match.times[row, column])
            alike = [form[row] - match.right[row] + right for form in others]
            got = np.where(match.compared[row], match.logs[row], np.nan)
            origin = None if table.is_whole else origins.of_row(got, right, alike)
            origin = origins.of_copy(written) if origin is None else origin
            computed = (
                origin if origin is not None and origin <= match.times[row].max() else written
            )
            found.append(Suspect(match, row, column, written, computed))
        last = int(match.times.max())
        is_blank = all(self.writes[one.written] == birth for one in found)
        if match.offset and math.isclose(match.offset, birth.value, rel_tol=1e-3):
            return found[0]._replace(written=born, computed=born)
        if is_blank and self.writes[last].site != birth.site:
            return found[0]._replace(written=last, computed=last, is_unwritten=True)
        return min(found, key=lambda one: one.began)


def _spoils(match: Match, right: Sequence[Match]) -> bool:
    """Whether a table that was right is then floored, say, or divided by the wrong sums."""
    if not match.is_named or match.times[match.compared].min() <= max(m.times.max() for m in right):
        return False
    return match.is_close or not any(not (abs(m.shifts) > 1e-3).any() for m in right)


def _contents(snapshot: Snapshot) -> object:
    return snapshot.values.shape, snapshot.values.tobytes()


def _evidence(match: Match) -> int:
    """Only a table along the sentence has a shape that tells something by itself."""
    held = match.values[match.compared]
    if match.misfit > 4:
        return 0
    numbers = NUMBERS * (match.telling > 0 or match.is_close)
    is_computed = bool((held[np.isfinite(held)] % 1).any())
    if not match.table.positions:
        return NUMBERS if match.is_close or match.offset else 0
    return numbers + NAME * match.is_named or SHAPE * (is_computed and match.misfit < SLICED)
