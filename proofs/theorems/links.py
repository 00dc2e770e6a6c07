"""What symbols cannot reach: the code against the theorems' own definitions, with zeros."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

from hypothesis import assume
from hypothesis import strategies as st

from emverify import formal
from emverify.formal.models import HMM, PCFG, Bigram, Model
from emverify.formal.models.table import objects
from emverify.proofs import shapes
from emverify.proofs.bridge import bigram_values, bleu_values, em_values
from emverify.proofs.evaluate import Structure
from emverify.proofs.grades.tested import tested
from emverify.proofs.theorems import bleu, perplexity
from emverify.proofs.theorems.e_step import L
from emverify.proofs.theorems.em import em_monotone, em_monotone_with_prior
from emverify.proofs.theorems.m_step import new
from emverify.proofs.theorems.trees import bigram_maximum_likelihood

_SMALL = st.sampled_from([1, 2, 3, 0])


class Problem(NamedTuple):
    """A symbolic model's parameters as fractions, a corpus, fixed conditions and a pseudo-count."""

    model: Model
    corpus: dict[Any, int]
    fixed: list[Any]
    prior: int

    def step(self) -> Model:
        return formal.em_step(self.model, self.corpus, fixed=self.fixed, prior=self.prior)

    def __repr__(self) -> str:
        q = ", ".join(f"{self.model.event_name(e)} = {p}" for e, p in self.model.q.items())
        return f"{q}; corpus {self.corpus}; fixed {self.fixed}; prior {self.prior}"


@st.composite
def problems(draw: st.DrawFn, models: list[Model], priors: list[int]) -> Problem:
    """Small weights, so that zeros and starved rows are common.

    Impossible sentences weigh 0, and some sentence is possible.
    """
    shape, values = draw(st.sampled_from(models)), []
    for size in shape.q.events.sizes.tolist():
        row = draw(st.lists(_SMALL, min_size=size, max_size=size).filter(any))
        values += [Fraction(k, sum(row)) for k in row]
    model = shape.with_values(objects(values))
    xs = draw(st.lists(st.sampled_from(shape.prepared(_language)), min_size=1, max_size=4))
    corpus = {x: draw(st.integers(1, 3)) * (formal.likelihood(model, x) != 0) for x in xs}
    assume(any(corpus.values()))
    fixed = draw(st.lists(st.sampled_from(list(model.q.events.rows)), max_size=1))
    return Problem(model, corpus, fixed, draw(st.sampled_from(priors)))


def _language(shape: Model) -> list[shapes.Sentence]:
    """The sentences of up to 3 words that have a tree, the longest first."""
    return [x for x in reversed(shapes.sentences("ab", 3)) if shape.H(x).trimmed()]


def close(ball: Any, exact: Any) -> bool:
    return math.isclose(float(ball), float(exact), rel_tol=1e-12, abs_tol=1e-14)


def next_parameters(structure: Structure, model: Model) -> dict[Any, Fraction]:
    return {event: Fraction(str(structure.cell(new, k))) for k, event in enumerate(model.q)}


def moves(problem: Problem) -> bool:
    """the step changes the model"""
    return problem.step() != problem.model


def makes_no_zero(problem: Problem) -> bool:
    """the EM step keeps every positive parameter positive"""
    step = problem.step().q
    return all(step[event] != 0 for event, p in problem.model.q.items() if p != 0)


_FINITE: list[Model] = [HMM.symbolic(2, ["a", "b"], end=end) for end in (True, False)]
_FINITE += map(PCFG.symbolic, [shapes.BINARY, shapes.MIXED, shapes.EMPTY])


@tested(
    problems(_FINITE, [0, 0, 1]),
    scope="2-state HMMs and 3 grammars, with zeros",
    twin=makes_no_zero,
    could_fail=moves,
)
def em_step_with_zeros(problem: Problem) -> bool:
    """Real models meet the hypotheses of `em_monotone`, and the code computes its L and its q′."""
    model, corpus, fixed, prior = problem
    values = em_values(model, corpus, Fraction, fixed=fixed) | {"prior": [prior] * len(model.q)}
    structure = Structure(values, (em_monotone_with_prior if prior else em_monotone).formulas.where)
    return (
        all(structure(hypothesis) for hypothesis in em_monotone.formulas.hypotheses)
        and close(structure(L), formal.log_likelihood(model, corpus))
        and next_parameters(structure, model) == dict(problem.step().q)
    )


_CYCLIC: list[Model] = list(map(PCFG.symbolic, [shapes.CYCLIC, "S -> A S | 'a'\nA -> 'b' | "]))


def _moves_on_a_cycle(problem: Problem) -> bool:
    """a sentence has infinitely many trees and the step changes the model"""
    model = problem.model
    grammars = (model.H(x).trimmed(lambda event: model.q[event] != 0) for x in problem.corpus)
    return any(grammar.is_cyclic for grammar in grammars) and moves(problem)


