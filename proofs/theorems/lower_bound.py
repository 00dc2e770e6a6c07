"""EM's lower bound on the log-likelihood, and generalised EM.

Observation x has the hidden values y < Y(x), which weigh P(x, y) under the old parameters and
P′(x, y) under the new. Nothing is asked of how parameters give those weights, so they may be
densities. Q′ is Q(new | old), Q is Q(old | old), and H is the entropy of the old posterior.
If P′ is 0 where the posterior is not, Q′ is −∞: the bound says nothing, and the step lowers Q.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Symbol, Term
from emverify.proofs.notation import All, And, Eq, Implies, Or, Sum, ln, reals
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.e_step import (
    L,
    Y,
    each_tree,
    log_likelihood,
    new_L,
    new_prob,
    new_tree,
    possible,
    post,
    prob,
    tree,
)
from emverify.proofs.theorems.logarithms import ln_one, ln_quotient
from emverify.proofs.theorems.m_step import Pairs
from emverify.proofs.theorems.nested_sums import sides, sum_gain, without
from emverify.proofs.theorems.trees import X, c

Q, new_Q, H = reals("Q Q′ H")


def _mean_log(weights: Pairs, x: Term) -> Term:
    return Sum(Y(x), lambda y: post(x, y) * ln(weights(x, y)))


def _expected_log(weights: Pairs) -> Term:
    return Sum(X, lambda x: c(x) * _mean_log(weights, x))


def _marginal(sentences: Symbol, weights: Symbol) -> Term:
    return All(X, lambda x: Eq(sentences(x), Sum(Y(x), partial(weights, x))))


old = [All(X, lambda x: c(x) >= 0), each_tree(lambda x, y: tree(x, y) >= 0), possible(prob)]
finite_Q = each_tree(lambda x, y: Implies(And(c(x) > 0, tree(x, y) > 0), new_tree(x, y) > 0))
later = [each_tree(lambda x, y: new_tree(x, y) >= 0), finite_Q]
posterior = [_marginal(prob, tree), each_tree(lambda x, y: Eq(post(x, y), tree(x, y) / prob(x)))]
entropy = Eq(H, -_expected_log(post))
before = [Eq(L, log_likelihood(prob)), Eq(Q, _expected_log(tree))]
after = [
    _marginal(new_prob, new_tree),
    Eq(new_L, log_likelihood(new_prob)),
    Eq(new_Q, _expected_log(new_tree)),
]
# One hidden value is impossible. So is the last observation, which has no weight.
example = {
    "X": 3,
    "c": [2, "1/2", 0],
    "Y": [3, 1, 1],
    "P": [["1/8", "3/8", 0], ["1/4"], [0]],
    "P′": [["1/2", 2, "1/8"], ["1/8"], [0]],
}


def _is_distribution(x: Term) -> Term:
    signs = All(Y(x), lambda y: And(post(x, y) >= 0, Eq(post(x, y) > 0, tree(x, y) > 0)))
    return And(signs, Eq(Sum(Y(x), partial(post, x)), 1))


@proved(
    given=old,
    where=posterior,
    claim=All(X, lambda x: Implies(c(x) > 0, _is_distribution(x))),
    example=example,
    twin=Twin(each_tree(lambda x, y: Implies(c(x) > 0, post(x, y) > 0))),
)
def posterior_distribution(p: Proof) -> Hint:
    """The posterior of a possible observation is a distribution over its possible hidden values."""
    with p.each(X) as x, p.case(c(x) > 0):
        with p.each(Y(x)) as y:
            term = p.have(Eq(prob(x) * post(x, y), tree(x, y)))
        mass = Sum(Y(x), partial(post, x))
        scaled = p.termwise(Eq(prob(x) * mass, Sum(Y(x), partial(tree, x))), term)
        return p.have(_is_distribution(x), p.have(Eq(mass, 1), scaled))


@proved(
    given=[*old, *later],
    where=[*posterior, entropy, *after],
    claim=And(possible(new_prob), new_Q + H <= new_L),
    example=example,
    twin=Twin(new_L <= new_Q + H),
)
def lower_bound(p: Proof) -> Hint:
    """Q(new | old) plus the old posterior's entropy is at most the new log-likelihood."""
    valid = p.use(posterior_distribution)
    with p.each(X) as x:
        bound = _mean_log(new_tree, x) - _mean_log(post, x)
        with p.case(c(x) > 0):
            jensen = p.use(sum_gain, valid, n=Y(x), f=partial(post, x), g=partial(new_tree, x))
            split = p.termwise(Eq(sides(jensen)[1].args[0], bound))
            below = p.have(
                And(new_prob(x) > 0, bound <= ln(new_prob(x))), jensen, split, valid, p.use(ln_one)
            )
        weighted = p.have(c(x) * bound <= c(x) * ln(new_prob(x)), below)
    whole = _expected_log(new_tree) - _expected_log(post) <= log_likelihood(new_prob)
    return below, p.termwise(whole, weighted)


@proved(
    given=old,
    where=[*posterior, entropy, *before],
    claim=Eq(Q + H, L),
    example=example,
    twin=Twin(Eq(Q, L)),
)
def lower_bound_touches(p: Proof) -> Hint:
    """At the old parameters, the lower bound is the log-likelihood."""
    valid = p.use(posterior_distribution)
    with p.each(X) as x:
        bound = _mean_log(tree, x) - _mean_log(post, x)
        with p.case(c(x) > 0):
            with p.each(Y(x)) as y:
                with p.case(tree(x, y) > 0):
                    quotient = p.use(ln_quotient, u=tree(x, y), v=prob(x))
                change = ln(tree(x, y)) - ln(post(x, y))
                logs = p.have(Or(Eq(post(x, y), 0), Eq(change, ln(prob(x)))), quotient, valid)
                term = p.combine(Eq(post(x, y) * change, ln(prob(x)) * post(x, y)), logs)
            mean = p.termwise(Eq(bound, ln(prob(x)) * Sum(Y(x), partial(post, x))), term)
            equal = p.have(Eq(bound, ln(prob(x))), mean, valid)
        weighted = p.have(Eq(c(x) * bound, c(x) * ln(prob(x))), equal)
    whole = Eq(_expected_log(tree) - _expected_log(post), log_likelihood(prob))
    return p.termwise(whole, weighted)


@proved(
    given=[*old, *later, new_Q >= Q],
    where=[*posterior, *before, *after],
    claim=And(possible(new_prob), new_L >= L),
    example=example,
    twin=without(new_Q >= Q, {"P′": [["1/8", "1/8", 0], ["1/4"], [0]]}),
)
def generalised_em(p: Proof) -> Hint:
    """A step that does not lower Q does not lower the likelihood."""
    old_entropy = entropy.args[1]
    return p.use(lower_bound, H=old_entropy), p.use(lower_bound_touches, H=old_entropy)
