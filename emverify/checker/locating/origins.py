"""Follow a wrong number back, through copies, logarithms and scaling, to where it was computed."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from emverify.checker import notation
from emverify.checker.locating.matching import UNITS
from emverify.checker.locating.recording import Recording
from emverify.checker.locating.tables import WatchedTable
from emverify.checker.precision import Floats, Indices

NEIGHBOURS = 40  # how many writes of one line may lie between two entries of a row


class Origins:
    """Times are places in `recording.writes`. Numbers within `tolerance` are the same number."""

    def __init__(
        self,
        recording: Recording,
        tables: Sequence[WatchedTable],
        blameless: Indices,
        tolerance: float,
    ) -> None:
        self.writes, self.tables, self.tolerance = recording.writes, tables, tolerance
        self.values = np.array([write.value for write in self.writes])
        self.blameless = [at for at in blameless.tolist() if self.writes[at].site]
        self.readings = [
            np.log(abs(self.values)),
            *(self.values * unit for unit in UNITS[1:3] if unit),
        ]

    @cached_property
    def _by_line(self) -> tuple[Indices, Indices]:
        """The times, sorted by line and variable, and a number for each one's line and variable."""
        numbers: dict[object, int] = {}
        lines = np.array(
            [
                numbers.setdefault((write.variable, write.site), len(numbers))
                for write in self.writes
            ]
        )
        order = np.argsort(lines, kind="stable")
        return order, lines[order]

    def of_number(self, log: float) -> int | None:
        """When e^log was first written, unless it is a number that right code may have too."""
        if not math.isfinite(log) or _is_round(log):
            return None
        if any((abs(table.logs - log) <= self.tolerance).any() for table in self.tables):
            return None
        return self._first(np.flatnonzero(abs(x - log) <= self.tolerance) for x in self.readings)

    def of_ratio(self, log: float) -> int | None:
        """When one line first wrote two numbers with the ratio e^log, on the same condition."""
        if not math.isfinite(log) or abs(log) < 1e-3 or self._is_right_ratio(log):
            return None
        order, lines = self._by_line
        found = []
        for logs in (reading[order] for reading in self.readings):
            for lag in range(1, NEIGHBOURS):
                is_pair = abs(abs(logs[lag:] - logs[:-lag]) - abs(log)) <= self.tolerance
                found.append(order[lag:][is_pair & (lines[lag:] == lines[:-lag])])
        if (time := self._first(found)) is None:
            return None
        return self.of_copy(time) or time

    def of_copy(self, time: int) -> int | None:
        """When the very same number was first written, unless that was in a right table."""
        same = np.flatnonzero(self.values == self.values[time])
        if not same.size or not self.values[time] % 1 or _is_round(self.readings[0][time]):
            return None
        return int(same[0]) if self._first([same]) == same[0] else None

    def of_nan(self) -> int | None:
        """When NaN was first computed, rather than spelt out."""
        times = np.flatnonzero(np.isnan(self.values)).tolist()
        sites = ((time, self.writes[time].site) for time in times)
        return next((t for t, site in sites if site and "nan" not in site.source.lower()), None)

    def _is_right_ratio(self, log: float) -> bool:
        ratios = (table.by_row[:, :, None] - table.by_row[:, None, :] for table in self.tables)
        return any((abs(own - log) <= self.tolerance).any() for own in ratios)

    def _first(self, found: Iterable[Indices]) -> int | None:
        times = np.setdiff1d(np.concatenate(list(found)), self.blameless)
        return int(times.min()) if times.size and self.writes[times.min()].site else None

    def of_row(self, got: Floats, right: Floats, forms: Sequence[Floats]) -> int | None:
        """When a row of logarithms first had its error, in any of the row's right `forms`.

        An error that all entries share is followed only through copies, since a division may
        have made it.
        """
        errors = got - right
        errors[~np.isfinite(errors)] = np.nan
        if np.isnan(errors).all():
            return None
        low, high = int(np.nanargmin(errors)), int(np.nanargmax(errors))
        worst, spread = int(np.nanargmax(abs(errors))), errors[high] - errors[low]
        ratios = [form[high] - form[low] + spread for form in forms]
        is_shared = spread <= max(10 * self.tolerance, 1e-6 * abs(errors[worst]))
        times = [] if is_shared else list(filter(None, map(self.of_ratio, ratios)))
        numbers = (form[worst] + errors[worst] for form in forms)
        return min(times or filter(None, map(self.of_number, numbers)), default=None)


def _is_round(log: float) -> bool:
    near = notation.fraction(math.exp(min(log, 700)), ulps=8)
    return near is not None and near.denominator <= 12
