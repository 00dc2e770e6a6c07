"""The lattice of an HMM that emits words: its table has a row for each word."""

from functools import partial
from itertools import repeat

import numpy as np

from emverify.formal.models import HMM, Corpus
from emverify.formal.models.corpus import small_integers
from emverify.formal.models.distributions.points import Points
from emverify.numeric.em import Floats
from emverify.numeric.hmm.densities import Densities
from emverify.numeric.hmm.fast import LIFT, FastChain, Ids, Indices
from emverify.numeric.hmm.lattice import Lattice, LogChain, Moves, chain_of, log_chain_of, moves_of
from emverify.numeric.wide import Wide, widened


def lattice_of(model: HMM, corpus: Corpus) -> Lattice:
    """The weights that the model gives the corpus, which it has `read`."""
    if not isinstance(model, HMM):
        raise TypeError(f"the first argument must be an HMM, not a {type(model).__name__}")
    if not (model.distributions and isinstance(corpus, Points)):
        return WordLattice(model, corpus)
    from emverify.numeric.distributions.rows import log_densities

    assert corpus.offsets is not None
    logs = log_densities(model.emissions, corpus.floats).T
    return Densities(
        model.prepared(_moves), logs, corpus.offsets, partial(model.impossible, corpus)
    )


class WordLattice(Lattice):
    """The model keeps its tables, and the corpus its words' numbers. Unknown words share a row."""

    by_position = False

    def __init__(self, model: HMM, corpus: Corpus) -> None:
        self.model = model
        self.ids, offsets = corpus.prepared_for(model, _numbered)
        super().__init__(model.prepared(_moves), offsets, partial(model.impossible, corpus))

    @property
    def chain(self) -> FastChain:
        return self.model.prepared(_chain)

    @property
    def log_chain(self) -> LogChain:
        return self.model.prepared(_log_chain)

    def wide_emit(self, k: int) -> tuple[Wide, Ids]:
        return self.model.prepared(_wide_emit), self.ids[self.span(k)]


def _moves(model: HMM) -> Moves:
    start, trans, _, end, empty = model.split(model.q.floats)
    return moves_of(start, trans, end, empty.sum())


def _emit(model: HMM) -> Floats:
    """e(word|state) by word, and a last row of zeros."""
    emit = np.empty((len(model.words) + 1, len(model.states)))
    emit[:-1], emit[-1] = model.split(model.q.floats)[2].T, 0
    return emit


def _chain(model: HMM) -> FastChain:
    emit = _emit(model)
    emit *= LIFT
    return chain_of(model.prepared(_moves), emit)


@np.errstate(divide="ignore")
def _log_chain(model: HMM) -> LogChain:
    emit = _emit(model)
    return log_chain_of(model.prepared(_moves), np.log(emit, out=emit))


def _wide_emit(model: HMM) -> Wide:
    return widened(_emit(model))


def _has_numbers_for_words(model: HMM) -> bool:
    return model.words == tuple(range(len(model.words)))


def _numbered(model: HMM, corpus: Corpus) -> tuple[Ids, Indices]:
    """The row of each position's word, and the sentences' offsets."""
    unknown = len(model.words)
    if model.prepared(_has_numbers_for_words) and len(corpus) == 1:
        ids = small_integers(corpus.sentences, unknown)
        if ids is not None:
            return ids.view(np.uint32), np.array([0, len(ids)])
    words, ids, offsets = corpus.encoded
    rows = np.fromiter(map(model.word_index.get, words, repeat(unknown)), np.uint32, len(words))
    return rows.take(ids), offsets
