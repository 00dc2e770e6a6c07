"""On one corpus, a model with distributions is a table whose entries (x, b) are the f_b(x).

The recurrences run on that table, and their counts are the weights r of each M-step.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from emverify.formal import limits
from emverify.formal.models import Corpus, Events, Model, Parameters
from emverify.formal.models.distributions import rows
from emverify.formal.models.distributions.base import Options, Weighted
from emverify.formal.models.distributions.numbers import decimals
from emverify.formal.models.distributions.options import options_of
from emverify.formal.models.distributions.outcomes import outcomes_of
from emverify.formal.models.misreads import one_sentence
from emverify.formal.models.model import check_model, only
from emverify.formal.models.table import Array
from emverify.formal.numbers.functions import BallFunctions, ExactFunctions, exact_functions

M = TypeVar("M", bound=Model)


class Tabulation(Generic[M]):
    """The events and points of a corpus, for all models that differ only in their parameters.

    With `binary`, a float among the points is its binary value, and not the decimal it prints as.
    """

    def __init__(
        self,
        math: ExactFunctions | BallFunctions,
        model: M,
        corpus: Corpus,
        *,
        binary: bool = False,
    ) -> None:
        found = outcomes_of(model, corpus)
        arrays = {id(o.points): o.points for o in found.values()}
        read = {key: math.array(x if binary else decimals(x)) for key, x in arrays.items()}
        self.math, self.points = math, {b: read[id(o.points)] for b, o in found.items()}
        self.events = Events({**model.q.events.rows, **{b: o.numbers for b, o in found.items()}})

    def table(self, model: M) -> M:
        """A model with no distributions. The parameters of `model` are numbers of `math`."""
        densities = [
            np.broadcast_to(row.density(row.shaped(x), self.math), len(x))
            for row, x in zip(model.distributions.values(), self.points.values(), strict=True)
            if len(x)
        ]
        return model.with_table(
            Parameters(self.events, np.concatenate([model.q.array, *densities]))
        )

    def maximised(self, model: M, counts: Array, options: Iterable[Options]) -> M:
        """The M-step of the distributions, from counts in the order of `events`."""
        weighted = [
            Weighted(row, self.points[b], counts[self.events.span(b)], own)
            for (b, row), own in zip(model.distributions.items(), options, strict=True)
        ]
        return model.with_distributions(rows.maximised(weighted, model.tied, self.math))

    def options(self, model: M, *given: Any) -> list[Options]:
        """From `fixed`, `prior`, `reg_covar` and `min_covar`."""
        return options_of(model, self.math.array, *given)


def tabulated(model: M, corpus: Corpus) -> M:
    """The table of closed forms; the model itself if it has no distributions."""
    if not model.distributions:
        return model
    limits.check_parameters(model)
    exact = rows.converted(model, exact_functions.array)
    return Tabulation(exact_functions, model, corpus).table(exact)


def tabulated_for(model: M, sentence: Any) -> tuple[M, Any]:
    """Likewise for one observation, which is returned as the table spells it."""
    check_model(model)
    if not model.distributions:
        return model, sentence
    corpus = one_sentence(model, sentence)
    return tabulated(model, corpus), only(corpus)


def exact_step(model: M, corpus: Corpus, counts: Array, *given: Any) -> M:
    """The M-step of the distributions in closed form. `given` is as for `Tabulation.options`."""
    tabulation = Tabulation(exact_functions, model, corpus)
    options = tabulation.options(model, *given)
    return tabulation.maximised(rows.converted(model, exact_functions.array), counts, options)


def penalties(model: Model, options: Iterable[Options]) -> Iterator[tuple[Any, Any]]:
    """Each pseudo-count of the distributions, with its probability."""
    for row, own in zip(model.distributions.values(), options, strict=True):
        for counts, probabilities in row.penalties(own):
            yield from np.broadcast(counts, probabilities)
