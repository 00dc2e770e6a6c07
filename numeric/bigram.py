"""The engine for bigram models. Nothing is hidden, so the counts are those of the text."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models import Best, Bigram, Corpus, Marker
from emverify.numeric.em import Expectation, Floats


def _positions(model: Bigram, corpus: Corpus) -> tuple[NDArray[np.intp], Floats]:
    """For each word and end: its event's position (−1 for none), and how many share that event."""
    events, which = model.bigrams_of(corpus)
    table = model.q.events

    def place(a: Hashable, b: Hashable) -> tuple[int, int]:
        if b not in table.rows:
            return -1, 1
        if (position := table.find((a, b))) is not None:
            return position, 1
        position = table.find((Marker.UNSEEN, b))
        return (-1, 1) if position is None else (position, model.q.unlisted(b))

    places = np.array([place(a, b) for a, b in events], dtype=np.intp).reshape(-1, 2)[which]
    return places[:, 0].copy(), np.log(places[:, 1])


def log_likelihoods(model: Bigram, corpus: Corpus) -> Floats:
    """ln p(x) = Σᵢ ln b(xᵢ|xᵢ₋₁), the boundaries included."""
    positions, log_shares = corpus.prepared_for(model, _positions)
    firsts = corpus.encoded.offsets[:-1] + np.arange(len(corpus))
    with np.errstate(divide="ignore"):
        logs = np.log(np.where(positions < 0, 0, model.q.floats[positions])) - log_shares
    return np.add.reduceat(logs, firsts)


def expectation(model: Bigram, corpus: Corpus) -> Expectation:
    """count(w', w) = Σ_x c(x) · (the times that w' follows w in x)."""
    logs = log_likelihoods(model, corpus)
    for k in np.flatnonzero(logs == -np.inf)[:1]:
        raise model.impossible(corpus, int(k))
    weights = np.repeat(corpus.float_weights, np.diff(corpus.encoded.offsets) + 1)
    positions, _ = corpus.prepared_for(model, _positions)
    return Expectation(logs, np.bincount(positions, weights, len(model.q)).astype(float))


def best(model: Bigram, corpus: Corpus) -> Best:
    """The sentence's only tree."""
    (log,) = log_likelihoods(model, corpus)
    if log == -np.inf:
        raise model.impossible(corpus, 0)
    return Best(model.tree(model.H(corpus.sentences[0]).rules), float(log))
