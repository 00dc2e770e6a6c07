"""Tables with a row for each position and a column for each state."""

from itertools import pairwise
from typing import overload

import numpy as np

from emverify.formal.models import HMM, Corpus, Mixture, Trellis
from emverify.formal.models.events import numbering
from emverify.formal.models.misreads import one_sentence
from emverify.formal.models.model import read_corpus_for
from emverify.numeric.em import Floats
from emverify.numeric.hmm import baum_welch, wide
from emverify.numeric.hmm.lattice import Lattice
from emverify.numeric.hmm.words import lattice_of
from emverify.numeric.wide import Wide, logarithms, narrowed


def forward(hmm: HMM, sentence: object) -> Trellis:
    """α[t, q] = p(x_0 … x_t, state q at t). Where that is below float64's range, use `.log`."""
    weights, logs = forward_table(lattice_of(hmm, one_sentence(hmm, sentence)))
    return Trellis(hmm.states, weights, logs)


def backward(hmm: HMM, sentence: object) -> Trellis:
    """β[t, q] = p(the words after t, and the end if there is one | state q at t), with `.log`."""
    weights, logs = backward_table(lattice_of(hmm, one_sentence(hmm, sentence)))
    return Trellis(hmm.states, weights, logs)


@overload
def posteriors(hmm: Mixture, sentence: object) -> Trellis: ...
@overload
def posteriors(hmm: HMM, sentence: Corpus) -> list[Trellis]: ...  # type: ignore[overload-overlap]
@overload
def posteriors(hmm: HMM, sentence: object) -> Trellis: ...
def posteriors(hmm: HMM | Mixture, sentence: object) -> Trellis | list[Trellis]:
    """p(state q at t | x) = α[t, q] · β[t, q] / p(x). A `Corpus` gets a table for each sentence.

    For a mixture and its points, `table[t, k]` is the responsibility of component k for point t.
    """
    if isinstance(hmm, Mixture):
        from emverify.numeric.distributions import mixtures

        return mixtures.posteriors(hmm, sentence)
    if isinstance(sentence, Corpus):
        return _posteriors(hmm, read_corpus_for(hmm, sentence))
    return _posteriors(hmm, one_sentence(hmm, sentence))[0]


def _posteriors(hmm: HMM, corpus: Corpus) -> list[Trellis]:
    lattice = lattice_of(hmm, corpus)
    table, states = baum_welch.posteriors(lattice), numbering(hmm.states)
    return [Trellis(states, table[i:j]) for i, j in pairwise(lattice.offsets.tolist())]


def forward_table(lattice: Lattice) -> tuple[Floats, Floats]:
    """α and ln α, for the first sentence."""
    passes, factors = wide.Passes(lattice, 0), lattice.log_factors
    so_far = None if factors is None else factors[lattice.span(0)].cumsum()
    return _unscaled(passes.alpha, passes.shifts, so_far)


def backward_table(lattice: Lattice) -> tuple[Floats, Floats]:
    """β and ln β, for the first sentence."""
    passes, factors = wide.Passes(lattice, 0), lattice.log_factors
    beta, shifts = passes.backward(np.ones(passes.alpha.shape, dtype=bool))
    if factors is None:
        return _unscaled(beta, shifts, None)
    to_come = np.zeros(len(beta))
    to_come[:-1] = factors[lattice.span(0)][:0:-1].cumsum()[::-1]
    return _unscaled(beta, shifts, to_come)


@np.errstate(under="ignore", over="ignore")
def _unscaled(rows: Wide, shifts: Floats, log_factors: Floats | None) -> tuple[Floats, Floats]:
    """Row t times 2^shifts[t] and exp(log_factors[t]), and its logarithms."""
    rows.imag += shifts[:, None]
    logs = logarithms(rows)
    if log_factors is None:
        return narrowed(rows), logs
    logs += log_factors[:, None]
    return np.exp(logs), logs
