"""From an E-step to the distributions of the next model, whatever engine took it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from emverify.formal.models import Corpus, Events, Model, Table
from emverify.formal.models.distributions.base import Options
from emverify.formal.models.distributions.outcomes import outcomes_of
from emverify.formal.models.distributions.points import Points
from emverify.numeric.distributions import rows
from emverify.numeric.distributions.weights import PointWeights
from emverify.numeric.em import Floats, M


def places(weights: Sequence[PointWeights]) -> Iterator[tuple[slice, PointWeights]]:
    """Each group of weights is for the next few of the model's distributions."""
    first = 0
    for group in weights:
        yield slice(first, first + len(group.r)), group
        first += len(group.r)


def maximised(model: M, weights: Sequence[PointWeights], options: Sequence[Options]) -> M:
    """The model with the M-step of its distributions."""
    old, new = list(model.distributions.values()), list[Any]()
    for place, group in places(weights):
        new += rows.maximised(old[place], group, options[place], model.tied)
    return model.with_distributions(new)


def counts_table(
    model: Model, corpus: Corpus, counts: Floats, weights: Sequence[PointWeights]
) -> Table:
    """The table's counts, and then the weight r of each event (x, b) of a distribution."""
    outcomes = outcomes_of(model, corpus)
    lines = [r * np.exp(s) for w in weights for r, s in zip(w.r, w.log_scales, strict=True)]
    if isinstance(corpus, Points):  # a weight for each point, and equal points are one outcome
        numbers = next(iter(outcomes.values())).numbers
        which = np.fromiter(map(numbers.__getitem__, corpus.labels), np.intp)
        lines = [np.bincount(which, r, len(numbers)) for r in lines]
    events = Events({**model.q.events.rows, **{b: o.numbers for b, o in outcomes.items()}})
    return Table(events, np.concatenate([counts, *lines]))
