"""The E-step and the M-step on flat arrays of any number system, in the order of the events."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from emverify.formal import limits
from emverify.formal.models import Corpus, Events, Model
from emverify.formal.models.table import Array
from emverify.formal.numbers.system import System
from emverify.formal.sentences import Sentence, sentence


def e_step(
    system: System,
    model: Model,
    values: Array,
    corpus: Corpus,
    sentences: Iterable[Sentence] | None = None,
) -> tuple[list[Any], Array]:
    """p(x) for each sentence, and count(a,b) = Σ_x c(x) · χ_x(a,b).

    `values` are the parameters; `model` gives only the structure. `sentences` are those of the
    corpus, if the caller has them already.
    """
    sentences = (sentence(model, x) for x in corpus) if sentences is None else sentences
    likelihoods, counts = [], np.full(len(values), system.zero, dtype=object)
    digits = 0.0
    for k, (x, c) in enumerate(zip(sentences, corpus.weights, strict=True)):
        p, uses, whole = x.uses(system, values)
        if p == 0:
            raise model.impossible(corpus, k, x.stuck(system, values))
        likelihoods.append(p)
        counts[x.used] += system.scaled(uses, system.number(c), whole)
        digits += system.digits(counts[x.used])
        limits.check_sums(digits, done=(k + 1) / len(corpus))
    return likelihoods, counts


def m_step(
    system: System, events: Events, values: Array, counts: Array, fixed: Iterable[Any] = ()
) -> Array:
    """q'(a|b) = count(a,b) / Σ_a' count(a',b). A fixed row, or one with no count, stays.

    A prior's pseudo-counts are part of `counts`.
    """
    new = values.copy()
    for b, kept in zip(events.rows, events.among(fixed), strict=True):
        row = counts[events.span(b)]
        starved = (total := system.tidy(row.sum())) == 0
        if not (kept or starved):
            new[events.span(b)] = system.scaled(row, system.one, total)
    return new
