"""The tables of one sentence, with a row for each position and a column for each state."""

import math
from typing import Any

import numpy as np

from emverify.formal.models import HMM, Trellis
from emverify.formal.models.misreads import one_sentence
from emverify.numeric.hmm import fast, wide
from emverify.numeric.hmm.layout import Task
from emverify.numeric.hmm.shards import Sweeps
from emverify.numeric.wide import Wide, narrowed


def forward(hmm: HMM, sentence: Any) -> Trellis:
    """α[t, q] = p(x_0 … x_t, state q at t). Where that is below float64's range, use `.log`."""
    return _trellis(hmm, wide.Passes(Task(hmm, one_sentence(hmm, sentence))).forward(0)[0])


def backward(hmm: HMM, sentence: Any) -> Trellis:
    """β[t, q] = p(the words after t, and the end if there is one | state q at t), with `.log`."""
    return _trellis(hmm, wide.Passes(Task(hmm, one_sentence(hmm, sentence))).backward(0))


@np.errstate(divide="ignore", under="ignore")
def _trellis(hmm: HMM, weights: Wide) -> Trellis:
    logs = np.log(2 * weights.real) + (weights.imag - 1) * math.log(2)
    return Trellis(hmm.states, narrowed(weights), logs)


def posteriors(hmm: HMM, sentence: Any) -> Trellis:
    """p(state q at t | x) = α[t, q] · β[t, q] / p(x)."""
    task = Task(hmm, one_sentence(hmm, sentence))
    table, error = Sweeps(task, fast.POSTERIORS).run(np.arange(1))
    return Trellis(hmm.states, wide.Passes(task).posteriors(0) if error > fast.INVISIBLE else table)
