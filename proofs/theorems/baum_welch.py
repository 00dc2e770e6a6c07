"""Baum-Welch never lowers the likelihood of a corpus.

Sentence x < X has the weight c(x), and the words word(x, t) for t ≤ T(x) unless it is empty. State
j emits word v by the event says(j, v), and the empty sentence is the event `nothing`. The events
may be put in rows in any way, so parameters may be tied.
"""

from collections.abc import Callable
from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import BOOL, NAT, Symbol, Term
from emverify.proofs.notation import (
    All,
    Eq,
    If,
    Implies,
    Not,
    functions,
    ln,
    natural_functions,
    size,
)
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.e_step import chi, new_prob, possible, prob
from emverify.proofs.theorems.forward_backward import WeightedChain
from emverify.proofs.theorems.hmm_bound import model_signs, transitions
from emverify.proofs.theorems.hmm_decoding import baum_welch_bound
from emverify.proofs.theorems.hmm_equations import hmm_of
from emverify.proofs.theorems.hmm_instance import tally
from emverify.proofs.theorems.inside_outside import gains
from emverify.proofs.theorems.inside_outside_em import (
    em_from_bound,
    never_lower,
    objectives,
    pooled_step,
    weights_nonnegative,
)
from emverify.proofs.theorems.m_step import E, Pairs, Table, new, parameters, q, score
from emverify.proofs.theorems.nested_sums import Named, for_all, only
from emverify.proofs.theorems.posteriors import posteriors
from emverify.proofs.theorems.rabiner import Scaled, rabiner_scaling
from emverify.proofs.theorems.trees import X, c

T, empty, nothing = Symbol("T", NAT, 1, "ts"), Symbol("empty", BOOL, 1), size("nothing")
says, word = natural_functions("says word", 2)
alpha, beta, new_beta, gamma, a, b = functions("α β β′ γ a b", 3)
(xi,), (scale,), (Z,) = functions("ξ", 4), functions("scale", 2), functions("Z")


def _says(x: Term) -> Pairs:
    return lambda t, j: says(j, word(x, t))


def _hmm(x: Term, q: Table = q, beta: Symbol = beta) -> WeightedChain:
    return hmm_of(q, partial(alpha, x), partial(beta, x), T(x), _says(x))


def _tally(x: Term, e: Term) -> Term:
    return tally(partial(gamma, x), partial(xi, x), e, T(x), _says(x))


def _likelihood(x: Term, sentences: Symbol, q: Table, beta: Symbol) -> list[Term]:
    hmm = _hmm(x, q, beta)
    return [*hmm.backward(), Eq(sentences(x), If(empty(x), q(nothing), hmm.by_backward()))]


def _posteriors(x: Term) -> list[Term]:
    return posteriors(_hmm(x), prob(x), partial(gamma, x), partial(xi, x))


def _scaled(x: Term) -> Scaled:
    weights = _hmm(x)._replace(alpha=partial(a, x), beta=partial(b, x))
    return Scaled(weights, partial(scale, x), Z(x))


hypotheses = [
    *parameters,
    weights_nonnegative,
    *transitions,
    All(X, lambda x: _hmm(x).each_cell(lambda t, j: _says(x)(t, j) < E)),
    All(X, lambda x: Implies(empty(x), nothing < E)),
    possible(prob),
]
before = for_all(X, lambda x: [*_hmm(x).forward(), *_likelihood(x, prob, q, beta)])
step = [
    All(
        X,
        lambda x: All(
            E, lambda e: Eq(chi(x, e), If(empty(x), If(Eq(nothing, e), 1), _tally(x, e)))
        ),
    ),
    *pooled_step,
]
afterwards = [*for_all(X, lambda x: _likelihood(x, new_prob, new, new_beta)), *objectives]
# One state. The corpus is "0 1", "1" and the empty sentence.
example = {
    **{"n": 1, "first": [0], "move": [[1]], "stop": [2], "says": [[3, 4]], "nothing": 5},
    **{"E": 6, "B": 3, "row": [0, 1, 1, 2, 2, 0], "fixed": [False] * 3},
    "q": ["1/2", "1/4", "3/4", "1/3", "2/3", "1/2"],
    **{"X": 3, "c": [2, 1, "1/2"], "empty": [False, False, True], "T": [1, 0, 0]},
    "word": [[0, 1], [1], [0]],
}


def _monotone(p: Proof, posteriors_of: Callable[[Term], Hint]) -> Hint:
    """The proof, once γ and ξ are known to be the posteriors of each sentence with a word."""
    with p.each(X) as x, p.case(c(x) > 0):
        goal = gains(partial(chi, x), prob(x), new_prob(x))
        with p.case(empty(x)):
            scores = [only(p, score(f, partial(chi, x)), nothing, ln(f(nothing))) for f in (q, new)]
            no_words = p.have(goal, scores, nothing)
        with p.case(Not(empty(x))):
            tables = {f.name: partial(f, x) for f in (alpha, beta, new_beta, gamma, xi, chi)}
            sentence: Named = {"T": T(x), "says": _says(x), "p": prob(x), "p′": new_prob(x)}
            some_words = p.use(baum_welch_bound, posteriors_of(x), **tables, **sentence)
        each = p.combine(goal, no_words, some_words)
    return p.use(em_from_bound, each)


@proved(
    given=hypotheses,
    where=[*before, *for_all(X, _posteriors), *step, *afterwards],
    claim=never_lower,
    example=example,
    twin=Twin(without=parameters[2], q=[1] * 6),
)
def baum_welch_monotone(p: Proof) -> Hint:
    """Baum-Welch never lowers the likelihood.

    That holds for any number of states and any weighted corpus, with zero probabilities, fixed
    conditions and starved rows, with an end state or open-ended.
    """
    return _monotone(p, lambda x: ())


def _rabiner(x: Term) -> list[Term]:
    return [*_scaled(x).passes(), *_scaled(x).posteriors(partial(gamma, x), partial(xi, x))]


@proved(
    given=hypotheses,
    where=[*before, *for_all(X, _rabiner), *step, *afterwards],
    claim=never_lower,
    example=example,
    twin=Twin(without=parameters[2], q=[1] * 6),
)
def scaled_baum_welch_monotone(p: Proof) -> Hint:
    """Baum-Welch never lowers the likelihood if γ and ξ come from Rabiner's scaled passes."""

    def posteriors_of(x: Term) -> Hint:
        tables = {f.name: partial(f, x) for f in (a, b, scale, gamma, xi)}
        signs = model_signs(p, _hmm(x), _says(x))
        return p.use(rabiner_scaling, signs, **_hmm(x).symbols(), **tables, Z=Z(x), p=prob(x))

    return _monotone(p, posteriors_of)
