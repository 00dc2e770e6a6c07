"""A tree's probability from its counts, and the best estimate when nothing is hidden."""

from collections.abc import Callable

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import NAT, Symbol, Term
from emverify.proofs.notation import All, And, Eq, If, Implies, Product, Sum, functions, ln, size
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.logarithms import ln_of_product
from emverify.proofs.theorems.m_step import (
    E,
    Table,
    count,
    covers,
    m_step,
    m_step_distribution,
    m_step_optimal,
    new,
    parameters,
    q,
    r,
    rival,
    score,
    table,
)
from emverify.proofs.theorems.sums import (
    product_positive,
    sum_associative,
    sum_bounds_terms,
    sum_grouping,
)

n, X = size("n", "vu"), size("X", "x")
node = Symbol("event", NAT, 1)
(c,) = functions("c")


def occurrences(nodes: Term, event: Table, e: Term) -> Term:
    return Sum(nodes, lambda v: If(Eq(event(v), e), 1))


def _uses(e: Term) -> Term:
    return occurrences(n, node, e)


_weight = Product(n, lambda v: q(node(v)))


@proved(
    given=[All(n, lambda v: node(v) < E), All(E, lambda e: q(e) >= 0)],
    claim=And(
        _weight >= 0,
        All(E, lambda e: _uses(e) >= 0),
        Eq(_weight > 0, covers(q, _uses)),
        Implies(_weight > 0, Eq(ln(_weight), score(q, _uses))),
    ),
    example={"n": 3, "E": 3, "event": [0, 1, 0], "q": ["1/3", "2/3", 0]},
    twin=Twin(Eq(_weight > 0, All(E, lambda e: q(e) > 0))),
)
def tree_probability(p: Proof) -> Hint:
    """A tree is possible just if each event that it uses is, and then ln p = Σ uses·ln q."""
    with p.each(n) as v:
        factors = p.have(q(node(v)) >= 0, node(v))
    sign = p.use(product_positive, factors, n=n, f=lambda v: q(node(v)))
    with p.each(E) as e:
        uses = p.use(sum_bounds_terms, n=n, f=lambda v: If(Eq(node(v), e), 1))
    with p.case(covers(q, _uses)):
        with p.each(n) as v:
            positive = p.have(q(node(v)) > 0, uses, node(v))
        possible = p.have(_weight > 0, sign, p.have(All(n, lambda v: q(node(v)) > 0), positive))
    with p.case(_weight > 0):
        with p.each(E) as e:
            used = p.termwise(Implies(_uses(e) > 0, q(e) > 0), sign)
        covered = p.have(covers(q, _uses), used)
        logarithm = p.use(ln_of_product, sign, n=n, f=lambda v: q(node(v)))
        grouped = p.use(sum_grouping, n=n, m=E, label=node, w=1, g=lambda e: ln(q(e)))
        same = p.termwise(Eq(grouped.fact.claim.args[0], Sum(n, lambda v: ln(q(node(v))))))
    return sign, uses, possible, covered, logarithm, grouped, same


length, bigram = Symbol("length", NAT, 1, "v"), Symbol("bigram", NAT, 2)
(uses,) = functions("uses", 2)


def _sentence(f: Table) -> Callable[[Term], Term]:
    return lambda x: Product(length(x), lambda v: f(bigram(x, v)))


def _possible(f: Table) -> Term:
    return All(X, lambda x: Implies(c(x) > 0, _sentence(f)(x) > 0))


def _log_likelihood(f: Table) -> Term:
    return Sum(X, lambda x: c(x) * ln(_sentence(f)(x)))


def _tree(p: Proof, x: Term, f: Table, *hints: Hint) -> Hint:
    return p.use(tree_probability, hints, n=length(x), event=lambda v: bigram(x, v), q=f)


def _likelihood_is_score(p: Proof, f: Table, *hints: Hint) -> Hint:
    with p.each(X) as x:
        same = p.termwise(Eq(score(f, lambda e: uses(x, e)), score(f, lambda e: _counted(x, e))))
        tree = _tree(p, x, f, *hints)
        term = p.have(
            Eq(c(x) * ln(_sentence(f)(x)), c(x) * score(f, lambda e: uses(x, e))), tree, same, hints
        )
    pooled = p.use(sum_associative, n=X, m=E, w=c, h=uses, g=lambda e: ln(f(e)))
    left, right = pooled.fact.claim.args
    sides = p.termwise(Eq(_log_likelihood(f), left), term), p.termwise(Eq(right, score(f)))
    return p.have(Eq(_log_likelihood(f), score(f)), pooled, sides)


def _counted(x: Term, e: Term) -> Term:
    return occurrences(length(x), lambda v: bigram(x, v), e)


@proved(
    given=[
        *parameters,
        All(X, lambda x: c(x) >= 0),
        All(X, lambda x: All(length(x), lambda v: bigram(x, v) < E)),
        *rival,
        _possible(r),
    ],
    where=[
        All(X, lambda x: All(E, lambda e: Eq(uses(x, e), _counted(x, e)))),
        All(E, lambda e: Eq(count(e), Sum(X, lambda x: c(x) * uses(x, e)))),
        *m_step(),
    ],
    claim=And(_possible(new), _log_likelihood(r) <= _log_likelihood(new)),
    example={
        **table,
        **{"X": 3, "c": [2, "1/2", 0], "length": [3, 2, 1], "bigram": [[0, 3, 0], [1, 4], [2]]},
        "r": ["1/2", "1/2", 0, "1/4", "3/4", 1],
    },
    twin=Twin(_log_likelihood(new) <= _log_likelihood(r)),
)
def bigram_maximum_likelihood(p: Proof) -> Hint:
    """No parameters r give a corpus a higher likelihood than its relative frequencies q′ do.

    A sentence is its sequence of bigrams. The same holds for the rules of a treebank.
    """
    with p.each(X) as x:
        rivals = _tree(p, x, r)
    with p.each(E) as e:
        counted = Sum(X, lambda x: c(x) * uses(x, e))
        bounds = p.use(sum_bounds_terms, rivals, n=X, f=lambda x: c(x) * uses(x, e))
        support = p.termwise(Implies(Eq(r(e), 0), Eq(counted, 0)), rivals)
    valid, best = p.use(m_step_distribution, bounds), p.use(m_step_optimal, bounds, support)
    with p.each(X) as x, p.case(c(x) > 0):
        covered = p.have(covers(new, lambda e: _counted(x, e)), best, bounds)
        possible = p.have(_sentence(new)(x) > 0, _tree(p, x, new, valid), covered)
    return possible, best, _likelihood_is_score(p, r), _likelihood_is_score(p, new, valid, possible)
