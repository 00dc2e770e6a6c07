"""The verbs, in float64, for every kind of model."""

import math
from collections.abc import Iterable
from typing import Any, overload

from emverify.formal.models import HMM, Best, Corpus, Model, Table
from emverify.formal.models.misreads import check_sentences, one_sentence
from emverify.numeric.em import M, engine, m_step, pseudo_counts, total, unscaled


def likelihood(model: Model, sentence: Any) -> float:
    """p(x), or p(c) of a `Corpus`. Below 1e-308 a float is 0: use `log_likelihood` there."""
    corpus = sentence if isinstance(sentence, Corpus) else Corpus([sentence])
    check_sentences(model, corpus)
    return math.exp(log_likelihood(model, corpus))


def log_likelihood(model: Model, corpus: Any) -> float:
    """ln p(c) = Σ_x c(x) · ln p(x), which is −∞ for impossible data."""
    corpus = Corpus.of(corpus)
    score = total(engine(model).log_likelihoods(model, corpus), corpus)
    if score == -math.inf:
        check_sentences(model, corpus)
    return score


def chi(model: Model, sentence: Any) -> Table:
    """χ_x(a,b): the expected uses of each event in the hidden trees of one sentence."""
    return expected_counts(model, one_sentence(model, sentence))


def expected_counts(model: Model, corpus: Any) -> Table:
    """count(a,b) = Σ_x c(x) · χ_x(a,b)."""
    corpus, expectation = Corpus.of(corpus), engine(model).expectation
    model = model.covering(corpus)
    return Table(model.q.events, unscaled(model, expectation(model, corpus)))


def em_step(model: M, corpus: Any, *, fixed: Iterable[Any] = (), prior: Any = None) -> M:
    """The next model: q'(a|b) ∝ count(a,b) + prior(a,b), but for the rows in `fixed`.

    `fixed` lists parts, such as "emit", or conditions. `prior` is one pseudo-count for every
    event, or a mapping from part, condition or event to pseudo-count.
    """
    corpus, expectation = Corpus.of(corpus), engine(model).expectation
    model = model.covering(corpus, prior)
    extra = None if prior is None else pseudo_counts(model, prior)
    return m_step(model, expectation(model, corpus), model.conditions(fixed), extra)


@overload
def viterbi(model: Model, sentence: Corpus) -> list[Best]: ...  # type: ignore[overload-overlap]
@overload
def viterbi(model: Model, sentence: object) -> Best: ...
def viterbi(model: Model, sentence: object) -> Best | list[Best]:
    """A most probable path or tree of the sentence, and the logarithm of its probability.

    A `Corpus` gets a list, with one for each sentence.
    """
    if not isinstance(sentence, Corpus):
        return engine(model).best(model, one_sentence(model, sentence))
    if not isinstance(model, HMM):
        return [viterbi(model, x) for x in sentence]
    from emverify.numeric.hmm.viterbi import best_of_each

    return best_of_each(model, sentence)
