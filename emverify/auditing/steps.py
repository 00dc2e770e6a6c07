"""One step of a run, put before the checker's judge and its diagnosis."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self

import numpy as np

from emverify.auditing.floats import is_single
from emverify.auditing.report import Entry, StepVerdict
from emverify.checker.conventions import Conventions
from emverify.checker.diagnosis.composing import explain
from emverify.checker.diagnosis.evidence import Evidence, messages
from emverify.checker.family import Trial, variants_for
from emverify.checker.judge import Numbers, Tolerance
from emverify.checker.precision import Floats, Indices
from emverify.checker.subjects.outcome import Outcome
from emverify.checker.textbook import C, Textbook, Variant
from emverify.formal.models import Event

SHOWN = 5
CAP = 2e-3  # a step with a larger relative error is wrong, whatever rounding may have done


@dataclass(frozen=True)
class RecordedStep(ABC, Generic[C]):
    """The run's next snapshot `got`, as a flat answer, beside the exact step from `case`."""

    case: C
    conventions: Conventions
    got: Floats
    tolerance: float | None

    @abstractmethod
    def numbers(self) -> Numbers:
        """The exact step, with the checker's tolerance."""

    @abstractmethod
    def family(self) -> tuple[type[Textbook[C]], Iterable[Variant]]:
        """The textbook algorithm, and the known ways to get it wrong."""

    @abstractmethod
    def work(self) -> float:
        """The cost of a step, as a `Trial` counts it."""

    @abstractmethod
    def label(self, at: int) -> tuple[str, Event]:
        """An entry's name and its event."""

    @cached_property
    def expected(self) -> Numbers:
        """A declared tolerance replaces the relative one."""
        numbers = replace(self.numbers(), cap=CAP)
        if self.tolerance is None:
            return numbers
        own = Tolerance(self.tolerance, numbers.tolerance.absolute)
        return replace(numbers, tolerance=own, worst=None, cap=np.inf)

    @cached_property
    def trial(self) -> Trial[C]:
        verdict = self.expected.judge(self.got)
        return Trial(self.case, self.expected, Outcome(), verdict, self.got, self.work())

    @property
    def is_right(self) -> bool:
        return not (self.trial.symptom or self.trial.verdict.drifts)

    def forgiving(self, *, keep_zeros: bool) -> Self:
        """With the two habits of released libraries that need not be declared, if they help."""
        if self.is_right:
            return self
        habits = replace(self.conventions, rounded_counts=True, keep_zeros=keep_zeros)
        other = replace(self, conventions=habits)
        return other if other.is_right else self

    @cached_property
    def errors(self) -> Floats:
        """Each entry's difference, as a share of what it is measured against."""
        unit = self.expected.values if self.expected.scale is None else self.expected.scale
        return np.asarray(abs((self.got - self.expected.values) / unit))

    @property
    def wrong(self) -> Indices:
        """The entries that are not those of the EM step. After a drift, those above the cap."""
        if not self.trial.symptom:
            return np.flatnonzero(self.errors > CAP)
        return np.concatenate(list(self.trial.verdict.flaws.values()))

    def verdict(self, k: int, diagnosis: str | None = None) -> StepVerdict:
        """As the step from snapshot k."""
        error, limit = self.trial.verdict.error, self.trial.verdict.tolerance
        limit = min(limit, self.expected.cap)
        if self.is_right:
            return StepVerdict(k, "right", error, limit)
        return StepVerdict(k, "wrong", error, limit, self._worst(), diagnosis)

    def _worst(self) -> tuple[Entry, ...]:
        """The wrong entries that are furthest off, NaN first."""
        distances = np.nan_to_num(abs(self.got - self.expected.values)[self.wrong], nan=np.inf)
        return tuple(map(self._entry, self.wrong[np.argsort(-distances, kind="stable")[:SHOWN]]))

    def _entry(self, at: int) -> Entry:
        exact = None if np.isnan(value := self.expected.values[at]) else float(value)
        return Entry(*self.label(at), float(self.got[at]), exact)

    def single_precision(self) -> str | None:
        """The cause, if the step is wrong only because float32 was not declared."""
        is_close = self.conventions.dtype == "float64" and self.trial.verdict.error < 1e-3
        if not (is_close and is_single(self.got, printed=True)):
            return None
        return "the values have only float32 precision; if the run used it, save them as float32"

    def known_variants(self) -> str | None:
        """The faults that give the wrong tables, as far as any are known.

        Those of the M-step come first, since they need no new pass over the corpus. A fault
        in that pass would spoil more than one entry.
        """
        textbook, catalogue = self.family()
        catalogue = variants_for("em_step", catalogue)
        quick = [variant for variant in catalogue if set(variant.changes) <= set(textbook.quick)]
        for tried in (quick, catalogue):
            evidence = Evidence(textbook, "step", tried, self.conventions)
            explanation = explain(evidence, [self.trial])
            rest = evidence.residual(self.trial, explanation)
            if len(self.wrong) == 1 or (rest is not None and not rest.symptom):
                break
        found = (
            evidence.wording(explanation, message, [self.trial])
            for message in messages(explanation)
        )
        return "; and ".join(found) or None
