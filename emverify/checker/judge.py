"""Whether the difference between an answer and the exact one is rounding."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from emverify.checker import notation
from emverify.checker.languages.python import PYTHON, Language
from emverify.checker.layouts import Layout
from emverify.checker.precision import Floats, Indices, Mask

WRONG, NOT_FINITE = "wrong value", "not finite"
IMPOSSIBLE, UNDEFINED = "finite for impossible data", "undefined"
NUMERIC = WRONG, NOT_FINITE, IMPOSSIBLE, UNDEFINED
OPEN_ROW, MALFORMED, DRIFT = "open row", "malformed", "drift"
WIDEST = 3  # no loss excuses a factor above e³, or a 0 in place of a probability
CAP = 1e-3  # an answer with a larger relative error is never counted as verified


@dataclass(frozen=True)
class Verdict:
    """`flaws` has each symptom with the entries of the flat answer that show it, if any do."""

    flaws: Mapping[str, Indices] = field(default_factory=dict)
    message: str = ""
    error: float = np.inf  # the largest relative error
    size: float = np.inf  # the largest wrong difference, as a share of its table's largest entry
    excess: float = np.inf  # the largest error, as a multiple of its tolerance
    tolerance: float = 0.0  # the largest relative error that was allowed
    drifts: bool = False  # the error is above the cap, but honest code may lose as much

    @classmethod
    def of(cls, symptom: str, message: str) -> "Verdict":
        """For a call that gave no usable answer."""
        return cls({symptom: np.zeros(0, np.intp)}, message)

    @property
    def symptom(self) -> str | None:
        """The first symptom, or None for a right answer."""
        return next(iter(self.flaws), None)

    @cached_property
    def entries(self) -> Indices:
        """The entries with a wrong value, those of open rows apart."""
        wrong = (at for symptom, at in self.flaws.items() if symptom != OPEN_ROW)
        return np.concatenate([np.zeros(0, np.intp), *wrong])


class Expected(Protocol):
    """The right answer to one input."""

    @property
    def layout(self) -> Layout: ...

    @property
    def values(self) -> Floats:
        """The flat answer, with NaN where the mathematics leaves an entry open."""

    @property
    def regime(self) -> str:
        """The first regime that may ask for it."""

    @property
    def impossible(self) -> bool:
        """Whether the data has probability 0, so that a ValueError is right as well."""

    def taking(self, value: object) -> "Expected":
        """For a contract with several forms of answer, the one that `value` has."""

    def judge(self, got: Floats) -> Verdict: ...

    def varied(self, predictions: Mapping[str, Any]) -> "Expected":
        """With each of these tables taken from a varied textbook's answer."""

    def relaxed(self, share: float) -> "Expected":
        """Also allowing errors up to this share of each table's largest entry."""

    def difference(
        self, got: Floats, verdict: Verdict, exact: Sequence[str], language: Language = PYTHON
    ) -> str:
        """The first wrong entry, in words."""

    def assertions(self, verdict: Verdict, language: Language) -> list[str]:
        """Expressions that hold of a right answer, and not of the one with this verdict."""