def _no_sentence_loses(problem: Problem) -> bool:
    """the EM step lowers the likelihood of no sentence"""
    old, step = problem.model, problem.step()
    return all(formal.likelihood(old, x) <= formal.likelihood(step, x) for x in problem.corpus)


@tested(
    problems(_CYCLIC, [0]),
    scope="a unary cycle, and a cycle by an empty rule",
    twin=_no_sentence_loses,
    could_fail=_moves_on_a_cycle,
)
def em_monotone_cyclic(problem: Problem) -> bool:
    """With infinitely many trees too, the EM step never lowers the exact likelihood."""
    before, after = (
        math.prod(formal.likelihood(model, x) ** c for x, c in problem.corpus.items())
        for model in (problem.model, problem.step())
    )
    return bool(before <= after)


_WORDS = st.lists(st.sampled_from("ab"), max_size=5).map(tuple)


def _uniform_rows(corpus: dict[Any, int]) -> bool:
    """the estimate gives each listed bigram 1 or 1/2"""
    return set(Bigram.from_corpus(corpus).q.values()) <= {1, Fraction(1, 2)}


def _has_a_choice(corpus: dict[Any, int]) -> bool:
    """a word has several successors"""
    return bool(Bigram.from_corpus(corpus).q.events.sizes.max() > 1)


@tested(
    st.dictionaries(_WORDS, st.integers(1, 3), min_size=1, max_size=3),
    scope="weighted corpora of up to 3 sentences",
    twin=_uniform_rows,
    could_fail=_has_a_choice,
)
def bigram_estimate(corpus: dict[Any, int]) -> bool:
    """`Bigram.from_corpus` gives the q′ of `bigram_maximum_likelihood`."""
    estimate, formulas = Bigram.from_corpus(corpus), bigram_maximum_likelihood.formulas
    sizes = estimate.q.events.sizes.tolist()
    uniform = estimate.with_values(objects(Fraction(1, n) for n in sizes for _ in range(n)))
    structure = Structure(bigram_values(uniform, corpus), formulas.where)
    same = next_parameters(structure, uniform) == dict(estimate.q)
    return same and all(map(structure, formulas.hypotheses))


def _always_finite(probs: list[list[Fraction]]) -> bool:
    """perplexity is finite"""
    return bool(formal.perplexity_of(probs).is_finite)


def _means_differ(probs: list[list[Fraction]]) -> bool:
    """the probabilities differ and none is 0"""
    values = {p for sentence in probs for p in sentence}
    return len(values) > 1 and 0 not in values


_TWELFTHS = st.sampled_from([Fraction(k, 12) for k in (*range(1, 13), 0)])
_PROBS = st.lists(_TWELFTHS, min_size=1, max_size=3)


@tested(
    st.lists(_PROBS, min_size=1, max_size=3),
    scope="up to 9 tokens, with zeros",
    twin=_always_finite,
    could_fail=_means_differ,
)
def perplexity_definition(probs: list[list[Fraction]]) -> bool:
    """`formal.perplexity_of` is 1/G, to 12 digits, for the G of the theorems on perplexity."""
    tokens = [p for sentence in probs for p in sentence]
    structure = Structure({"N": len(tokens), "p": tokens}, perplexity.definition)
    return close(structure(perplexity.G), 1 / formal.perplexity_of(probs))


def _score(case: Any) -> Any:
    pairs, weights = case
    return formal.bleu(*zip(*pairs, strict=True), max_order=len(weights), weights=weights)


def _no_penalty(case: Any) -> bool:
    """the brevity penalty is 1"""
    return bool(_score(case).brevity_penalty == 1)


def _is_partial(case: Any) -> bool:
    """the score is neither 0 nor 1"""
    return _score(case).score not in (0, 1)


_LINES = st.sampled_from(shapes.sentences("ab", 4)[::-1]) | _WORDS
_PAIRS = st.lists(
    st.tuples(_LINES, st.lists(_LINES, min_size=1, max_size=3)), min_size=1, max_size=3
)
_WEIGHTS = [[1], [Fraction(1, 2)] * 2, [1, 0], [0, 1], [Fraction(k, 6) for k in (1, 2, 3)]]


@tested(
    st.tuples(_PAIRS, st.sampled_from(_WEIGHTS)),
    scope="up to 3 sentences and 3 orders",
    twin=_no_penalty,
    could_fail=_is_partial,
)
def bleu_definition(case: Any) -> bool:
    """`formal`'s precisions and BLEU are, to 12 digits, the MP, P and BLEU of the theorems."""
    (pairs, weights), score = case, _score(case)
    candidates, references = zip(*pairs, strict=True)
    values = bleu_values(candidates, references, len(weights)) | {"w": weights}
    structure = Structure(values, [*bleu.precisions, *bleu.score])
    return close(structure(bleu.BLEU), score.score) and all(
        close(structure.cell(bleu.MP, n), score.precisions[n])
        and close(structure.cell(bleu.P, n), formal.plain_precision(candidates, references, n + 1))
        for n in range(len(weights))
    )
