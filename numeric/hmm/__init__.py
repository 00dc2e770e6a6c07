"""The engine for hidden Markov models: a fast path that bounds its own error, and a wide one.

The algorithms see a model and a corpus only as a `Lattice` of weights.
"""

import numpy as np

from emverify.formal.models import HMM, Best, Corpus
from emverify.formal.models.distributions.points import Points
from emverify.numeric.distributions.weights import PointWeights
from emverify.numeric.em import Expectation, Floats
from emverify.numeric.hmm import baum_welch
from emverify.numeric.hmm.densities import by_state
from emverify.numeric.hmm.viterbi import best_of_each
from emverify.numeric.hmm.words import lattice_of


def log_likelihoods(model: HMM, corpus: Corpus) -> Floats:
    """ln p(x) for each sentence."""
    return baum_welch.log_likelihoods(lattice_of(model, corpus))


def expectation(model: HMM, corpus: Corpus) -> Expectation:
    """count(a,b) = Σ_x c(x) · χ_x(a,b), and ln p(x) for each sentence."""
    found = baum_welch.expectation(lattice_of(model, corpus), corpus.float_weights)
    n, counts = len(model.states), np.empty(len(model.q.events))
    start, trans, emit, end, empty = model.split(counts)
    start[:], trans[:], empty[:] = found.moves[n, :n], found.moves[:n, :n], found.moves[n, n]
    if end is not None:
        end[:] = found.moves[:n, n]
    scales, weights = np.concatenate([found.move_scales[n:], found.move_scales[:n]]), []
    if model.distributions and isinstance(corpus, Points):
        weights = [PointWeights(corpus.floats, by_state(found.emit), found.emit_scales)]
    else:
        emit[:], scales = found.emit.T, np.concatenate([scales, found.emit_scales])
    return Expectation(
        found.log_likelihoods, counts, scales if scales.any() else None, found.fast, weights
    )


def best(model: HMM, corpus: Corpus) -> Best:
    """A most probable path of the corpus's only sentence."""
    return best_of_each(model, corpus)[0]
