"""Compare a snapshot with a right table, in whichever layout, scale and logarithm fits best."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emverify.checker.locating.recording import Snapshot
from emverify.checker.locating.tables import WatchedTable, is_varied
from emverify.checker.precision import Floats, Indices, Mask

UNITS = None, 1.0, math.log(2), -1.0, math.log(10)  # of a logarithm; None is for plain numbers
NOTHING = -1e4  # a logarithm below this stands for that of 0
SLICED = 2  # the misfit of a table that is part of a larger one
COVERED = 0.6  # the share of a table's entries that code must have


@dataclass(frozen=True, eq=False)
class Match:
    """A snapshot in a table's layout. The arrays have one line for each of the table's rows."""

    table: WatchedTable
    snapshot: Snapshot
    values: Floats
    times: Indices
    unit: float | None
    tolerance: float
    misfit: int  # how far the layout is from the plainest

    @cached_property
    def right(self) -> Floats:
        return self.table.by_row

    @cached_property
    def logs(self) -> Floats:
        logs = np.log(self.values) if self.unit is None else self.values * self.unit
        return np.where((logs < NOTHING) & np.isneginf(self.right), -np.inf, logs)

    @cached_property
    def compared(self) -> Mask:
        return (self.times >= 0) & ~np.isnan(self.right)

    @cached_property
    def gaps(self) -> Floats:
        """ln(got / right), or NaN where that is not finite."""
        gaps = self.logs - self.right
        return np.where(self.compared & np.isfinite(gaps), gaps, np.nan)

    @cached_property
    def shifts(self) -> Floats:
        """ln of each row's factor."""
        is_scaled = self.table.rows and not self.table.is_whole
        return np.fmax.reduce(self.gaps, axis=1) if is_scaled else np.zeros(len(self.gaps))

    @cached_property
    def wrong(self) -> Mask:
        """The entries that are wrong whatever the factor of their row."""
        agree = (abs(self.gaps - self.shifts[:, None]) <= self.tolerance) | (
            self.logs == self.right
        )
        return np.asarray(self.compared & ~agree)

    @cached_property
    def right_rows(self) -> Mask:
        return np.asarray(self.compared.any(axis=1) & ~self.wrong.any(axis=1))

    @cached_property
    def telling(self) -> int:
        """The number of right rows that cannot be right by chance."""
        if self.table.is_whole:
            return int(self.right_rows.sum()) // 3
        known = np.where(np.isnan(self.gaps), np.nan, self.right)
        return int((self.right_rows & is_varied(known)).sum()) * (1 if self.table.rows else 2)

    @cached_property
    def is_proportional(self) -> bool:
        """Whether it is right but for the factors of its rows, and not by chance."""
        lacking = is_varied(self.right) & ~self.compared.any(axis=1)
        if self.table.is_essential and self.table.positions == 1 and lacking.any():
            return False  # a recurrence that is one position off may be another form of the table
        return self.telling > (self.misfit >= SLICED) and not self.wrong.any()

    @cached_property
    def is_close(self) -> bool:
        """Whether it is all but right, as after a small floor."""
        got, right = (np.exp(logs[self.compared]) for logs in (self.logs, self.right))
        return bool((abs(got - right) < 1e-3 * right.max()).all())

    @cached_property
    def offset(self) -> float:
        """The constant that was added to every entry, or 0."""
        gaps = (self.values - np.exp(self.right))[self.compared]
        return float(gaps[0]) if len(gaps) > 1 and np.ptp(gaps) < 1e-4 * gaps[0] else 0.0

    @cached_property
    def is_named(self) -> bool:
        """Whether the variable is called, or sums to 1, as this table does."""
        name = self.snapshot.name.rpartition(".")[2].lower()
        if self.table.is_shares and np.allclose(self.values.sum(axis=1), 1):
            return True
        return bool(self.table.called and re.search(self.table.called, name))

    @cached_property
    def scale(self) -> Floats:
        """For each row, ln of the factor that the code seems to intend."""
        if self.table.is_whole or not self.table.rows:
            return np.zeros(len(self.values))
        rows = np.where(np.isnan(self.right), -np.inf, self.right)
        shape = self.table.logs.shape[: self.table.rows]
        known = [np.broadcast_to(scale, shape).ravel() for scale in self.table.scales or (0.0,)]
        own = [-np.logaddexp.reduce(rows, axis=1), -rows.max(axis=1)]
        usable = self.right_rows & ~np.isnan(self.shifts)
        first = np.argmin(np.where(usable, self.times.max(axis=1), np.inf))
        anchored = [s + self.shifts[first] - s[first] for s in known]
        anchored = anchored if usable.any() and not self.table.is_absolute else []
        return max([*known, *own, *anchored], key=lambda s: self._follows(s)[usable].sum())

    def _follows(self, scale: Floats) -> Mask:
        return np.asarray(abs(self.shifts - scale) <= self.tolerance)

    @cached_property
    def misscaled(self) -> Mask:
        """The rows whose factor breaks the rule of the others. A first row may be all ones."""
        if self.table.scales is None or not self.table.rows:
            return np.zeros(len(self.values), bool)
        is_even = (self.right == self.right[:, :1]).all(axis=1) & (self.right.shape[1] > 1)
        return np.asarray(~(self._follows(self.scale) | np.isnan(self.shifts) | is_even))

    @property
    def is_right(self) -> bool:
        return self.is_proportional and not self.misscaled.any()

    def is_like(self, other: "Match") -> bool:
        """Whether the other has the same name and errors, but for the factors of its rows."""
        if (other.table, other.snapshot.name) != (self.table, self.snapshot.name):
            return False
        ours, theirs = (match.gaps - match.shifts[:, None] for match in (self, other))
        return bool(np.allclose(ours, theirs, rtol=0, atol=self.tolerance, equal_nan=True))

    @cached_property
    def merit(self) -> tuple[int, ...]:
        """Of the layouts of one snapshot, that with the most merit is the code's."""
        alike = self.compared & (np.isfinite(self.logs) == np.isfinite(self.right))
        unlike = int(self.compared.sum() - alike.sum())
        right = int(self.right_rows.sum())
        return not self.wrong.any(), self.telling, -unlike, right, int(alike.sum()), -self.misfit


