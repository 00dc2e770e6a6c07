"""EM never lowers the likelihood of a mixture, whatever its components are.

Point i < n has the weight c(i). Component k < K has the probability w(k), and gives point i the
mass or density f(i, k). r(i, k) is c(i) times the component's responsibility for the point.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, ln_product, proved
from emverify.proofs.kernel.terms import Symbol, Term
from emverify.proofs.notation import All, And, Eq, Implies, Or, Sum, functions, ln, size
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.e_step import L, new_L, new_prob, prob
from emverify.proofs.theorems.estimates import allows, fit, improves, n
from emverify.proofs.theorems.lower_bound import generalised_em
from emverify.proofs.theorems.m_step import Pairs, Table, relative_frequencies
from emverify.proofs.theorems.nested_sums import Named, factor_out, sides, terms_within, without
from emverify.proofs.theorems.sums import sum_exchange
from emverify.proofs.theorems.trees import c

K = size("K", "k")
w, new_w, N = functions("w w′ N")
f, new_f, r = functions("f f′ r", 2)


def each_pair(formula: Pairs) -> Term:
    return All(n, lambda i: All(K, partial(formula, i)))


def of(k: Term, values: Pairs = r) -> Table:
    """One component's values, point by point."""
    return lambda i: values(i, k)


def _mixed(points: Symbol, weights: Symbol, masses: Symbol) -> Term:
    return All(n, lambda i: Eq(points(i), Sum(K, lambda k: weights(k) * masses(i, k))))


def _distribution(weights: Symbol) -> list[Term]:
    return [All(K, lambda k: weights(k) >= 0), Eq(Sum(K, weights), 1)]


mixture = [*_distribution(w), All(n, lambda i: c(i) >= 0), Sum(n, c) > 0]
possible = allows(prob, c)
e_step = [
    _mixed(prob, w, f),
    each_pair(lambda i, k: Eq(r(i, k), c(i) * (w(k) * f(i, k) / prob(i)))),
    All(K, lambda k: Eq(N(k), Sum(n, of(k)))),
]
afterwards = [
    All(K, lambda k: Eq(new_w(k), N(k) / Sum(n, c))),
    _mixed(new_prob, new_w, new_f),
    Eq(L, fit(prob, c)),
    Eq(new_L, fit(new_prob, c)),
]
never_lower = And(*_distribution(new_w), allows(new_prob, c), new_L >= L)
f_nonnegative = each_pair(lambda i, k: f(i, k) >= 0)
new_nonnegative = each_pair(lambda i, k: new_f(i, k) >= 0)
# The last component is starved.
example = {"n": 3, "K": 3, "c": [1, 2, "1/2"], "w": ["1/4", "3/4", 0]}
_masses = {"f": [[1, 0, 1], ["1/2", 2, 1], [1, 1, 0]], "f′": [[2, 0, 0], [1, 3, 0], [1, 1, 0]]}


def _support(i: Term, k: Term) -> Term:
    return And(r(i, k) >= 0, Eq(r(i, k) > 0, And(c(i) > 0, w(k) > 0, f(i, k) > 0)))


@proved(
    given=[*mixture, f_nonnegative, possible],
    where=e_step,
    claim=And(
        each_pair(_support),
        each_pair(lambda i, k: r(i, k) <= N(k)),
        All(K, lambda k: And(N(k) >= 0, Implies(N(k) > 0, w(k) > 0))),
        Eq(Sum(K, N), Sum(n, c)),
    ),
    example=example | _masses,
    twin=Twin(All(K, lambda k: N(k) > 0)),
)
def responsibilities(p: Proof) -> Hint:
    """The E-step shares each point's weight among the components that can produce it."""
    with p.each(n) as i:
        with p.each(K) as k:
            signs = And(c(i) >= 0, w(k) >= 0, f(i, k) >= 0, Implies(c(i) > 0, prob(i) > 0))
            known = p.have(And(signs, Eq(r(i, k), c(i) * (w(k) * f(i, k) / prob(i)))))
            support = p.combine(_support(i, k), known)
            term = p.combine(Eq(prob(i) * r(i, k), c(i) * (w(k) * f(i, k))), known)
        shared, joint = Sum(K, partial(r, i)), Sum(K, lambda k: w(k) * f(i, k))
        scaled = p.termwise(Eq(prob(i) * shared, c(i) * joint), term)
        nothing = p.termwise(Implies(Eq(c(i), 0), Eq(shared, 0)), support)
        point = p.have(Eq(shared, c(i)), scaled, nothing)
    with p.each(K) as k:
        within = terms_within(p, Sum(n, of(k)), support)
        unused = p.termwise(Implies(Eq(w(k), 0), Eq(Sum(n, of(k)), 0)), support)
    exchange = p.use(sum_exchange, n=n, m=K, h=r)
    points, components = sides(exchange)
    totals = p.termwise(Eq(points, Sum(n, c)), point), p.termwise(Eq(components, Sum(K, N)))
    return support, within, unused, p.combine(Eq(Sum(K, N), Sum(n, c)), exchange, *totals)


