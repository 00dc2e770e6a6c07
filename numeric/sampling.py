"""Draw observations, and the hidden information behind them, from any model."""

from random import Random
from typing import Any, NamedTuple

import numpy as np

from emverify.formal.models import HMM, Model
from emverify.formal.models.model import check_model
from emverify.numeric.derivations import derivations
from emverify.numeric.em import whole_number


class Sample(NamedTuple):
    """An observation, and the state path or tree that yields it."""

    observed: Any
    hidden: Any


def sample(
    model: Model, count: int, *, seed: Any = None, length: int | None = None, hidden: bool = False
) -> list[Any]:
    """`count` independent observations x ~ p(x). With `hidden`, a `Sample` for each.

    An open-ended HMM needs the sentences' `length`, and a model of your own needs `K` and `pi1`.
    A model whose trees may be infinite is an error. `seed` is as for `numpy.random.default_rng`.
    """
    check_model(model)
    count, random = whole_number("count", count), np.random.default_rng(seed)
    length = _length(model, length)
    if isinstance(model, HMM):
        from emverify.numeric.hmm.walks import walks

        sentences, paths = walks(model, count, length, random, hidden)
        return list(map(Sample, sentences, paths)) if hidden else sentences
    trees = map(model.tree, derivations(model, count, Random(random.bytes(16))))
    return [Sample(model.pi1(tree), tree) if hidden else model.pi1(tree) for tree in trees]


def _length(model: Model, length: int | None) -> int | None:
    open_ended = isinstance(model, HMM) and not model.has_end
    if open_ended and length is None:
        raise ValueError("an open-ended HMM never ends a sentence: give length=")
    if length is not None and not open_ended:
        raise ValueError("length= is for open-ended HMMs: this model draws its own lengths")
    return None if length is None else whole_number("length", length)
