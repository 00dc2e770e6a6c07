"""What an audit finds, as objects, as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from flint import arb

from emverify.formal import display
from emverify.formal.certified.results import Gain, certain
from emverify.formal.models import Event

DIPS = {
    "real": "a real dip",
    "rounding": "a dip by rounding",
    "prior": "a dip due to the prior",
    "reg_covar": "a dip due to reg_covar",
    "min_covar": "a dip due to min_covar",
}
NOT_COPIED = "All snapshots are equal: were the arrays copied when they were recorded?"


@dataclass(frozen=True)
class Entry:
    """A wrong parameter. `exact` is None in a row without counts, where any distribution does."""

    name: str
    event: Event
    got: float
    exact: float | None


@dataclass(frozen=True)
class Reported:
    """A log-likelihood that the run gave: right, previous, wrong, missing or unchecked."""

    value: float
    status: str
    diagnosis: str | None = None


@dataclass(frozen=True)
class StepVerdict:
    """The step from snapshot `step` to the next: right, wrong, or unchecked after a broken one.

    `error` is the largest relative error of an entry, and `tolerance` what rounding excuses.
    `gain` encloses the change of ln p(c), and a `dip` is one of `DIPS`.
    """

    step: int
    status: str
    error: float | None = None
    tolerance: float | None = None
    worst: tuple[Entry, ...] = ()
    diagnosis: str | None = None
    gain: Gain | None = None
    dip: str | None = None

    @property
    def ok(self) -> bool:
        return self.status == "right"


@dataclass(frozen=True, repr=False)
class Audit:
    """A verdict for each step. `log_likelihoods` are balls, or None for a snapshot that is broken.

    `reported` judges the run's own log-likelihoods, and is empty if it gave none.
    """

    steps: tuple[StepVerdict, ...]
    log_likelihoods: tuple[arb | None, ...]
    reported: tuple[Reported, ...]
    dtype: str
    notes: tuple[str, ...] = ()

    @property
    def first_fault(self) -> int | None:
        """k, if the step from snapshot k to k + 1 is the first wrong one."""
        return next((step.step for step in self.steps if not step.ok), None)

    @property
    def ok(self) -> bool:
        """Whether every step is the EM step, and no reported likelihood is wrong or stale."""
        return self.first_fault is None and not self._with("wrong") and not self._lags_at_times

    def __bool__(self) -> bool:
        return self.ok

    @property
    def _lags_at_times(self) -> bool:
        """A steady lag is a way to record. Its first and last value may be filled in otherwise."""
        return {"right", "previous"} <= {value.status for value in self.reported[1:-1]}

    def _with(self, status: str) -> list[int]:
        return [k for k, value in enumerate(self.reported) if value.status == status]

    def to_dict(self) -> dict[str, Any]:
        """What `emverify audit --json` prints."""
        return {
            "ok": self.ok,
            "first_fault": self.first_fault,
            "steps": list(map(self._step_dict, self.steps)),
            "log_likelihoods": [None if x is None else float(x) for x in self.log_likelihoods],
            "reported": list(map(asdict, self.reported)),
            "dtype": self.dtype,
            "notes": list(self.notes),
        }

    def _step_dict(self, step: StepVerdict) -> dict[str, Any]:
        gain = step.gain
        return vars(step) | {
            "ok": step.ok,
            "worst": [{"name": e.name, "got": e.got, "exact": e.exact} for e in step.worst],
            "gain": gain and float(gain),
            "gain_sign": gain and gain.sign,
            "gain_bound": gain and gain.bound,
            "reported": self.reported[step.step + 1].status if self.reported else None,
        }

    def __repr__(self) -> str:
        return "\n".join([display.as_text(self._grid()), "", *self._findings(), *self.notes])

    def _repr_html_(self) -> str:
        text = display.escape("\n".join([*self._findings(), *self.notes]))
        return f"{display.as_html(self._grid())}<pre>{text}</pre>"

    def _grid(self) -> display.Grid:
        scores = ["" if x is None else certain(x, 12) for x in self.log_likelihoods]
        said = [value.status for value in self.reported] or [""] * len(scores)
        head = ["step", "EM step", "log-likelihood", "reported", "gain", ""]
        rows = [head, ["start", "", scores[0], said[0], "", ""]]
        for k, step in enumerate(self.steps, 1):
            status = "WRONG" if step.status == "wrong" else step.status
            gain, dip = repr(step.gain) if step.gain else "", DIPS.get(step.dip or "", "")
            rows.append([f"{k - 1} -> {k}", status, scores[k], said[k], gain, dip])
        return rows if self.reported else [row[:3] + row[4:] for row in rows]

    def _findings(self) -> Iterator[str]:
        if self.first_fault is None:
            limit = max(step.tolerance or 0 for step in self.steps)
            yield f"Every step is the EM step, within {self.dtype} rounding ({limit:.1e})."
        else:
            yield from _fault(self.steps[self.first_fault])
        if self._with("previous"):
            yield "A likelihood marked `previous` is that of the snapshot before its step."
        if self._lags_at_times:
            yield "Only some lag, so they are stale, or the run changed how it records."
        for k in self._with("wrong")[:1]:
            value, cause = self.reported[k].value, self.reported[k].diagnosis
            yield (
                f"The likelihood reported for snapshot {k} is wrong: {value:.16g}, not"
                f" {certain(self.log_likelihoods[k], 16)}{f'; {cause}' if cause else ''}."
            )


def _fault(step: StepVerdict) -> Iterator[str]:
    yield f"The first {step.status} step is from snapshot {step.step} to {step.step + 1}."
    if step.diagnosis:
        yield f"Cause: {step.diagnosis}."
    if step.worst:
        rows = [
            [e.name, f"{e.got:.12g}", "any distribution" if e.exact is None else f"{e.exact:.12g}"]
            for e in step.worst
        ]
        yield display.as_text([["entry", "got", "exact"], *rows])
