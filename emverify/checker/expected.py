"""The exact answer with its tolerance, and the verdict on what came back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emverify.checker.cases import Floats

Indices = NDArray[np.intp]
NUMERIC = "wrong value", "not finite", "not zero", "finite for impossible data", "undefined"
WRONG, NOT_FINITE, NOT_ZERO, IMPOSSIBLE, UNDEFINED = NUMERIC
OPEN_ROW, MALFORMED, DRIFT = "open row", "malformed", "drift"


@dataclass(frozen=True)
class Verdict:
    """`symptom` is None for a right answer. `entries` index the flattened answer."""

    symptom: str | None = None
    error: float = 0.0  # the largest relative error
    excess: float = np.inf  # the largest error, as a multiple of its tolerance
    entries: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    message: str = ""


@dataclass(frozen=True)
class Numbers:
    """Each entry must be within `relative · |value| + absolute` of its value.

    An `open_rows` entry lists the indices of a row without counts: any distribution will do.
    """

    values: Floats
    relative: Any
    absolute: Any = 0.0
    open_rows: tuple[Indices, ...] = ()
    impossible: bool = False  # then a ValueError is right as well
    symptom: str = WRONG  # what a wrong value is called: one symptom does not hide another

    @property
    def is_degenerate(self) -> bool:
        return self.impossible or bool(self.open_rows)

    @property
    def tolerance(self) -> Floats:
        return self._tolerance(self.values)

    @property
    def determined(self) -> NDArray[np.bool_]:
        mask = np.ones(len(self.values), bool)
        for row in self.open_rows:
            mask[row] = False
        return mask

    def judge(self, got: Floats) -> Verdict:
        excess = self._excess(got, self.values)
        if (wrong := np.flatnonzero(excess > 1)).size:
            lost = wrong[~np.isfinite(got[wrong])]
            symptom, entries = (NOT_FINITE, lost) if lost.size else (self.symptom, wrong)
            return Verdict(symptom, np.inf, float(excess.max()), entries)
        for row in self.open_rows:
            slack = self.row_tolerance(row)
            if not (abs(got[row].sum() - 1) <= slack and got[row].min() >= -slack):
                return Verdict(OPEN_ROW, np.inf, entries=row)
        return Verdict(None, self._error(got), float(excess.max()))

    def agrees(self, got: Floats, other: Floats) -> bool:
        """Whether `got` is `other` within rounding. A NaN in `other` stands for anything."""
        return not (self._excess(got, other) > 1)[~np.isnan(other)].any()

    def row_tolerance(self, row: Indices) -> float:
        return float(np.broadcast_to(self.relative, self.values.shape)[row].max())

    def _tolerance(self, values: Floats) -> Floats:
        return np.asarray(
            self.relative * np.where(np.isinf(values), 0, abs(values)) + self.absolute
        )

    def _excess(self, got: Floats, values: Floats) -> Floats:
        ratio = abs(got - values) / self._tolerance(values)
        ratio[np.isnan(ratio)] = np.inf
        ratio[(got == values) | ~self.determined] = 0
        return ratio

    def _error(self, got: Floats) -> float:
        """The largest relative error of the entries that stand clear of their tolerance."""
        clear = self.determined & np.isfinite(self.values)
        clear &= self.relative * abs(self.values) >= 1e-3 * self.absolute
        clear &= self.values != 0
        return float(np.max(abs(got[clear] / self.values[clear] - 1), initial=0))


@dataclass(frozen=True)
class BestPath:
    """Any path will do whose `score`, a log-probability, is within `tolerance` of the best."""

    values: Floats  # one best path
    score: Callable[[Floats], float]
    tolerance: float
    impossible = is_degenerate = False

    def judge(self, got: Floats) -> Verdict:
        best = self.score(self.values)
        shortfall = max(best - self.score(got), 0)
        if shortfall <= self.tolerance:
            return Verdict(None, shortfall, shortfall / self.tolerance)
        message = f"the path has log-probability {self.score(got)!r}, and the best has {best!r}"
        entries = np.flatnonzero(got != self.values)
        return Verdict(WRONG, np.inf, shortfall / self.tolerance, entries, message)


Expected = Numbers | BestPath
