"""The verbs, in float64, for every kind of model."""

import math
from typing import overload

import numpy as np

from emverify.formal.models import HMM, Best, Corpus, Model, Table
from emverify.formal.models.arguments import (
    Fixed,
    Observation,
    Observations,
    Prior,
)
from emverify.formal.models.misreads import check_sentences, one_sentence
from emverify.formal.models.model import read_corpus_for
from emverify.numeric.em import M, engine, total, unscaled
from emverify.numeric.maximising import Maximiser


def likelihood(model: Model, sentence: Observation) -> float:
    """p(x), or p(c) of a `Corpus`. Below 1e-308 a float is 0: use `log_likelihood` there."""
    corpus = sentence if isinstance(sentence, Corpus) else one_sentence(model, sentence)
    if corpus is sentence:
        check_sentences(model, corpus)
    with np.errstate(over="ignore"):  # a density can be above float64's range too
        return float(np.exp(log_likelihood(model, corpus)))


def log_likelihood(model: Model, corpus: Observations) -> float:
    """ln p(c) = Σ_x c(x) · ln p(x), which is −∞ for impossible data."""
    corpus = read_corpus_for(model, corpus)
    score = total(engine(model).log_likelihoods(model, corpus), corpus)
    if score == -math.inf:
        check_sentences(model, corpus)
    return score


def chi(model: Model, sentence: Observation) -> Table:
    """χ_x(a,b): the expected uses of each event in the hidden trees of one sentence."""
    return expected_counts(model, one_sentence(model, sentence))


def expected_counts(model: Model, corpus: Observations) -> Table:
    """count(a,b) = Σ_x c(x) · χ_x(a,b)."""
    corpus = read_corpus_for(model, corpus)
    model = model.covering(corpus)
    expected = engine(model).expectation(model, corpus)
    if not model.distributions:
        return Table(model.q.events, unscaled(model, expected))
    from emverify.numeric.distributions.steps import counts_table

    return counts_table(model, corpus, unscaled(model, expected), expected.weights)


def em_step(
    model: M,
    corpus: Observations,
    *,
    fixed: Fixed = (),
    prior: Prior = None,
    reg_covar: float = 0,
    min_covar: float = 0,
) -> M:
    """The next model: q'(a|b) ∝ count(a,b) + prior(a,b), but for the rows in `fixed`.

    `fixed` lists parts, such as "emit", or conditions. `prior` is one pseudo-count for every
    event, or a mapping from part, condition or event to pseudo-count. A distribution gets its
    weighted maximum-likelihood estimate; `reg_covar` is added to a Gaussian's variances, and then
    `min_covar` is a floor under them.
    """
    corpus = read_corpus_for(model, corpus)
    model = model.covering(corpus, prior)
    maximiser = Maximiser(model, fixed, prior, reg_covar, min_covar)
    return maximiser.step(model, engine(model).expectation(model, corpus))


@overload
def viterbi(model: Model, sentence: Corpus) -> list[Best]: ...  # type: ignore[overload-overlap]
@overload
def viterbi(model: Model, sentence: object) -> Best: ...
def viterbi(model: Model, sentence: object) -> Best | list[Best]:
    """A most probable path or tree of the sentence, and the logarithm of its probability.

    A `Corpus` gets a list, with one for each sentence. For a mixture and its points, `hidden` is a
    tuple with the most probable component of each.
    """
    if not isinstance(sentence, Corpus):
        return engine(model).best(model, one_sentence(model, sentence))
    if not isinstance(model, HMM):
        return [viterbi(model, x) for x in sentence]
    from emverify.numeric.hmm.viterbi import best_of_each

    return best_of_each(model, model.read(sentence))
