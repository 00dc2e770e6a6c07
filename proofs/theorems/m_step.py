"""The M-step: relative frequencies, row by row, with fixed conditions and starved rows.

Events are numbered e < E, and row(e) < B is the condition of e. In Σ count·ln r, a term with no
count is 0, and a rival r that gives a counted event probability 0 scores −∞ and loses anyway.
"""

from collections.abc import Callable
from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import BOOL, NAT, Operand, Symbol, Term
from emverify.proofs.notation import All, And, Eq, If, Implies, Not, Or, Sum, functions, ln, size
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.logarithms import gibbs, ln_quotient
from emverify.proofs.theorems.sums import sum_bounds_terms, sum_grouping

E, B = size("E", "ed"), size("B", "b")
row, fixed = Symbol("row", NAT, 1), Symbol("fixed", BOOL, 1)
q, new, r, count, total, row_kl = functions("q q′ r count total KLrow")
Table = Callable[[Term], Term]
Pairs = Callable[[Term, Term], Term]
Triples = Callable[[Term, Term, Term], Term]


def row_sum(f: Callable[[Term], Operand], b: Term) -> Term:
    return Sum(E, lambda e: If(Eq(row(e), b), f(e)))


def distribution(f: Table) -> list[Term]:
    return [All(E, lambda e: f(e) >= 0), All(B, lambda b: Eq(row_sum(f, b), 1))]


def covers(f: Table, counts: Table = count) -> Term:
    """f gives every counted event some probability."""
    return All(E, lambda e: Implies(counts(e) > 0, f(e) > 0))


def _scored(f: Table, e: Term) -> Term:
    return count(e) * ln(f(e))


def score(f: Table, counts: Table = count) -> Term:
    return Sum(E, lambda e: counts(e) * ln(f(e)))


def kept(b: Term) -> Term:
    return Or(fixed(b), Eq(total(b), 0))


def _kl(e: Term) -> Term:
    return new(e) * ln(new(e) / q(e))


def row_kl_of(b: Term) -> Term:
    return row_sum(_kl, b)


def m_step(counts: Table = count) -> list[Term]:
    """The equations that define q′ from q and the counts."""
    return [
        All(B, lambda b: Eq(total(b), row_sum(counts, b))),
        All(E, lambda e: Eq(new(e), If(kept(row(e)), q(e), counts(e) / total(row(e))))),
    ]


counts_nonnegative = All(E, lambda e: count(e) >= 0)
parameters = [All(E, lambda e: row(e) < B), *distribution(q)]
rival = [*distribution(r), All(E, lambda e: Implies(fixed(row(e)), Eq(r(e), q(e))))]
row_divergence = All(B, lambda b: Eq(row_kl(b), row_kl_of(b)))
row_gain = Sum(B, lambda b: total(b) * row_kl(b))
# Row 0 is free and has a zero, row 1 is fixed, and row 2 is starved.
table = {
    "E": 6,
    "B": 3,
    "row": [0, 0, 0, 1, 1, 2],
    "fixed": [False, True, False],
    "q": ["1/2", "1/2", 0, "1/4", "3/4", 1],
}
example = {**table, "count": [1, 3, 0, 2, 1, 0]}
N = Sum(E, count)


@proved(
    given=[counts_nonnegative, N > 0, All(E, lambda e: r(e) >= 0), Sum(E, r) <= 1, covers(r)],
    claim=score(r) <= score(lambda e: count(e) / N),
    example={"E": 3, "count": [0, 1, 3], "r": [0, "1/2", "1/2"]},
    twin=Twin(without=Sum(E, r) <= 1, r=[1, 1, 1]),
)
def relative_frequencies(p: Proof) -> Hint:
    """Relative frequencies maximise Σ count·ln r over all distributions r."""

    def share(e: Term) -> Term:
        return count(e) / N

    def kl(e: Term) -> Term:
        return share(e) * ln(share(e) / r(e))

    with p.each(E) as e:
        signs = p.have(
            And(share(e) >= 0, Eq(share(e) > 0, count(e) > 0), Eq(N * share(e), count(e)))
        )
        with p.case(count(e) > 0):
            quotient = p.use(ln_quotient, signs, u=share(e), v=r(e))
        difference = count(e) * ln(share(e)) - count(e) * ln(r(e))
        split = p.have(Eq(count(e) * ln(share(e) / r(e)), difference), quotient)
        term = p.have(Eq(N * kl(e), difference), signs, split)
    scaled = p.induct(E, lambda k: Eq(N * Sum(k, share), Sum(k, count)), signs)
    divergence = p.use(gibbs, signs, p.have(Eq(Sum(E, share), 1), scaled), n=E, a=share, b=r)
    best, other = (partial(_scored, f) for f in (share, r))
    summed = p.induct(E, lambda k: Eq(N * Sum(k, kl), Sum(k, best) - Sum(k, other)), term)
    return divergence, summed


@proved(
    given=[All(E, lambda e: row(e) < B)],
    claim=Eq(Sum(E, q), Sum(B, lambda b: row_sum(q, b))),
    example=table,
    twin=Twin(without=parameters[0], B=2),
)
def sum_by_rows(p: Proof) -> Hint:
    """A sum over the events can be taken row by row."""
    grouped = p.use(sum_grouping, n=E, m=B, label=row, w=q, g=1)
    left, right = grouped.fact.claim.args
    return grouped, p.termwise(Eq(left, Sum(E, q))), p.termwise(Eq(right, p.claim.args[1]))