class Tolerance(NamedTuple):
    """An entry may be off by the factor e^relative, and then by `absolute`."""

    relative: Floats | float
    absolute: Floats | float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Numbers:
    """An answer whose entries must each lie within `tolerance` of `values`.

    Each of `measured` runs a textbook algorithm on this input, and allows a multiple of what it
    loses. That takes time, so they are asked only about an error below the `worst` possible.
    """

    layout: Layout
    values: Floats
    tolerance: Tolerance
    measured: Sequence[Callable[[], Tolerance]] = ()
    worst: Tolerance | None = None
    scale: Floats | None = None  # what errors are relative to, if not to the values
    rows: Indices | None = None  # each entry's distribution, or −1. An open row may be any
    cap: float = CAP
    aside: Floats | float = 0.0  # differences that the user has set aside
    regime: str = "ordinary"
    impossible: bool = False

    def taking(self, value: object) -> Self:
        return self

    def judge(self, got: Floats) -> Verdict:
        gap = np.where(got == self.values, 0, abs(got - self.values))
        gap = np.where(self._open, 0, np.where(np.isnan(gap), np.inf, gap))
        for tolerance in self._tolerances(got, gap):
            excess = self._excess(got, gap, tolerance)
            improper = self._improper(got, tolerance)
            if not ((excess > 1) | improper & ~self._open).any():
                break
        wrong = excess > 1 if (excess > 1).any() else improper & ~self._open
        flaws = self._flaws(got, wrong, improper & self._open)
        clear = self._unit * tolerance.relative > 1e-3 * (tolerance.absolute + self.aside)
        beyond = np.maximum(gap - tolerance.absolute - self.aside, 0)
        sizes = (gap / self._largest)[wrong] if wrong.any() else improper
        slight = gap / self._largest < 1e-3 * float(np.max(sizes, initial=0))
        order = np.argsort(slight, kind="stable")  # an entry that may be mere rounding comes last
        return Verdict(
            {symptom: order[mask[order]] for symptom, mask in flaws.items() if mask.any()},
            error=float(np.max((gap / self._unit)[clear | wrong], initial=0)),
            size=float(np.max(sizes, initial=0)),
            excess=float(excess.max(initial=0)),
            tolerance=float(np.max(tolerance.relative, initial=0)),
            drifts=bool((beyond > self.cap * self._unit).any()),
        )

    def _flaws(self, got: Floats, wrong: Mask, open_rows: Mask) -> dict[str, Mask]:
        lost = wrong & ~np.isfinite(got)
        if self.impossible and np.isinf(self.values[wrong]).any():
            return {UNDEFINED if lost.any() else IMPOSSIBLE: wrong}
        return {NOT_FINITE: lost} if lost.any() else {WRONG: wrong, OPEN_ROW: open_rows}

    def _tolerances(self, got: Floats, gap: Floats) -> Iterator[Tolerance]:
        """Wider and wider ones, for as long as rounding could be the cause."""
        yield (widest := self.tolerance)
        if self.worst and (self._excess(got, gap, _widest(widest, self.worst)) <= 1).all():
            for measure in self.measured:
                yield (widest := _widest(widest, measure()))

    def _excess(self, got: Floats, gap: Floats, tolerance: Tolerance) -> Floats:
        """Each difference as a multiple of what is allowed. No factor takes a number to 0."""
        relative = np.minimum(tolerance.relative, WIDEST)
        share = abs(np.expm1(np.where(abs(got) < abs(self.values), -relative, relative)))
        excess = gap / (share * self._unit + tolerance.absolute + self.aside)
        return np.where(gap == 0, 0, np.where(np.isnan(excess), np.inf, excess))

    def _improper(self, got: Floats, tolerance: Tolerance) -> Mask:
        """The entries of the rows that are no distributions, however wide their own tolerance."""
        if self.rows is None:
            return np.zeros(len(got), bool)
        rows = self.rows + 1  # 0 for the entries that are in no row
        slack = np.max(tolerance.relative, initial=0) + np.max(self.aside, initial=0)
        off = ~(abs(np.log(np.bincount(rows, got, minlength=1))) <= slack)
        off[rows[got < -slack]] = True
        off[0] = False
        return off[rows]

    @cached_property
    def _open(self) -> Mask:
        return np.isnan(self.values)

    @cached_property
    def _unit(self) -> Floats:
        unit = abs(self.values) if self.scale is None else self.scale
        return np.where(np.isfinite(unit), unit, 0)

    @cached_property
    def _largest(self) -> Floats:
        largest = np.ones(len(self.values))
        for places in self.layout.tables.values():
            largest[places] = np.max(self._unit[places], initial=0) or 1
        return largest

    def varied(self, predictions: Mapping[str, Any]) -> Self:
        """A variant need not give distributions, but a row that it leaves open must stay one."""
        values = self.values.copy()
        for name, prediction in predictions.items():
            values[self.layout.tables[name]] = prediction[self.layout.tables[name]]
        rows = None if self.rows is None else np.where(self._open & np.isnan(values), self.rows, -1)
        moved = np.nan_to_num(abs(values - np.nan_to_num(self.values)), posinf=0)
        scale = None if self.scale is None else self.scale + moved
        return replace(self, values=values, rows=rows, scale=scale)

    def relaxed(self, share: float) -> Self:
        return replace(self, aside=share * self._largest)

    def difference(
        self, got: Floats, verdict: Verdict, exact: Sequence[str], language: Language = PYTHON
    ) -> str:
        at = int(next(iter(verdict.flaws.values()))[0])
        name = language.entry(self.layout, at)
        value, gap = float(self.values[at]), got[at] - self.values[at]
        if self._open[at]:
            row = got[self._row(at)].tolist()[:8]
            return f"the row of {name} has no counts, so any distribution will do, but not {row}"
        if self.rows is not None and verdict.excess <= 1:
            return f"the row of {name} sums to {got[self._row(at)].sum():.10g}, not 1"
        is_plain = exact[at] in (repr(value), f"{value:.0f}")
        right = exact[at] if is_plain else f"{exact[at]} = {value!r}"
        text = f"{name} is {float(got[at])!r}, not {right}"
        if not np.isfinite(gap):
            return text
        allowed = self._allowed(at, verdict)
        return f"{text} (off by {abs(gap):.2g}, where rounding allows {allowed:.2g})"

    def assertions(self, verdict: Verdict, language: Language) -> list[str]:
        wrong = next(iter(verdict.flaws.values()))
        chosen = (wrong if len(wrong) else np.flatnonzero(~self._open))[:4].tolist()
        entries = [self._assertion(at, verdict, language) for at in chosen if not self._open[at]]
        if not chosen or self.rows is None or not 0 < len(self._row(chosen[0])) <= 12:
            return entries
        row = [language.entry(self.layout, at) for at in self._row(chosen[0])]
        slack = f"{max(verdict.tolerance, np.max(self.tolerance.relative)):.2g}"
        proper = language.distribution(row, slack)
        if verdict.symptom == OPEN_ROW:
            return proper
        return entries if verdict.excess > 1 else [*entries, *proper]

    def _assertion(self, at: int, verdict: Verdict, language: Language) -> str:
        value, entry = float(self.values[at]), language.entry(self.layout, at)
        if np.isinf(value):
            return language.infinite(entry, "-" if value < 0 else "")
        # Beside a gross error no loss was measured, so mended code gets room for one.
        allowed = self._allowed(at, verdict)
        slack = np.clip(1e-4 * verdict.size * self._largest[at], allowed, 100 * allowed)
        return language.near(entry, notation.number(value, ulps=4), f"{slack:.2g}")

    def _allowed(self, at: int, verdict: Verdict) -> float:
        relative, absolute = (np.broadcast_to(x, self.values.shape)[at] for x in self.tolerance)
        widest = max(relative, verdict.tolerance) if self.measured else relative
        return float(widest * self._unit[at] + absolute)

    def _row(self, at: int) -> Indices:
        assert self.rows is not None
        return np.flatnonzero((self.rows == self.rows[at]) & (self.rows >= 0))


def _widest(one: Tolerance, other: Tolerance) -> Tolerance:
    """A loss that could not be measured, and is NaN, allows nothing more."""
    return Tolerance(*map(np.fmax, one, other))
