"""The weights behind a likelihood, exactly: forward, backward, inside and outside."""

from collections.abc import Callable
from itertools import product
from typing import Any, overload

import numpy as np
import sympy

from emverify.formal import hmm as recurrences
from emverify.formal import inside_outside
from emverify.formal.densities import tabulated, tabulated_for
from emverify.formal.models import HMM, Corpus, Mixture, Model, Trellis
from emverify.formal.models.arguments import (
    Observation,
)
from emverify.formal.models.misreads import one_sentence
from emverify.formal.models.model import hidden_in
from emverify.formal.models.table import Array, objects
from emverify.formal.models.views import ByState, PairTrellis
from emverify.formal.numbers.system import System
from emverify.formal.request import exactly
from emverify.formal.sentences import Chain, Choice, Forest
from emverify.formal.verbs import chi


def forward(hmm: HMM, sentence: Observation) -> Trellis:
    """`table[i, q]` = p(words 0 to i, state q at word i)."""

    def rows(system: System, x: Chain, values: Array) -> Any:
        w, dt, de = x.weights(system, values)
        alphas = recurrences.forward(system, w, x.words)
        return ((alpha, (dt * de) ** i) for i, alpha in enumerate(alphas, 1))

    return _trellis(rows, hmm, sentence)


def backward(hmm: HMM, sentence: Observation) -> Trellis:
    """`table[i, q]` = p(the words after i, and the end | state q at word i)."""

    def rows(system: System, x: Chain, values: Array) -> Any:
        w, dt, de = x.weights(system, values)
        betas = recurrences.backward(system, w, x.words)
        return ((beta, dt * (dt * de) ** (len(betas) - i)) for i, beta in enumerate(betas, 1))

    return _trellis(rows, hmm, sentence)


def viterbi_table(hmm: HMM, sentence: Observation) -> Trellis:
    """`table[i, q]` = the largest p(words 0 to i, a path to state q at word i)."""

    def rows(system: System, x: Chain, values: Array) -> Any:
        w, dt, de = x.weights(system, values)
        deltas = recurrences.maxima(system, w, x.words)
        return ((delta, (dt * de) ** i) for i, (delta, _) in enumerate(deltas, 1))

    return _trellis(rows, hmm, sentence)


def pair_posteriors(hmm: HMM, sentence: Observation) -> PairTrellis:
    """`table[i, q, r]` = ξᵢ(q, r) = p(state q at word i and state r at word i + 1 | x)."""

    def rows(system: System, x: Chain, values: Array) -> Any:
        p, shares = x.pair_shares(system, values)
        if p == 0:
            raise hmm.impossible(hmm.observation(sentence), 0, x.stuck(system, values))
        return ((xi, p) for matrix in shares for xi in matrix)

    pairs = _trellis(rows, hmm, sentence).array.reshape(-1, len(hmm.states) ** 2)
    return PairTrellis(list(product(hmm.states, repeat=2)), pairs)


@overload
def posteriors(hmm: Mixture, sentence: object) -> Trellis: ...
@overload
def posteriors(hmm: HMM, sentence: Corpus) -> list[Trellis]: ...  # type: ignore[overload-overlap]
@overload
def posteriors(hmm: HMM, sentence: object) -> Trellis: ...
def posteriors(hmm: HMM | Mixture, sentence: object) -> Trellis | list[Trellis]:
    """`table[i, q]` = p(state q at word i | x) = forward · backward / p(x).

    A `Corpus` gets a list, with a table for each sentence. For a mixture and its points,
    `table[i, k]` is the responsibility of component k for point i.
    """
    if isinstance(hmm, Mixture):
        return _responsibilities(hmm, sentence)
    if isinstance(sentence, Corpus):
        return [posteriors(hmm, x) for x in sentence]

    def rows(system: System, x: Chain, values: Array) -> Any:
        p, shares = x.shares(system, values)
        if p == 0:
            raise hmm.impossible(hmm.observation(sentence), 0, x.stuck(system, values))
        return ((gamma, p) for gamma in shares)

    table = _trellis(rows, hmm, sentence)
    if not table:
        chi(hmm, ())  # an impossible sentence has no posterior, even with no words
    return table


def _responsibilities(mixture: Mixture, points: Any) -> Trellis:
    corpus = mixture.read(points) if isinstance(points, Corpus) else mixture.observation(points)
    table = tabulated(mixture, corpus)
    choices = [Choice(table, x) for x in corpus]

    def compute(system: System, values: Array) -> Array:
        entries = []
        for k, x in enumerate(choices):
            p, (joint,) = x.shares(system, values)
            if p == 0:
                raise mixture.impossible(corpus, k)
            entries += [system.result(system.divide(share, p)) for share in joint]
        return objects(entries).reshape(-1, len(mixture.components))

    found = Trellis(mixture.distributions, exactly(compute, table, choices))
    return found.map(_without_common_factors)


def _without_common_factors(ratio: sympy.Expr) -> sympy.Expr:
    """As textbooks write a responsibility: with no √(2π) above and below."""
    return sympy.factor_terms(ratio) if ratio.free_symbols else ratio


def _trellis(
    rows: Callable[[System, Chain, Array], Any], hmm: HMM, sentence: Observation
) -> Trellis:
    """`rows` gives numerators and their denominator for each word."""
    if not isinstance(hmm, HMM):
        raise TypeError(f"this needs an HMM, not a {type(hmm).__name__}: use inside and outside")
    hmm, sentence = tabulated_for(hmm, sentence)
    x = Chain(hmm, one_sentence(hmm, sentence).sentences[0])

    def compute(system: System, values: Array) -> Array:
        table = rows(system, x, values) if x.words else ()
        return objects(system.result(system.divide(a, d)) for row, d in table for a in row)

    return Trellis(hmm.states, np.reshape(exactly(compute, hmm, [x]), (-1, len(hmm.states))))


def inside(model: Model, sentence: Observation) -> ByState:
    """β(s) for each state s of H(x): the probability of the trees that s generates."""
    return ByState("inside", _by_state(inside_outside.inside, model, sentence))


def outside(model: Model, sentence: Observation) -> ByState:
    """α(s) for each state s of H(x): the weight of the contexts around s."""

    def weights(system: System, grammar: Any, q: Any) -> dict[Any, Any]:
        return inside_outside.outside(system, grammar, q, inside_outside.inside(system, grammar, q))

    return ByState("outside", _by_state(weights, model, sentence))


def _by_state(
    weights: Callable[..., dict[Any, Any]], model: Model, sentence: Observation
) -> dict[Any, Any]:
    x = Forest(*hidden_in(*tabulated_for(model, sentence)))

    def compute(system: System, values: Array) -> dict[Any, Any]:
        found = weights(system, x.grammar, x.weights(system, values))
        return {s: system.result(found[s]) for s in x.grammar.by_state}

    return exactly(compute, x.model, [x])
