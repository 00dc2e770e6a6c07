"""What an audit needs to know of a run, whatever its model, and what it concludes from that."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from flint import arb

from emverify.auditing.report import Audit, Reported, StepVerdict
from emverify.auditing.reported import Scores, Truth, judge_reported
from emverify.formal.certified.results import Gain
from emverify.formal.certified.trajectory import difference
from emverify.formal.display.progress import Advance, progress_bar
from emverify.formal.models import Corpus
from emverify.formal.numbers.balls import working_precision

PRECISION = 128  # bits. Each E-step starts afresh from exact floats, so radii do not build up.


class RecordedRun(Protocol):
    """Snapshots, their data, and what was declared about them."""

    dtype: str
    corpus: Corpus

    def __len__(self) -> int:
        """The number of snapshots."""

    def judge(self, advance: Advance) -> Iterator[tuple[StepVerdict, arb | None]]:
        """For each snapshot, the verdict on the step from it, and its ln p(c) if it is a model."""

    def truth(self, k: int, score: float, dtype: str) -> Truth:
        """What the run may report, in this type, for the snapshot whose ln p(c) is `score`."""

    def sizes(self) -> Mapping[str, float]:
        """What a run may have averaged its likelihood over, and how many there are of each."""

    def dip(self, verdict: StepVerdict, gain: float) -> str:
        """Why the likelihood falls in this step: a key of `report.DIPS`."""

    def notes(self) -> Iterator[str]:
        """What may explain a wrong first step."""


def audited(run: RecordedRun, own: Scores | None, notes: Sequence[str], *, progress: bool) -> Audit:
    """The verdicts on a run's steps, and on its `own` log-likelihoods."""
    reported: tuple[Reported, ...] = ()
    with np.errstate(all="ignore"):
        with progress_bar("audit", len(run) * len(run.corpus), progress) as advance:
            verdicts, scores = zip(*run.judge(advance), strict=True)
        if own is not None:
            truths = [
                None if score is None else run.truth(k, float(score), own.dtype)
                for k, score in enumerate(scores)
            ]
            reported = judge_reported(own.values, truths, run.sizes())
        steps = tuple(_with_gain(run, verdict, scores, reported) for verdict in verdicts[:-1])
    hints = () if steps[0].ok else run.notes()
    return Audit(steps, scores, reported, run.dtype, (*notes, *hints))


def _with_gain(
    run: RecordedRun,
    verdict: StepVerdict,
    scores: Sequence[arb | None],
    reported: Sequence[Reported],
) -> StepVerdict:
    """The verdict with its certified gain, and the cause of a dip that the user can see."""
    before, after = scores[verdict.step : verdict.step + 2]
    if before is None or after is None or float(before) == -math.inf:
        return verdict
    with working_precision(PRECISION):
        gain = Gain(difference(after, before))
    dips = gain.sign == "negative" or _reports_dip(reported, verdict.step)
    return replace(verdict, gain=gain, dip=run.dip(verdict, float(gain)) if dips else None)


def _reports_dip(reported: Sequence[Reported], k: int) -> bool:
    """Whether the run's own likelihood falls from snapshot k to the next."""
    values: dict[int, float] = {}
    for at in range(k, min(k + 3, len(reported))):
        if reported[at].status in ("right", "previous"):
            values.setdefault(at - (reported[at].status == "previous"), reported[at].value)
    return bool(values.get(k + 1, math.nan) < values.get(k, math.nan))
