"""The verbs, exactly, for every kind of model. Each result is made of sympy objects."""

from collections.abc import Iterable
from typing import Any, TypeVar, overload

import numpy as np
import sympy

from emverify.formal import densities, em, limits
from emverify.formal.models import HMM, Best, Corpus, Mixture, Model, Table
from emverify.formal.models.arguments import (
    Fixed,
    Observation,
    Observations,
    Prior,
    Value,
)
from emverify.formal.models.misreads import check_sentences, one_sentence
from emverify.formal.models.model import read_corpus_for
from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.expressions import logarithm, unexpanded
from emverify.formal.numbers.system import System
from emverify.formal.request import exactly
from emverify.formal.sentences import Forest, Sentence
from emverify.formal.sentences import sentence as prepare

M = TypeVar("M", bound=Model)


def likelihood(model: Model, sentence: Observation) -> sympy.Expr:
    """p(x) = Σ_{π₁(y)=x} p(y), as a rational, an algebraic number or a closed form.

    For a `Corpus` it is p(c) = Π_x p(x)^c(x).
    """
    if not isinstance(sentence, Corpus):
        return sympy.Mul(*_likelihoods(model, one_sentence(model, sentence)))
    check_sentences(model, sentence)
    weights = unexpanded.array(objects(sentence.weights))
    return sympy.Mul(*map(sympy.Pow, _likelihoods(model, sentence), weights))


def log_likelihood(model: Model, corpus: Observations) -> sympy.Expr:
    """ln p(c) = Σ_x c(x) · ln p(x), which is −∞ for impossible data."""
    corpus = read_corpus_for(model, corpus)
    ps = _likelihoods(model, corpus)
    if any(p == 0 for p in ps):
        check_sentences(model, corpus)
        return -sympy.oo
    weights = unexpanded.array(objects(corpus.weights))
    return sympy.Add(*(c * logarithm(p) for c, p in zip(weights, ps, strict=True)))


def chi(model: Model, sentence: Observation) -> Table:
    """χ_x(a,b): the expected uses of each event in the hidden trees of one sentence."""
    return expected_counts(model, one_sentence(model, sentence))


def expected_counts(model: Model, corpus: Observations) -> Table:
    """count(a,b) = Σ_x c(x) · χ_x(a,b)."""
    model, corpus, sentences = _prepared(model, corpus)
    system, counts = _counts(model, corpus, sentences)
    return Table(model.q.events, _results(system, counts))


def em_step(
    model: M,
    corpus: Observations,
    *,
    fixed: Fixed = (),
    prior: Prior = None,
    reg_covar: Value = 0,
    min_covar: Value = 0,
) -> M:
    """The next model: q'(a|b) ∝ count(a,b) + prior(a,b), but for the rows in `fixed`.

    `fixed` lists parts, such as "emit", or conditions. `prior` is one pseudo-count for every
    event, or a mapping from part, condition or event to pseudo-count. A distribution gets its
    weighted maximum-likelihood estimate; `reg_covar` is added to a Gaussian's variances, and then
    `min_covar` is a floor under them.
    """
    corpus = read_corpus_for(model, corpus)
    model = model.covering(corpus, prior)
    table, corpus, sentences = _prepared(model, corpus)
    fixed = model.conditions(fixed)
    pseudo = objects(np.ravel(np.array(model.pseudo_counts(prior), dtype=object)))
    system, counts = _counts(table, corpus, sentences, also=pseudo)
    if model.distributions or reg_covar != 0 or min_covar != 0:
        given = (fixed, prior, reg_covar, min_covar)
        model = densities.exact_step(model, corpus, _results(system, counts), *given)
    counts = counts[: len(model.q)]
    if prior is not None:
        counts = counts + system.array(pseudo)
    new = em.m_step(system, model.q.events, np.full(len(counts), None), counts, fixed)
    pairs = zip(new, model.q.exact, strict=True)
    return model.with_values(
        objects(unexpanded.number(old) if x is None else system.result(x) for x, old in pairs)
    )


@overload
def viterbi(model: Model, sentence: Corpus) -> list[Best]: ...  # type: ignore[overload-overlap]
@overload
def viterbi(model: Model, sentence: object) -> Best: ...
def viterbi(model: Model, sentence: object) -> Best | list[Best]:
    """A most probable path or tree of the sentence, and the logarithm of its probability.

    A `Corpus` gets a list, with one for each sentence. For a mixture and its points, `hidden` is a
    tuple with the most probable component of each.
    """
    if isinstance(sentence, Corpus):
        return [viterbi(model, x) for x in sentence]
    model, corpus, sentences = _prepared(model, one_sentence(model, sentence))

    def best(system: System, values: Array, k: int) -> Best:
        p, hidden = sentences[k].best(system, values)
        if p == 0:
            raise model.impossible(corpus, k, sentences[k].stuck(system, values))
        no_words = isinstance(model, HMM) and not isinstance(hidden, tuple)
        return Best(() if no_words else hidden, sympy.log(system.result(p)))

    def compute(system: System, values: Array) -> Best:
        found = [best(system, values, k) for k in range(len(corpus))]
        if not isinstance(model, Mixture):
            return found[0]
        return Best(tuple(y.hidden for y in found), sympy.Add(*(y.log_probability for y in found)))

    return exactly(compute, model, sentences, tables=False)


def _prepared(model: M, corpus: Observations) -> tuple[M, Corpus, list[Sentence]]:
    corpus = read_corpus_for(model, corpus)
    model, sentences, rules = (
        densities.tabulated(model.covering(corpus), corpus),
        list[Sentence](),
        0,
    )
    for x in corpus:
        sentences.append(found := prepare(model, x))
        rules += len(found.grammar) if isinstance(found, Forest) else 0
        limits.check_rules(rules, done=len(sentences) / len(corpus))
    return model, corpus, sentences


def _likelihoods(model: Model, corpus: Corpus) -> list[Any]:
    model, corpus, sentences = _prepared(model, corpus)

    def compute(system: System, values: Array) -> list[Any]:
        return [system.result(x.likelihood(system, values)) for x in sentences]

    return exactly(compute, model, sentences, tables=False)


def _counts(
    model: Model, corpus: Corpus, sentences: list[Sentence], also: Iterable[Any] = ()
) -> tuple[System, Array]:
    """The E-step. With many symbols, a common denominator would multiply the sentences' sizes,
    so the counts are left as sums with a fraction for each sentence."""

    def together(system: System, values: Array) -> tuple[System, Array]:
        return system, em.e_step(system, model, values, corpus, sentences)[1]

    def apart(system: System, values: Array) -> tuple[System, Array]:
        counts = np.full(len(values), sympy.S.Zero)
        for x, text, c in zip(sentences, corpus, corpus.weights, strict=True):
            found = em.e_step(system, model, values, Corpus([text]), [x])[1]
            counts[x.used] += _results(system, found[x.used]) * unexpanded.number(c)
        return unexpanded, counts

    symbols = len(model.q.symbols) if len(corpus) > 1 else 0
    spread = (symbols > 3 and sum(x.size.log10_trees for x in sentences) > 3.5) or (
        symbols > 1 and sum(x.size.events for x in sentences) > 150
    )
    return exactly(apart if spread else together, model, sentences, also=[*also, *corpus.weights])


def _results(system: System, values: Array) -> Array:
    return objects(map(system.result, values))
