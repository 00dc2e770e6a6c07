"""Draw observations, and the hidden information behind them, from any model."""

from typing import Any, NamedTuple

import numpy as np

from emverify.formal.models import HMM, Bigram, Mixture, Model, TooLargeError
from emverify.formal.models.arguments import (
    Seed,
)
from emverify.formal.models.distributions.rows import drawn
from emverify.formal.models.errors import whole_number
from emverify.formal.models.model import check_model
from emverify.numeric.derivations import derivations

MAX_NUMBERS = 1_000_000_000


class Sample(NamedTuple):
    """An observation, and the state path or tree that yields it."""

    observed: Any
    hidden: Any


def sample(
    model: Model, count: int, *, seed: Seed = None, length: int | None = None, hidden: bool = False
) -> Any:
    """`count` independent observations x ~ p(x). With `hidden`, a `Sample` for each.

    An open-ended HMM needs the sentences' `length`, and a model of your own needs `K` and `pi1`.
    A mixture gives one array of points, and with `hidden` one `Sample` of two arrays.
    A model whose trees may be infinite is an error. `seed` is as for `numpy.random.default_rng`.
    """
    check_model(model)
    count, random = whole_number("count", count), np.random.default_rng(seed)
    length = _length(model, length)
    if isinstance(model, Mixture):
        if count * model.dimensions > MAX_NUMBERS:
            raise TooLargeError(f"the sample has over {MAX_NUMBERS:,} numbers: ask for fewer")
        choices = model.choose(random, count)
        points = drawn(model.components, choices, random)
        return Sample(points, choices) if hidden else points
    if isinstance(model, HMM):
        from emverify.numeric.hmm.walks import walks

        sentences, paths = walks(model, count, length, random, hidden)
        return list(map(Sample, sentences, paths)) if hidden else sentences
    if isinstance(model, Bigram):
        from emverify.numeric import bigram_walks

        drawn_sentences = bigram_walks.sentences(model, count, random)
        return [Sample(x, bigram_walks.tree_of(x)) if hidden else x for x in drawn_sentences]
    trees = map(model.tree, derivations(model, count, random))
    return [Sample(model.pi1(tree), tree) if hidden else model.pi1(tree) for tree in trees]


def _length(model: Model, length: int | None) -> int | None:
    open_ended = isinstance(model, HMM) and not model.has_end
    if open_ended and length is None:
        raise ValueError("an open-ended HMM never ends a sentence: give length=")
    if length is not None and not open_ended:
        raise ValueError("length= is for open-ended HMMs: this model draws its own lengths")
    return None if length is None else whole_number("length", length)
