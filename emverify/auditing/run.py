"""`audit`: is each snapshot of a run the EM step from the one before it?"""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from flint import ctx

from emverify.auditing.causes import diagnose
from emverify.auditing.report import Audit, Verdict
from emverify.auditing.reported import Truth, judge_reported, read_reported
from emverify.auditing.rounding import NOISY_CEILING, Rounding
from emverify.auditing.snapshots import Snapshots, read_snapshots
from emverify.auditing.steps import Comparison
from emverify.checker.step import Step
from emverify.files.trace import read_trace
from emverify.formal.certified.progress import Advance, progress_bar
from emverify.formal.certified.results import Gain
from emverify.formal.certified.shards import Expectation, Shards, Task
from emverify.formal.certified.trajectory import difference, pseudo_counts
from emverify.formal.models import Corpus
from emverify.formal.models.table import Array
from emverify.formal.models.values import to_float

PRECISION = 128  # bits. Each E-step starts afresh from exact floats, so radii do not build up.


def audit(
    models: Any,
    corpus: Any,
    *,
    log_likelihoods: Any = None,
    fixed: Iterable[Any] = (),
    prior: Any = None,
    dtype: Any = None,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Audit:
    """Judge a run's snapshots: models, an HMM's `(start, trans, emit[, end])`, or an .npz path.

    `log_likelihoods` are the run's own, one for each snapshot. `fixed` and `prior` are those of
    `em_step`, and may also name an HMM's "start", "trans" and "emit". `dtype` is what the run
    computed in, if the snapshots do not show it. `tolerance` replaces the relative error that
    rounding excuses.
    """
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < 1):
        raise ValueError(f"tolerance must lie between 0 and 1, unlike {tolerance!r}")
    notes: list[str] = []
    if isinstance(models, str | os.PathLike):
        models, stored, ignored = read_trace(models)
        log_likelihoods = stored if log_likelihoods is None else log_likelihoods
        notes += [f"The archive's array {name!r} was not read." for name in ignored[:10]]
    corpus = Corpus.of(corpus)
    snapshots = read_snapshots(models, corpus, dtype)
    _check_corpus(snapshots, corpus)
    count = len(snapshots.values)
    own, epsilon = ([], 0.0) if log_likelihoods is None else read_reported(log_likelihoods, count)
    run = _Run(snapshots, corpus, fixed, prior, tolerance, n_jobs)
    with (
        progress_bar("audit", count * len(corpus), progress) as advance,
        ctx.workprec(PRECISION),
        np.errstate(all="ignore"),
    ):
        verdicts, scores = zip(*run.judge(advance), strict=True)
        truths = [run.truth(k, score, epsilon) for k, score in enumerate(scores)] if own else []
        reported = judge_reported(own, truths, snapshots.model, corpus) if own else ()
        steps = tuple(run.with_gain(verdict, scores, reported) for verdict in verdicts[:-1])
    if not steps[0].ok and all(np.array_equal(x, run.values[0]) for x in run.values):
        notes.append("All snapshots are equal: were the arrays copied when they were recorded?")
    return Audit(steps, scores, reported, snapshots.dtype.name, tuple(notes))


def _check_corpus(snapshots: Snapshots, corpus: Corpus) -> None:
    """A word that the arrays have no column for is a wrong input, not a wrong step."""
    if not len(corpus):
        raise ValueError("the corpus holds no sentence")
    if not any(map(snapshots.model.length, corpus)):
        raise ValueError("all sentences are empty, so any model would be the EM step")
    if snapshots.in_arrays:
        index = vars(snapshots.model)["word_index"]
        for position in np.flatnonzero(corpus.numbered(index) < 0)[:1]:
            words, ids, offsets = corpus.encoded
            k = int(np.searchsorted(offsets, position, side="right")) - 1
            raise ValueError(
                f"{corpus.name(k)} has the word {words[ids[position]]!r}, but the columns of emit"
                f" are the numbers 0 to {len(index) - 1}"
            )