def best_match(snapshot: Snapshot, table: WatchedTable, tolerance: float) -> Match | None:
    """None if the snapshot has not the table's shape."""
    held = snapshot.values[snapshot.times >= 0]
    finite = held[np.isfinite(held)]
    if table.is_whole and (finite % 1).any():
        return None
    units = [None] if table.is_whole else UNITS[1:] if (held < 0).any() else UNITS[:2] + UNITS[3:4]
    rows = len(table.by_row)
    wanted = ~np.isnan(table.logs) & ~np.isneginf(table.logs)
    best = None
    for values, times, misfit in _layouts(snapshot, table):
        if ((times >= 0) & wanted).sum() < max(COVERED * wanted.sum(), 1):
            continue
        arrays = values.reshape(rows, -1), times.reshape(rows, -1)
        for unit in units:
            match = Match(table, snapshot, *arrays, unit, tolerance, misfit)
            best = match if best is None or match.merit > best.merit else best
    return best


def _layouts(snapshot: Snapshot, table: WatchedTable) -> Iterator[tuple[Floats, Indices, int]]:
    """Axes of one entry do not count. One more axis may be for the sentence, or a field's name."""
    shape, labels = table.logs.shape, snapshot.labels
    ours = [axis for axis, size in enumerate(shape) if size > 1]
    theirs = [axis for axis, own in enumerate(labels) if len(own) > 1]
    if len(theirs) - len(ours) not in (0, 1) or not ours:
        return
    for order in itertools.permutations(theirs, len(ours)):
        others = [axis for axis in range(len(labels)) if axis not in order]
        extra = [labels[axis] for axis in others if axis in theirs]
        if any(len(own) > 2 and not isinstance(own[0], str) for own in extra):
            continue
        ways = [list(_ways(labels[b], table, a)) for a, b in zip(ours, order, strict=True)]
        sizes = [len(labels[axis]) for axis in order]
        for choice in itertools.product(*ways):
            at = np.ix_(*(places for places, _ in choice))
            absent = sum(places < 0 for places in at) > 0
            misfit = sum(cost for _, cost in choice) + SLICED * len(extra)
            values, times = (
                array.transpose(*others, *order).reshape(-1, *sizes)
                for array in (snapshot.values, snapshot.times)
            )
            for part, when in zip(values, times, strict=True):
                yield part[at].reshape(shape), np.where(absent, -1, when[at]).reshape(shape), misfit


def _ways(labels: tuple[Any, ...], table: WatchedTable, axis: int) -> Iterator[tuple[Indices, int]]:
    """Where the code may keep each entry of one axis, or −1, and how unusual that would be."""
    size, held = table.logs.shape[axis], len(labels)
    names, plain = table.labels.get(table.axes[axis], ()), np.arange(size)
    if set(labels) & set(names):
        yield np.array([labels.index(name) if name in labels else -1 for name in names]), 0
    elif axis < table.positions and size - 1 <= held <= size + 2:
        orders = [plain, plain[::-1]] if table.positions == 1 else [plain]
        for (turned, order), shift in itertools.product(enumerate(orders), (0, 1, -1)):
            places = np.where((order + shift >= 0) & (order + shift < held), order + shift, -1)
            if (places >= 0).sum() == min(size, held):
                yield places, turned + abs(shift) + 2 * abs(held - size)
    elif held == size:
        yield plain, 0
    elif held == size + 1 and axis >= table.positions:
        yield from ((plain + shift, 3) for shift in (0, 1))
