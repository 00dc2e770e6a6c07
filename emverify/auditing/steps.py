"""One step of a run, put before the checker's judge and its diagnosis."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from emverify.auditing.report import Entry
from emverify.auditing.snapshots import Snapshots
from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.diagnosis.composing import explain
from emverify.checker.diagnosis.evidence import Evidence, messages
from emverify.checker.family import Trial, load_family, variants_for
from emverify.checker.judge import Numbers, Tolerance
from emverify.checker.precision import Floats, Indices
from emverify.checker.subjects.outcome import Outcome
from emverify.checker.textbook import Variant
from emverify.checker.verbs import contracts, variants
from emverify.checker.verbs.em import EM
from emverify.formal.models import HMM, PCFG, Model

SHOWN = 5
CAP = 2e-3  # a step with a larger relative error is wrong, whatever rounding may have done


def _family(model: Model) -> tuple[Any, list[Variant]]:
    """The textbook and the variants for a model: its family's, or those of any model."""
    if not isinstance(model, HMM | PCFG):
        return EM, variants.VARIANTS
    family = load_family("hmm" if isinstance(model, HMM) else "pcfg")
    return family.textbook, list(family.variants)


@dataclass(frozen=True)
class Step:
    """The run's next snapshot `got`, beside the exact step from `case`."""

    snapshots: Snapshots
    case: Case
    conventions: Conventions
    got: Floats
    tolerance: float | None

    @cached_property
    def em(self) -> EM:
        return _family(self.case.model)[0](self.case, self.conventions)  # type: ignore[no-any-return]

    @cached_property
    def expected(self) -> Numbers:
        """A declared tolerance replaces the relative one."""
        numbers = replace(contracts.step(self.em, self.snapshots.layout), cap=CAP)
        if self.tolerance is None:
            return numbers
        own = Tolerance(self.tolerance, numbers.tolerance.absolute)
        return replace(numbers, tolerance=own, worst=None, cap=np.inf)

    @cached_property
    def trial(self) -> Trial[Case]:
        work = sum(self.case.lengths) * 2 + len(self.got) / 100
        return Trial(
            self.case, self.expected, Outcome(), self.expected.judge(self.got), self.got, work
        )

    @property
    def is_right(self) -> bool:
        return not (self.trial.symptom or self.trial.verdict.drifts)

    def forgiving(self) -> "Step":
        """With the two habits of released libraries that need not be declared."""
        habits = replace(self.conventions, rounded_counts=True)
        zeros_stay = self.em.prior.any() and not self.got[self.case.values == 0].any()
        other = replace(self, conventions=replace(habits, keep_zeros=bool(zeros_stay)))
        return other if other.is_right else self

    @property
    def wrong(self) -> Indices:
        """The entries that are not those of the EM step. After a drift, those above the cap."""
        if not self.trial.symptom:
            return np.flatnonzero(abs(self.got / self.expected.values - 1) > CAP)
        return np.concatenate(list(self.trial.verdict.flaws.values()))

    def worst(self) -> tuple[Entry, ...]:
        """The wrong entries that are furthest off, NaN first."""
        distances = np.nan_to_num(abs(self.got - self.expected.values)[self.wrong], nan=np.inf)
        return tuple(map(self._entry, self.wrong[np.argsort(-distances, kind="stable")[:SHOWN]]))

    def _entry(self, at: int) -> Entry:
        exact = None if np.isnan(value := self.expected.values[at]) else float(value)
        return Entry(self.snapshots.name(at), self.snapshots.event(at), float(self.got[at]), exact)

    def known_variants(self) -> str | None:
        """The faults that give the wrong tables, as far as any are known.

        Those of the M-step come first, since they need no new pass over the corpus.
        """
        textbook, catalogue = _family(self.case.model)
        catalogue = variants_for("em_step", catalogue)
        quick = [variant for variant in catalogue if set(variant.changes) <= set(textbook.quick)]
        for tried in (quick, catalogue):
            evidence = Evidence(textbook, "step", tried, self.conventions)
            explanation = explain(evidence, [self.trial])
            rest = evidence.residual(self.trial, explanation)
            if rest is not None and not rest.symptom:
                break
        found = (
            evidence.wording(explanation, message, [self.trial])
            for message in messages(explanation)
        )
        return "; and ".join(found) or None
