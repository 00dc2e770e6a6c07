"""Inside-outside EM never lowers the likelihood of a corpus, for any grammar.

Sentence x < X has the weight c(x) and the grammar H(x). Its states s < S(x), its rules and its
weights α and β all take x as their first index.
"""

from functools import partial

from emverify.proofs.grades.proved import proved
from emverify.proofs.kernel.terms import NAT, Symbol, Term
from emverify.proofs.notation import All, And, Eq, Implies, Sum, functions, ln
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems import grammars, inside_outside
from emverify.proofs.theorems.e_step import L, chi, log_likelihood, new_L, new_prob, possible, prob
from emverify.proofs.theorems.grammars import WeightedGrammar
from emverify.proofs.theorems.inside_outside import gains, inside_outside_bound
from emverify.proofs.theorems.m_step import (
    E,
    count,
    covers,
    distribution,
    m_step,
    m_step_distribution,
    m_step_optimal,
    new,
    parameters,
    q,
    score,
)
from emverify.proofs.theorems.nested_sums import for_all, sides, without
from emverify.proofs.theorems.sums import sum_associative, sum_bounds_terms
from emverify.proofs.theorems.trees import X, c

weights_nonnegative = All(X, lambda x: c(x) >= 0)
pooled_step = [All(E, lambda e: Eq(count(e), Sum(X, lambda x: c(x) * chi(x, e)))), *m_step()]
objectives = [Eq(L, log_likelihood(prob)), Eq(new_L, log_likelihood(new_prob))]
never_lower = And(*distribution(new), possible(new_prob), new_L >= L)
_each_gains = All(X, lambda x: Implies(c(x) > 0, gains(partial(chi, x), prob(x), new_prob(x))))
_table = {
    "E": 5,
    "B": 2,
    "row": [0, 0, 0, 0, 1],
    "fixed": [False, False],
    "q": grammars.example["q"],
    "X": 1,
    "c": [2],
}


@proved(
    given=[*parameters, weights_nonnegative, _each_gains],
    where=[*pooled_step, *objectives],
    claim=never_lower,
    example={**_table, "χ": [[1, 0, 1, 0, 1]], "p": ["3/32"], "p′": ["1/3"]},
    twin=without(_each_gains, {"p′": ["1/20"]}),
)
def em_from_bound(p: Proof) -> Hint:
    """If each sentence gains Σ χ·(ln q′ − ln q) or more, the step never lowers the likelihood."""
    with p.each(E) as e:
        within = p.use(sum_bounds_terms, n=X, f=lambda x: c(x) * chi(x, e))
        never = p.termwise(Implies(Eq(q(e), 0), Eq(Sum(X, lambda x: c(x) * chi(x, e)), 0)))
    valid, best = p.use(m_step_distribution, within), p.use(m_step_optimal, within, never, r=q)
    with p.each(X) as x:
        gain = score(new, partial(chi, x)) - score(q, partial(chi, x))
        with p.case(c(x) > 0):
            covered = p.have(covers(new, partial(chi, x)), best, within)
            signs = p.have(inside_outside.new_nonnegative, valid)
            alive = p.have(
                And(new_prob(x) > 0, gain <= ln(new_prob(x)) - ln(prob(x))), covered, signs
            )
        sentence = p.have(c(x) * gain <= c(x) * ln(new_prob(x)) - c(x) * ln(prob(x)), alive)
    pooled = [
        p.use(sum_associative, n=X, m=E, w=c, h=chi, g=lambda e, f=f: ln(f(e))) for f in (new, q)
    ]
    (later, later_events), (before, before_events) = map(sides, pooled)
    summed = p.termwise(later - before <= log_likelihood(new_prob) - log_likelihood(prob), sentence)
    scores = p.termwise(And(Eq(later_events, score(new)), Eq(before_events, score(q))))
    return valid, alive, p.have(new_L >= L, summed, pooled, scores, best)


S, root = Symbol("S", NAT, 1, "su"), Symbol("s₀", NAT, 1)
R, rank = Symbol("R", NAT, 2, "r"), Symbol("rank", NAT, 3, "ml")
child, event = Symbol("child", NAT, 4), Symbol("event", NAT, 3)
alpha, beta, new_beta, height = functions("α β β′ height", 2)


def H(x: Term) -> WeightedGrammar:
    rules = partial(R, x), partial(rank, x), partial(child, x), partial(event, x)
    return WeightedGrammar(S(x), root(x), *rules, q, partial(beta, x), partial(alpha, x))


def _solved(x: Term) -> list[Term]:
    before, after = H(x), H(x).under(new, partial(new_beta, x))
    signs = And(*(before.nonnegative(partial(f, x)) for f in (beta, alpha, new_beta)))
    grounded = before.grounded(partial(height, x))
    return [*before.shape(), signs, before.inside(), before.outside(), *grounded, after.inside()]


solved = for_all(X, _solved)
expectation = [
    All(X, lambda x: Eq(prob(x), beta(x, root(x)))),
    All(X, lambda x: All(E, lambda e: Eq(chi(x, e), H(x).uses(e) / prob(x)))),
]
_grounded = All(X, lambda x: H(x).grounded(partial(height, x))[1])
# State 1 has no finite tree, but β = α = 1 solve its equations. So event 1 is counted for nothing.
_circulating = {
    **{"q": ["1/2", "1/2", 0, 0, 1], "S": [3], "s₀": [0], "R": [[1, 1, 2]]},
    **{"rank": [[[0], [2], [0, 0]]], "event": [[[0], [1], [4, 4]]], "child": [[[], [[1, 2]], []]]},
    **{"β": [["1/2", 1, 2]], "α": [[1, 1, "1/2"]], "β′": [["1/3", 0, 2]], "height": [[0, 0, 0]]},
}
_one_sentence = ["S", "s₀", "R", "rank", "child", "event", "β", "α", "height", "β′"]


@proved(
    given=[*parameters, weights_nonnegative, *solved, possible(prob)],
    where=[
        *expectation,
        *pooled_step,
        All(X, lambda x: Eq(new_prob(x), new_beta(x, root(x)))),
        *objectives,
    ],
    claim=never_lower,
    example=_table | {name: [inside_outside.example[name]] for name in _one_sentence},
    twin=without(_grounded, _circulating),
)
def inside_outside_monotone(p: Proof) -> Hint:
    """With χ from the inside and outside equations, the EM step never lowers the likelihood.

    That holds for any grammars, ranks and cycles and any weighted corpus, with zero probabilities,
    fixed conditions and starved rows. It remains a hypothesis that the equations have finite
    solutions α, β and β′, and that β is 0 at a state with no finite tree, as the least solution is.
    """
    with p.each(X) as x, p.case(c(x) > 0):
        weights = {f.name: partial(f, x) for f in (alpha, beta, new_beta, height, chi)}
        bound = p.use(inside_outside_bound, **H(x).symbols(), **weights)
        sentence = p.have(gains(partial(chi, x), prob(x), new_prob(x)), bound)
    return p.use(em_from_bound, sentence)