def _within_total(p: Proof) -> Hint:
    with p.each(B) as b:
        bounds = p.use(sum_bounds_terms, n=E, f=lambda e: If(Eq(row(e), b), count(e)))
        within = p.have(All(E, lambda e: Implies(Eq(row(e), b), count(e) <= total(b))), bounds)
    with p.each(E) as e:
        return p.have(count(e) <= total(row(e)), within, row(e))


@proved(
    given=[*parameters, counts_nonnegative],
    where=m_step(),
    claim=And(
        *distribution(new),
        All(E, lambda e: Implies(And(count(e) > 0, q(e) > 0), new(e) > 0)),
        All(E, lambda e: Implies(And(count(e) > 0, Eq(new(e), 0)), fixed(row(e)))),
    ),
    example=example,
    twin=Twin(All(E, lambda e: Implies(q(e) > 0, new(e) > 0)), count=[0, 3, 0, 2, 1, 0]),
)
def m_step_distribution(p: Proof) -> Hint:
    """The M-step gives a distribution in every row, and no counted event loses all probability."""
    within = _within_total(p)
    with p.each(B) as b:
        with p.case(kept(b)):
            same = p.termwise(Eq(row_sum(new, b), row_sum(q, b)))
        with p.case(Not(kept(b))):
            with p.each(E) as e:
                term = p.have(Implies(Eq(row(e), b), Eq(total(b) * new(e), count(e))))
            scaled = p.termwise(Eq(total(b) * row_sum(new, b), row_sum(count, b)), term)
        one = p.have(Eq(row_sum(new, b), 1), same, scaled)
    return within, one


@proved(
    given=[*parameters, counts_nonnegative, *rival, covers(r)],
    where=m_step(),
    claim=And(covers(new), score(r) <= score(new)),
    example={**example, "r": ["1/3", "1/3", "1/3", "1/4", "3/4", 1]},
    twin=Twin(without=rival[2], r=["1/4", "3/4", 0, "2/3", "1/3", 1]),
)
def m_step_optimal(p: Proof) -> Hint:
    """The M-step maximises Σ count·ln r among the parameters r that keep the fixed rows."""

    within = _within_total(p)
    with p.each(B) as b:
        old, best = row_sum(partial(_scored, r), b), row_sum(partial(_scored, new), b)
        with p.case(kept(b)):
            same = p.termwise(Eq(old, best), within)
        with p.case(Not(kept(b))):
            counts, rivals = (partial(_in_row, f, b) for f in (count, r))
            sign = p.termwise(row_sum(count, b) >= 0)
            bound = p.use(relative_frequencies, sign, count=counts, r=rivals)
            low, high = bound.fact.claim.args
            better = p.have(
                old <= best, bound, p.termwise(Eq(old, low)), p.termwise(Eq(best, high))
            )
        each_row = p.have(old <= best, same, better)
    left, right = (p.use(sum_by_rows, q=partial(_scored, f)) for f in (r, new))
    summed = p.termwise(left.fact.claim.args[1] <= right.fact.claim.args[1], each_row)
    return p.use(m_step_distribution), left, right, summed


def _in_row(f: Table, b: Term, e: Term) -> Term:
    return If(Eq(row(e), b), f(e))


@proved(
    given=[*parameters, counts_nonnegative, covers(q)],
    where=[*m_step(), row_divergence],
    claim=And(
        Eq(score(new) - score(q), row_gain),
        All(B, lambda b: And(total(b) >= 0, row_kl(b) >= 0)),
    ),
    example=example,
    twin=Twin(Eq(score(new) - score(q), Sum(B, row_kl))),
)
def m_step_gain(p: Proof) -> Hint:
    """The M-step raises Σ count·ln q by each row's count times its divergence KL(q′ ‖ q)."""

    def gain(e: Term) -> Term:
        return count(e) * (ln(new(e)) - ln(q(e)))

    valid = p.use(m_step_distribution)
    with p.each(E) as e:
        support = p.have(Implies(new(e) > 0, q(e) > 0))
        with p.case(new(e) > 0):
            quotient = p.use(ln_quotient, support, u=new(e), v=q(e))
        split = p.have(Eq(_kl(e), new(e) * (ln(new(e)) - ln(q(e)))), quotient, valid)
        scaled = p.have(Or(Eq(new(e), q(e)), Eq(total(row(e)) * new(e), count(e))))
        term = p.have(Eq(gain(e), total(row(e)) * _kl(e)), split, scaled)
    with p.each(B) as b:
        each_row = p.termwise(Eq(row_sum(gain, b), total(b) * row_kl_of(b)), term)
        rows = {"a": partial(_in_row, new, b), "b": partial(_in_row, q, b)}
        divergence = p.use(gibbs, valid, support, n=E, **rows)
        same = p.termwise(Eq(divergence.fact.claim.args[1], row_kl_of(b)))
        signs = p.have(
            And(total(b) >= 0, row_kl(b) >= 0), divergence, same, p.termwise(row_sum(count, b) >= 0)
        )
    by_rows = p.termwise(Eq(Sum(B, lambda b: row_sum(gain, b)), row_gain), each_row)
    difference = p.termwise(Eq(score(new) - score(q), Sum(E, gain)))
    return difference, p.use(sum_by_rows, q=gain), by_rows, signs