class _Run:
    """The snapshots, and what was declared about the run."""

    def __init__(
        self,
        snapshots: Snapshots,
        corpus: Corpus,
        fixed: Any,
        prior: Any,
        tolerance: Any,
        jobs: Any,
    ) -> None:
        model = snapshots.model
        self.snapshots, self.corpus, self.values = snapshots, corpus, snapshots.values
        fixed = model.conditions(fixed)
        self.fixed = model.q.events.among(fixed)[snapshots.rows]
        extra = pseudo_counts(model, prior, fixed)
        self.prior = np.zeros(len(model.q)) if extra is None else np.array([*map(to_float, extra)])
        self.rounding = Rounding.of(model, corpus, snapshots.dtype, tolerance)
        self.shards = Shards(model, corpus, len(self.values), jobs, chained=False)

    @cached_property
    def off_one(self) -> list[float]:
        """How far from 1 the row sums of each snapshot are."""
        return [float(np.max(abs(self.snapshots.sums(values) - 1))) for values in self.values]

    def judge(self, advance: Advance) -> Iterator[tuple[Any, Any]]:
        """For each snapshot, the verdict on the step from it, and its ln p(c) if it is a model."""
        last, faults = len(self.values) - 1, 0
        least = -self.rounding.epsilon * self.rounding.longest * self.snapshots.ends
        tasks = {
            k: Task(np.maximum(values, 0) if values.min() < 0 else values, k < last)
            for k, values in enumerate(self.values)
            if np.isfinite(values).all() and (values >= least).all()
        }
        expectations = self.shards.expectations(list(tasks.values()), advance)
        for k in range(last + 1):
            if k not in tasks:
                advance(len(self.corpus))
                yield Verdict(k, "unchecked"), None
                continue
            found = next(expectations)
            verdict = self._verdict(k, found, first=not faults) if k < last else None
            faults += verdict is not None and not verdict.ok
            is_model = self.off_one[k] <= max(NOISY_CEILING, self.rounding.tolerance or 0)
            yield verdict, found.log_likelihood if is_model else None

    def _verdict(self, k: int, found: Expectation, *, first: bool) -> Verdict:
        if found.impossible is not None:
            cause = self.shards.error(np.maximum(self.values[k], 0), found.impossible)
            return Verdict(k, "wrong", diagnosis=f"snapshot {k} has no EM step, for {cause}")
        if min(ball.rel_accuracy_bits() for ball in found.counts) < 60:
            raise ValueError(f"the counts of snapshot {k} cannot be enclosed: a cycle is critical")
        snapshots, counts = self.snapshots, found.counts.astype(float)
        step = Step(self.values[k], counts, snapshots.rows, snapshots.parts, self.prior, self.fixed)
        seen = Comparison(snapshots, step, self.values[k + 1], self.rounding, found.deepest[0])
        seen = seen.on_support() if self.prior.any() and seen.wrong.any() else seen
        limit = float(seen.allowed.max())
        if not seen.wrong.any():
            return Verdict(k, "right", seen.error, limit)
        cause_found = diagnose(seen, self.corpus, found.deepest[1], thorough=first)
        return Verdict(k, "wrong", seen.error, limit, seen.worst(), cause_found)

    def _penalty(self, k: int, among: Array | bool = True) -> float:
        """Σ prior(a,b) · ln q(a|b)."""
        return float(self.prior @ np.log(np.where((self.prior > 0) & among, self.values[k], 1)))

    def truth(self, k: int, score: Any, epsilon: float) -> Truth | None:
        """A run with a prior may report the objective, with or without the Dirichlet's constant."""
        if score is None:
            return None
        value, forms = float(score), list[float]()
        if self.prior.any():
            forms = [value + self._penalty(k), value + self._penalty(k) + self._constant]
        size = max((abs(x) for x in (value, *forms) if math.isfinite(x)), default=0)
        return Truth(value, self.rounding.score(size, self.off_one[k], epsilon), tuple(forms))

    @cached_property
    def _constant(self) -> float:
        free = ~self.fixed
        totals = self.snapshots.sums((self.prior + 1) * free)
        each = sum(map(math.lgamma, self.prior[free] + 1))
        return float(sum(map(math.lgamma, totals[totals > 0])) - each)

    def with_gain(self, verdict: Verdict, scores: Any, reported: Any) -> Verdict:
        """The verdict with its certified gain, and the cause of a dip that the user can see."""
        k = verdict.step
        if scores[k] is None or scores[k + 1] is None or float(scores[k]) == -math.inf:
            return verdict
        gain = Gain(difference(scores[k + 1], scores[k]))
        dips = gain.sign == "negative" or _reports_dip(reported, k)
        return replace(verdict, gain=gain, dip=self._dip(verdict, float(gain)) if dips else None)

    def _dip(self, verdict: Verdict, gain: float) -> str:
        k = verdict.step
        noise = sum(self.rounding.storage(self.off_one[j]) for j in (k, k + 1))
        if gain >= -noise:
            return "rounding"
        if not self.prior.any():  # an EM step never loses, so only its rounding can
            return "rounding" if verdict.ok and math.isfinite(gain) else "real"
        live = (self.values[k] > 0) | (self.values[k + 1] > 0)
        bought = self._penalty(k + 1, live) - self._penalty(k, live)
        return "prior" if verdict.ok or gain + bought >= -noise else "real"


def _reports_dip(reported: Any, k: int) -> bool:
    """Whether the run's own likelihood falls from snapshot k to the next."""
    values: dict[int, float] = {}
    for at in range(k, min(k + 3, len(reported))):
        if reported[at].status in ("right", "previous"):
            values.setdefault(at - (reported[at].status == "previous"), reported[at].value)
    return bool(values.get(k + 1, math.nan) < values.get(k, math.nan))
