"""The steps, likelihoods and dips of a mixture, or of an HMM that emits points."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from flint import arb
from joblib import Parallel, delayed

from emverify.auditing.points.snapshots import PointSnapshots, defect_of
from emverify.auditing.points.step import PointStep
from emverify.auditing.report import NOT_COPIED, StepVerdict
from emverify.auditing.reported import Truth, rounding_of
from emverify.checker.conventions import Conventions, require
from emverify.checker.families.distributions.case import PROBABILITIES, PointCase, diagonals
from emverify.checker.families.distributions.exact import ExactPoints, TooWideError
from emverify.checker.families.distributions.rounding import Rounding
from emverify.checker.families.distributions.textbook import PointEM
from emverify.formal.certified.shards import workers
from emverify.formal.display.progress import Advance
from emverify.formal.models.distributions.options import options_of
from emverify.formal.models.distributions.points import Points

WORTH_WORKERS = 3e6  # snapshots × points × means
REGULARISERS = "prior", "reg_covar", "min_covar"


class PointRun:
    """A `RecordedRun`. Its work is shared out by snapshots."""

    def __init__(
        self,
        snapshots: PointSnapshots,
        data: Any,
        declared: Mapping[str, Any],
        tolerance: float | None,
        n_jobs: int | None,
    ) -> None:
        self.parts, self.form, self.dtype = snapshots.parts, snapshots.form, snapshots.dtype
        self.tolerance, self.n_jobs = tolerance, n_jobs
        self.corpus = corpus = snapshots.model.read(data)
        assert isinstance(corpus, Points)
        if corpus.is_weighted:
            raise ValueError("an audit takes points without weights: repeat them instead")
        ends = [0, len(corpus)] if corpus.offsets is None else corpus.offsets
        self.sequences = tuple(corpus.floats[i:j] for i, j in pairwise(ends) if i < j)
        if not self.sequences:
            raise ValueError("the data holds no point")
        own = {"prior": declared["prior"] or 0, "dtype": self.dtype, "covariance": self.form}
        self.conventions = Conventions.of({**declared, **own})
        for name in self.conventions.parts():
            require("a part", name, snapshots.model.parts)
        snapshots.model.pseudo_counts(declared["prior"])  # refuse what `em_step` refuses
        options_of(snapshots.model, np.asarray, **{**declared, "fixed": self.conventions.fixed})

    def __len__(self) -> int:
        return len(self.parts)

    def _case(self, k: int) -> PointCase:
        """A new one each time, since a case keeps its balls."""
        return PointCase(self.parts[k], self.sequences, self.form)

    def _step(self, k: int) -> PointStep:
        """The last snapshot stands in for the one after it."""
        case = self._case(k)
        got = case.flat(self.parts[min(k + 1, len(self) - 1)])
        return PointStep(case, self.conventions, got, self.tolerance)

    def judge(self, advance: Advance) -> Iterator[tuple[StepVerdict, arb | None]]:
        first = self._case(0)
        is_large = len(self) * len(first.points) * first.parts[first.location].size > WORTH_WORKERS
        jobs = workers(self.n_jobs) if is_large or self.n_jobs is not None else 1
        tasks = (delayed(_judged)(k, self._step(k), k < len(self) - 1) for k in range(len(self)))
        is_first = True
        for verdict, score in Parallel(jobs, return_as="generator", max_nbytes=None)(tasks):
            if verdict.status == "wrong" and verdict.diagnosis is None:
                verdict = self._explained(verdict, thorough=is_first)
            is_first = is_first and verdict.ok
            advance(len(self.corpus))
            yield verdict, score

    def _explained(self, verdict: StepVerdict, *, thorough: bool) -> StepVerdict:
        step = replace(self._step(verdict.step), certified=False)
        for at in np.flatnonzero(~np.isfinite(step.rounding.em.log_likelihoods))[:1].tolist():
            cause = f"{self.corpus.name(at)} has probability 0"
            return replace(
                verdict, diagnosis=f"snapshot {verdict.step} has no EM step, for {cause}"
            )
        return replace(verdict, diagnosis=step.cause(thorough=thorough))

    def truth(self, k: int, score: float, dtype: str) -> Truth:
        """A run with a prior may report the objective."""
        em = PointEM(self._case(k), self.conventions)
        counts = {name: c for name, c in em.prior.items() if name not in em.fixed}
        logs = {name: np.log(em.case.parts[name]) for name in counts}
        if "probs" in logs:
            logs["probs"] += np.log1p(-em.case.parts["probs"])
        penalty = sum(np.where(c > 0, c * logs[name], 0).sum() for name, c in counts.items())
        forms = (score + penalty,) if counts else ()
        points, types = len(em.points), (self.dtype, dtype)
        own = rounding_of((score, *forms), points, self._terms, types, self.tolerance)
        densities = 0 if self.tolerance else np.nansum(Rounding(em).each_point)
        return Truth(score, own + min(densities, 1e-4 * max(abs(score), points)), forms)

    @property
    def _terms(self) -> float:
        """The rounded numbers that go into ln p(c)."""
        return sum(x.size + 2 * len(x) for x in self.sequences)

    def sizes(self) -> dict[str, float]:
        return {"points": sum(map(len, self.sequences)), "sequences": len(self.sequences)}

    def dip(self, verdict: StepVerdict, gain: float) -> str:
        """After a right step, the declaration that loses the most by itself, if the step does."""
        k, precision = verdict.step, self.conventions.precision
        noise = self._terms * (
            float(precision.rounding(0)) / 8 + max(map(self._off_one, (k, k + 1)))
        )
        if gain >= -noise:
            return "rounding"
        if not (verdict.ok and math.isfinite(gain)):
            return "real"
        declared = self.conventions.declared().keys() & REGULARISERS
        if not declared or self._gain(k, declared) > gain / 10:
            return "rounding"
        return min(sorted(declared), key=lambda name: self._gain(k, {name}))

    def _off_one(self, k: int) -> float:
        tables = (table for name, table in self.parts[k].items() if name in PROBABILITIES)
        return max(float(np.max(abs(table.sum(axis=-1) - 1))) for table in tables)

    def _gain(self, k: int, kept: set[str]) -> float:
        """That of the textbook's step with only these regularisers, and ∞ if it collapses."""
        conventions = Conventions.of(
            {**vars(self.conventions), **{name: 0 for name in REGULARISERS if name not in kept}}
        )
        em = PointEM(self._case(k), conventions)
        after = em.after(1)
        if defect_of(after.parts):
            return math.inf
        return float(np.sum(PointEM(after, conventions).log_likelihoods - em.log_likelihoods))

    def notes(self) -> Iterator[str]:
        first, flat = self.parts[0], self._case(0).flat
        if all(np.array_equal(flat(parts), flat(first)) for parts in self.parts):
            yield NOT_COPIED
        covs = self.parts[1].get("covs")
        if covs is not None and self.form == "full" and covs.shape[-1] > 1:
            is_diagonal = np.count_nonzero(covs) == diagonals(covs).size
            is_tied = covs.shape[-3] > 1 and (covs == covs[..., :1, :, :]).all()
            if is_diagonal or is_tied:
                yield "The covariances are diagonal or all alike: if so by design, declare it."


def _judged(k: int, step: PointStep, has_next: bool) -> tuple[StepVerdict, arb | None]:
    """The verdict on a step, as yet without a cause, and the ln p(c) of the snapshot before it."""
    verdict = StepVerdict(k, "unchecked")
    if defect_of(step.case.parts):
        return verdict, None
    with np.errstate(all="ignore"):
        try:
            if has_next and not step.rounding.is_possible:
                verdict = StepVerdict(k, "wrong")
            elif has_next:
                step = step.forgiving(keep_zeros=True) if step.case.is_hmm else step
                verdict = step.verdict(k)
                verdict = replace(verdict, status="wrong") if step.collapsed else verdict
            return verdict, ExactPoints.of(step.case).ball
        except TooWideError:
            return replace(verdict, diagnosis=f"snapshot {k} is too ill-conditioned"), None
