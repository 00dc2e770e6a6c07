"""What the recording of one failing call shows, and the words that say so."""

import math
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.diagnosis.evidence import NO_ANSWER
from emverify.checker.family import Function, Trial
from emverify.checker.judge import Numbers, Verdict
from emverify.checker.locating.matching import Match
from emverify.checker.locating.origins import Origins
from emverify.checker.locating.recording import Recording, Site, Write
from emverify.checker.locating.suspects import NAME, SHAPE, Inspection, Suspect
from emverify.checker.locating.tables import WatchedTable
from emverify.checker.locating.watching import RETURNED
from emverify.checker.report import Location
from emverify.checker.textbook import Variants


def right_tables(function: Function[Any], case: Any, variants: Variants = ()) -> list[WatchedTable]:
    if getattr(case, "steps", 1) > 1:  # a later step's tables are not those of the first
        return []
    textbook, verb = function.textbook(case, variants), function.signature.verb
    try:
        return [t for t in function.family.watchlist.tables(textbook, verb) if t.is_telling]
    except NO_ANSWER:
        return []


class WatchedCall:
    """What the recording of one failing call shows."""

    def __init__(
        self,
        function: Function[Any],
        trial: Trial[Any],
        verdict: Verdict,
        recording: Recording,
        others: Variants,
        *,
        is_probe: bool,
    ) -> None:
        self.function, self.trial, self.recording = function, trial, recording
        self.is_probe = is_probe
        self.wrong = np.concatenate(list(verdict.flaws.values()))
        self.parts = trial.expected.layout.tables
        flawed = np.concatenate(list(trial.verdict.flaws.values()))
        self.sound = {name for name, at in self.parts.items() if not np.isin(at, flawed).any()}
        self.sound -= {part for part in function.conventions.fixed if isinstance(part, str)}
        tables = right_tables(function, trial.case)
        excused = right_tables(function, trial.case, others) if others else []
        epsilon = function.conventions.precision.epsilon
        tolerance = max(min(verdict.size / 1000, 1e-6), 4096 * epsilon if epsilon < 1e-9 else 2e-5)
        self.inspection = Inspection(recording, tables, excused, self.sound, tolerance)
        same = min(1024 * epsilon, 2e-6)
        self.origins = Origins(recording, [*tables, *excused], self.inspection.blameless, same)
        self.suspect = self.inspection.first_wrong(self.origins, SHAPE if is_probe else NAME)

    def is_after_effect(self) -> bool:
        """Whether all that is left is a factor in a table that another fault has made wrong."""
        return self.suspect is not None and self.suspect.match.table in self.inspection.excused

    def location(self) -> Location | None:
        found = self._of_table(self.suspect) if self.suspect else self._of_answer()
        if found is None:
            return None
        write, variable, words = found
        arguments = self.function.arguments(self.trial.case).items()
        given = [
            textwrap.fill(
                f"  {n} = {notation.source(x, arrays=False)}", 96, subsequent_indent="    "
            )
            for n, x in arguments
        ]
        lines = [*self._right(), *words, "The code was watched on", *given]
        name = variable.rpartition(".")[2] if variable != RETURNED else None
        return write.site and location_at(write.site, name, "\n".join(lines))

    def _right(self) -> Iterator[str]:
        for match in self.inspection.witnesses():
            write = self.recording.writes[match.times.max()]
            if write.site:
                name = _name(match.snapshot.name, write.site)
                scaled = ", scaled" if (abs(match.shifts) > 1e-3).any() else ""
                yield f"{name} ({file_and_line(write.site)}) is right: {match.table.name}{scaled}."

    def _of_table(self, suspect: Suspect) -> tuple[Write, str, list[str]] | None:
        match, row, column = suspect.match, suspect.row, suspect.column
        written, computed = (self.recording.writes[t] for t in (suspect.written, suspect.computed))
        if written.site is None or computed.site is None:
            return None
        name = match.snapshot.name
        how = "which is left out at" if suspect.is_unwritten else "written at"
        words = [
            f"{_name(name, written.site)}, taken for {match.table.name}, is first wrong at"
            f" {_entry(match, row, column)}, {how} {file_and_line(written.site)}:",
            f"  {written.site.source}",
            f"It is {match.values[row, column]:.15g}, not {_right_value(match, row, column):.15g}.",
        ]
        if computed.site != written.site:
            words += [
                f"The error comes from {file_and_line(computed.site)}:",
                f"  {computed.site.source}",
            ]
        return computed, computed.variable if name == RETURNED else name, words

    def _of_answer(self) -> tuple[Write, str, list[str]] | None:
        """Where the answer is computed from right tables, or becomes NaN."""
        got, expected = self.trial.got, self.trial.expected
        if got is None or not self.wrong.size:
            return None
        at = int(self.wrong[0])
        part = next(name for name, places in self.parts.items() if at in places)
        if math.isnan(got[at]):
            time = self.origins.of_nan()
        elif self.inspection.vouches_for(part):
            time = self._computed(at) if isinstance(expected, Numbers) else None
            time = self._assembled(got[self.parts[part]], got[at]) if time is None else time
        else:
            return None
        if time is None or (site := (write := self.recording.writes[time]).site) is None:
            return None
        if self.is_probe and write.caller and self._also_gives_right(site):
            site = write.caller
            write = write._replace(site=site, variable=RETURNED)
        words = [f"The answer first goes wrong at {file_and_line(site)}:", f"  {site.source}"]
        if isinstance(expected, Numbers) and not math.isnan(right := expected.values[at]):
            words.append(
                f"In the end {expected.layout.entry(at)} is {got[at]:.15g}, not {right:.15g}."
            )
        return write, write.variable, words

    def _also_gives_right(self, site: Site) -> bool:
        """Whether a line computes a right table of the answer, so that its caller is at fault."""
        assert self.trial.got is not None
        written = {write.value for write in self.recording.writes if write.site == site}
        right = (self.trial.got[self.parts[part]].ravel().tolist() for part in self.sound)
        return any(map(written.issuperset, right))

    def _computed(self, at: int) -> int | None:
        got, expected = self.trial.got, self.trial.expected
        assert got is not None
        assert isinstance(expected, Numbers)
        places = next(places for places in self.parts.values() if at in places)
        if expected.rows is not None and expected.rows[at] >= 0:
            row = np.flatnonzero(expected.rows == expected.rows[at])
        else:  # a component's mean or covariance, or one number
            row = next(own for own in np.atleast_2d(places) if at in own).ravel()
        right = np.log(abs(expected.values[row]))
        if len(row) > 1 and (time := self.origins.of_row(np.log(abs(got[row])), right, [right])):
            return time
        same = np.flatnonzero(self.origins.values == got[at])
        is_new = same.size and self.recording.writes[same[0]].site and got[at] % 1
        return int(same[0]) if is_new and same[0] not in self.inspection.blameless else None

    def _assembled(self, part: Any, value: float) -> int | None:
        """When an entry was written in the first table that has all of this part's numbers.

        If that is one of the right tables, the fault lies in returning it.
        """
        numbers = np.sort(part, axis=None)
        copies = [
            one
            for one in self.recording.snapshots
            if np.array_equal(np.sort(one.values[one.times >= 0]), numbers)
        ]
        first = min(copies, key=lambda one: one.times.max(), default=None)
        right = (m.snapshot for m in self.inspection.matches if m.is_proportional)
        if first is not None and first not in right:
            return int(first.times[first.values == value].max())
        return self._returned(value)

    def _returned(self, value: float) -> int | None:
        """The first return of a number after the tables, unless it is an adapter's."""
        writes, witnesses = self.recording.writes, self.inspection.witnesses()
        tables = [match for match in witnesses if match.table.is_essential]
        after = max((int(match.times.max()) for match in tables), default=len(writes))
        times = (t for t in range(after, len(writes)) if writes[t][:2] == (value, RETURNED))
        if (time := next(times, None)) is None or writes[time].caller:
            return time
        own = {write.value for write in writes if write.site and not write.caller}
        has_table = any(own.issuperset(match.values[match.compared].tolist()) for match in tables)
        return time if has_table else None


def _right_value(match: Match, row: int, column: int) -> float:
    """In the code's own scale and logarithm."""
    log = float(match.right[row, column] + np.nan_to_num(match.scale[row], posinf=0))
    return math.exp(min(log, 700)) if match.unit is None else log / match.unit


def _entry(match: Match, row: int, column: int) -> str:
    table = match.table
    at = np.unravel_index(row * match.values.shape[1] + column, table.logs.shape)
    steps = (
        f"{axis} {table.labels[axis][k] if axis in table.labels else k}"
        for axis, k in zip(table.axes, at, strict=True)
    )
    return ", ".join(steps) + (f" of sentence {table.owner}" if table.owner else "")


def _name(variable: str, site: Site) -> str:
    return f"The result of `{site.function}`" if variable == RETURNED else f"`{variable}`"


def file_and_line(site: Site) -> str:
    return f"{Path(site.file).name}:{site.line}"


def location_at(site: Site, variable: str | None, text: str) -> Location:
    lines = (line for line in text.splitlines() if line.strip())  # a source may not be known
    return Location(site.file, site.line, variable, "\n".join(lines))