def _post(i: Term, k: Term) -> Term:
    return w(k) * f(i, k) / prob(i)


def _q_function(weights: Symbol, masses: Symbol) -> Term:
    return Sum(n, lambda i: c(i) * Sum(K, lambda k: _post(i, k) * ln(weights(k) * masses(i, k))))


def _score(weights: Table) -> Term:
    return Sum(K, lambda k: N(k) * ln(weights(k)))


def _fits(masses: Symbol) -> Term:
    return Sum(K, lambda k: fit(of(k, masses), of(k)))


def _q_splits(p: Proof, weights: Symbol, masses: Symbol, *hints: Hint) -> Step:
    """Q is a part for the components' probabilities, and a part for each component."""

    def part(i: Term, k: Term) -> Term:
        return r(i, k) * ln(weights(k)) + r(i, k) * ln(masses(i, k))

    with p.each(n) as i:
        with p.each(K) as k:
            joint = ln(weights(k) * masses(i, k))
            with p.case(r(i, k) > 0):
                product = p.use(ln_product, hints, u=weights(k), v=masses(i, k))
            either = p.have(Or(Eq(r(i, k), 0), product.claim), product, hints)
            share = p.have(Eq(r(i, k), c(i) * _post(i, k)))
            term = p.combine(Eq(part(i, k), c(i) * (_post(i, k) * joint)), either, share)
        mean = Sum(K, lambda k: _post(i, k) * ln(weights(k) * masses(i, k)))
        point = factor_out(p, Sum(K, partial(part, i)), c(i), mean, term)
    exchange = p.use(sum_exchange, n=n, m=K, h=part)
    points, components = sides(exchange)
    with p.each(K) as k:
        parts = ln(weights(k)) * Sum(n, of(k)) + fit(of(k, masses), of(k))
        component = p.termwise(Eq(Sum(n, of(k, part)), parts))
    left = p.termwise(Eq(_q_function(weights, masses), points), point)
    right = p.termwise(Eq(components, _score(weights) + _fits(masses)), component)
    return p.combine(Eq(sides(left)[0], sides(right)[1]), left, exchange, right)


_components_improve = All(K, lambda k: Implies(N(k) > 0, improves(of(k, f), of(k, new_f), of(k))))


@proved(
    given=[*mixture, f_nonnegative, possible, new_nonnegative, _components_improve],
    where=[*e_step, *afterwards],
    claim=never_lower,
    example=example | _masses,
    twin=without(_components_improve, {"f′": [["1/9"] * 3] * 3}),
)
def mixture_monotone(p: Proof) -> Hint:
    """A mixture's likelihood does not fall if no component fits its weighted points worse."""
    shares = p.use(responsibilities)
    with p.each(K) as k:
        known = p.have(And(Eq(new_w(k), N(k) / Sum(n, c)), N(k) >= 0, Sum(n, c) > 0), shares)
        scaled = p.combine(Eq(N(k), Sum(n, c) * new_w(k)), known)
        sign = p.combine(And(new_w(k) >= 0, Eq(new_w(k) > 0, N(k) > 0)), known)
        old, new = fit(of(k, f), of(k)), fit(of(k, new_f), of(k))
        with p.case(Eq(N(k), 0)):
            starved = p.termwise(Eq(old, new), shares)
        component = p.have(old <= new, starved, shares)
    one = p.have(
        Eq(Sum(K, new_w), 1), factor_out(p, Sum(K, N), Sum(n, c), Sum(K, new_w), scaled), shares
    )
    best = p.use(relative_frequencies, shares, E=K, count=N, r=w)
    same = p.termwise(Eq(sides(best)[1], _score(new_w)), shares)
    with p.each(n) as i, p.each(K) as k:
        stays = p.have(Implies(r(i, k) > 0, And(new_w(k) > 0, new_f(i, k) > 0)), shares, sign)
    rises = p.combine(
        _q_function(w, f) <= _q_function(new_w, new_f),
        _q_splits(p, w, f, shares),
        _q_splits(p, new_w, new_f, shares, stays),
        best,
        same,
        p.termwise(_fits(f) <= _fits(new_f), component),
    )
    hidden: Named = {
        "P": lambda i, k: w(k) * f(i, k),
        "P′": lambda i, k: new_w(k) * new_f(i, k),
        "Q": _q_function(w, f),
        "Q′": _q_function(new_w, new_f),
    }
    return (
        sign,
        one,
        p.use(generalised_em, rises, shares, sign, stays, X=n, Y=K, post=_post, **hidden),
    )
