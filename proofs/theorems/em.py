"""The EM step never lowers the likelihood, nor, with a prior, the penalised objective."""

from emverify.proofs.grades.proved import Twin, exp_positive, proved
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import All, And, Eq, If, Implies, Not, exp, functions, reals
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.e_step import (
    L,
    afterwards,
    corpus,
    e_step,
    e_step_support,
    example,
    likelihood_gain,
    new_L,
    new_prob,
    possible,
    tree_divergence,
    tree_gain,
    tree_kl_of,
)
from emverify.proofs.theorems.logarithms import exp_monotone
from emverify.proofs.theorems.m_step import (
    E,
    Table,
    count,
    covers,
    distribution,
    fixed,
    m_step,
    m_step_distribution,
    m_step_gain,
    m_step_optimal,
    new,
    parameters,
    q,
    row,
    row_divergence,
    row_gain,
    row_kl_of,
    score,
)

(prior,) = functions("prior")
J, new_J = reals("J J′")


@proved(
    given=[*parameters, *corpus],
    where=[*e_step, *m_step(), *afterwards, row_divergence, tree_divergence],
    claim=And(Eq(new_L - L, row_gain + tree_gain), row_gain >= 0, tree_gain >= 0),
    example=example,
    twin=Twin(Eq(new_L - L, row_gain)),
)
def em_gain(p: Proof) -> Hint:
    """An EM step gains a weighted sum of divergences, of the rows and of the posteriors."""
    support = p.use(e_step_support)
    valid, rows = p.use(m_step_distribution, support), p.use(m_step_gain, support)
    return p.use(likelihood_gain, support, valid), rows, p.termwise(row_gain >= 0, rows)


@proved(
    given=[*parameters, *corpus],
    where=[*e_step, *m_step(), *afterwards],
    claim=And(*distribution(new), possible(new_prob), new_L >= L),
    example=example,
    twin=Twin(without=parameters[2], q=[1, 1, 0, "1/4", "3/4", 1]),
)
def em_monotone(p: Proof) -> Hint:
    """The EM step never lowers the likelihood.

    That holds for any finite sets of hidden trees, any events and any weighted corpus, with zero
    probabilities, fixed conditions and starved rows. q′ meets the hypotheses again, so it holds
    for every later step too.
    """
    support = p.use(e_step_support)
    valid = p.use(m_step_distribution, support)
    gain = p.use(em_gain, KLrow=row_kl_of, KLtrees=tree_kl_of)
    return valid, gain, p.use(likelihood_gain, support, valid, KLtrees=tree_kl_of)


def smoothed(e: Term) -> Term:
    return count(e) + prior(e)


def _penalised(f: Table, log_likelihood: Term) -> Term:
    return log_likelihood + score(f, prior)


def _objective(f: Table, log_likelihood: Term) -> Term:
    """p(c)·Π f^prior, which is 0 if an event with a pseudo-count has no probability."""
    return If(covers(f, prior), exp(_penalised(f, log_likelihood)))


_rises = And(covers(new, prior), _penalised(q, L) <= _penalised(new, new_L))


@proved(
    given=[*parameters, *corpus, All(E, lambda e: prior(e) >= 0)],
    where=[
        *e_step,
        *m_step(smoothed),
        *afterwards,
        Eq(J, _objective(q, L)),
        Eq(new_J, _objective(new, new_L)),
    ],
    claim=And(
        *distribution(new),
        possible(new_prob),
        All(E, lambda e: Implies(And(prior(e) > 0, Not(fixed(row(e)))), new(e) > 0)),
        new_J >= J,
        Implies(covers(q, prior), _rises),
    ),
    example={**example, "prior": [20, 0, 0, 1, 0, "1/2"]},
    twin=Twin(new_L >= L, c=[0, 1, 0]),
)
def em_monotone_with_prior(p: Proof) -> Hint:
    """With pseudo-counts in the M-step, J = p(c)·Π q^prior never falls, nor does its logarithm.

    An event with a pseudo-count may have probability 0. Then J is 0, and the step makes the event
    possible unless its row is fixed.
    """
    support = p.use(e_step_support)
    valid = p.use(m_step_distribution, support, count=smoothed)
    gain = p.use(likelihood_gain, support, valid, KLtrees=tree_kl_of)
    with p.case(covers(q, prior)):
        best = p.use(m_step_optimal, support, count=smoothed, r=q)
        split = [p.termwise(Eq(score(f, smoothed), score(f) + score(f, prior))) for f in (q, new)]
        rises = p.have(_rises, support, best, gain, split)
        order = p.use(exp_monotone, rises, u=_penalised(q, L), v=_penalised(new, new_L))
    return valid, support, gain, rises, order, p.use(exp_positive, u=_penalised(new, new_L))
