"""One step of somebody's own run, judged and diagnosed as the checker would."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emverify.checker.conventions import Conventions
from emverify.checker.diagnosis import diagnose
from emverify.checker.function import Trial
from emverify.checker.hmm.case import HMMCase, Model
from emverify.checker.hmm.em import EMStep
from emverify.checker.running.outcome import Outcome

Arrays = Sequence[Any]  # start, trans, emit, and end if the model has one


def judge_step(
    before: Arrays, after: Arrays, sequences: Iterable[Iterable[int]], conventions: Conventions
) -> Trial[HMMCase] | None:
    """Whether `after` is the EM step from `before`, within rounding. None for impossible data."""
    start, trans, emit, *end = (np.asarray(part, float) for part in before)
    text = tuple(tuple(map(int, sequence)) for sequence in sequences)
    case = HMMCase(Model(start, np.column_stack([trans, *end]), emit), text)
    with np.errstate(all="ignore"):
        expected = (function := _function(conventions)).expect(case)
        return function.judge(case, expected, Outcome(list(after))) if expected else None


def diagnose_step(
    before: Arrays,
    after: Arrays,
    sequences: Iterable[Iterable[int]],
    conventions: Conventions,
    patience: float = math.inf,
) -> str | None:
    """The known variant that gives `after`, if the step is wrong and there is one.

    The variants that run the E-step again are tried only up to `patience`, in words or so.
    """
    trial = judge_step(before, after, sequences, conventions)
    if trial is None or trial.symptom is None:
        return None
    with np.errstate(all="ignore"):
        variant = diagnose(_function(conventions, patience), [trial], [])
    return variant.message if variant else None


def _function(conventions: Conventions, patience: float = 0) -> EMStep:
    return EMStep("hmm_em_step", (), conventions, patience)
