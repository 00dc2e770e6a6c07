"""The M-step of a Gaussian with a full covariance, in every dimension D.

A covariance is given by the lower triangular U with a positive diagonal for which UᵀU is its
inverse. Then U·(x − μ) is standard normal, and the determinant of U is the product of its diagonal.
The new U′ is computed from the weighted covariance S by Cholesky's algorithm, so U′ᵀU′ is the
inverse of S.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, exp_positive, ln_bound, ln_exp, ln_product, proved
from emverify.proofs.kernel.terms import Term, body_at
from emverify.proofs.notation import All, And, Eq, Sum, exp, functions, ln
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.cholesky import (
    C,
    D,
    S,
    cholesky_factor,
    column,
    dot,
    each_entry,
    factors,
    new_U,
    symmetric,
    triangular,
    triangular_inverse,
)
from emverify.proofs.theorems.estimates import (
    N,
    fit,
    improves,
    mean_minimises_squares,
    n,
    pi,
    r,
    total,
    weighted,
    weights,
)
from emverify.proofs.theorems.logarithms import ln_one
from emverify.proofs.theorems.m_step import Pairs, Table
from emverify.proofs.theorems.nested_sums import (
    Named,
    factor_out,
    only,
    sides,
    terms_within,
    with_length,
)
from emverify.proofs.theorems.sums import sum_associative

point, U, h = functions("x U h", 2)
mean, new_mean, u = functions("μ μ′ u")


def _from(mean: Table, i: Term, b: Term) -> Term:
    return point(i, b) - mean(b)


def _standard(mean: Table, U: Pairs, a: Term, i: Term) -> Term:
    return dot(partial(U, a), partial(_from, mean, i))


def _exponent(mean: Table, U: Pairs, a: Term, i: Term) -> Term:
    return ln(U(a, a)) - (ln(2 * pi) + _standard(mean, U, a, i) ** 2) / 2


def density(mean: Table, U: Pairs) -> Table:
    return lambda i: exp(Sum(D, lambda a: _exponent(mean, U, a, i)))


def scatter(mean: Table, a: Term, b: Term, weight: Table = r) -> Term:
    return weighted(lambda i: _from(mean, i, a) * _from(mean, i, b), weight)


def _form(matrix: Pairs) -> Term:
    return dot(u, lambda a: dot(u, partial(matrix, a)))


def _moment(a: Term, b: Term) -> Term:
    return weighted(lambda i: h(i, a) * h(i, b))


def _along(i: Term) -> Term:
    return dot(u, partial(h, i))


@proved(
    claim=Eq(weighted(lambda i: _along(i) ** 2), _form(_moment)),
    example={"n": 2, "D": 2, "r": [1, 2], "u": [3, 5], "h": [[1, 2], [3, 4]]},
    twin=Twin(Eq(weighted(lambda i: _along(i) ** 2), dot(u, lambda a: u(a) * _moment(a, a)))),
)
def sum_of_squares(p: Proof) -> Hint:
    """Σ r·(u·h)² is the quadratic form in u of the matrix Σ r·h·hᵀ."""

    def exchanged(factor: Table) -> Step:
        """Σ r·factor·(u·h) = u·(Σ r·factor·h)."""
        turn = p.use(sum_associative, n=n, m=D, w=lambda i: r(i) * factor(i), h=h, g=u)
        with p.each(n) as i:
            along = p.termwise(Eq(_along(i), dot(partial(h, i), u)))
        whole = weighted(lambda i: factor(i) * _along(i))
        before = p.termwise(Eq(whole, sides(turn)[0]), along)

        def moment(b: Term) -> Term:
            return weighted(lambda i: factor(i) * h(i, b))

        with p.each(D) as b:
            entry = p.termwise(Eq(body_at(sides(turn)[1], b).args[0], moment(b)))
        after = p.termwise(Eq(sides(turn)[1], dot(u, moment)), entry)
        return p.combine(Eq(whole, dot(u, moment)), before, turn, after)

    outer = exchanged(_along)
    with p.each(D) as a:
        inner = exchanged(column(h, a))
        swapped = p.termwise(Eq(weighted(lambda i: _along(i) * h(i, a)), sides(inner)[0]))
    return outer, p.termwise(Eq(sides(outer)[1], _form(_moment)), inner, swapped)


estimates = [
    total,
    All(D, lambda a: Eq(new_mean(a), weighted(column(point, a)) / N)),
    each_entry(lambda a, b: Eq(S(a, b), scatter(new_mean, a, b) / N)),
]
# The weighted covariance is ((1, 1), (1, 2)).
example = {
    **{"n": 5, "D": 2, "r": [1, 1, 1, 1, 0], "x": [[2, 2], [2, 0], [0, 0], [0, -2], [9, 9]]},
    **{"μ": [0, 1], "π": "22/7"},
}


def _spread(mean: Table, u: Table) -> Term:
    return weighted(lambda i: dot(u, partial(_from, mean, i)) ** 2)


def _length(u: Table) -> Term:
    """|Cᵀu|², which is uᵀ·S·u."""
    return Sum(D, lambda b: dot(u, column(C, b)) ** 2)


@proved(
    given=[*weights, factors.gives_back()],
    where=estimates,
    claim=And(Eq(_spread(new_mean, u), N * _length(u)), _spread(new_mean, u) <= _spread(mean, u)),
    example={**example, "u": [3, 5], "C": [[1, 0], [1, 1]]},
    twin=Twin(Eq(_spread(mean, u), N * _length(u))),
)
def projected_spread(p: Proof) -> Hint:
    """Along any direction u, the points spread least about their mean, and then by N·uᵀ·S·u."""
    centred = partial(_from, new_mean)
    by_points = p.use(sum_of_squares, h=centred)
    by_factor = p.use(sum_of_squares, n=D, r=1, h=lambda b, a: C(a, b))
    with p.each(D) as a:
        with p.each(D) as b:
            entry = Sum(D, lambda d: 1 * (C(a, d) * C(b, d)))
            same = p.termwise(Eq(entry, dot(partial(C, a), partial(C, b))))
            moment = p.have(Eq(scatter(new_mean, a, b), N * entry), same)
        rows = [body_at(sides(step)[1], a).args[1] for step in (by_points, by_factor)]
        row = factor_out(p, rows[0], N, rows[1], moment)
    forms = factor_out(p, sides(by_points)[1], N, sides(by_factor)[1], row)
    squares = p.induct(
        D, lambda k: Eq(*(with_length(t, k) for t in (sides(by_factor)[0], _length(u))))
    )
    exact = p.combine(
        Eq(_spread(new_mean, u), N * _length(u)), by_points, forms, by_factor, squares
    )

    turn = p.use(sum_associative, n=n, m=D, w=r, h=centred, g=u)
    with p.each(D) as b:
        off = weighted(column(centred, b))
        split = p.termwise(Eq(off, weighted(column(point, b)) - new_mean(b) * Sum(n, r)))
        balanced = p.have(Eq(off, 0), split)
    shift = dot(u, lambda b: new_mean(b) - mean(b))
    with p.each(n) as i:
        along = dot(u, partial(centred, i))
        swapped = p.termwise(Eq(along, dot(partial(centred, i), u)))
        shifted = p.termwise(Eq(dot(u, partial(_from, mean, i)), along + shift))
    centre = weighted(lambda i: dot(u, partial(centred, i)))
    zero = (
        p.termwise(Eq(centre, sides(turn)[0]), swapped),
        p.termwise(Eq(sides(turn)[1], 0), balanced),
    )
    values: Named = {"y": lambda i: dot(u, partial(centred, i)), "δ": shift}
    least = p.use(mean_minimises_squares, zero, turn, **values)
    return exact, least, p.termwise(Eq(sides(least)[1], _spread(mean, u)), shifted)


def _coordinate_fit(mean: Table, U: Pairs, a: Term) -> Term:
    return weighted(partial(_exponent, mean, U, a))


def _by_coordinates(p: Proof, mean: Table, U: Pairs) -> Step:
    turn = p.use(sum_associative, n=n, m=D, w=r, h=lambda i, a: _exponent(mean, U, a, i), g=1)
    with p.each(n) as i:
        exponent = Sum(D, lambda a: _exponent(mean, U, a, i))
        logs = (
            p.use(ln_exp, u=exponent),
            p.termwise(Eq(body_at(sides(turn)[0], i).args[1], exponent)),
        )
    before = p.termwise(Eq(fit(density(mean, U)), sides(turn)[0]), logs)
    after = p.termwise(Eq(sides(turn)[1], Sum(D, partial(_coordinate_fit, mean, U))))
    return p.combine(Eq(sides(before)[0], sides(after)[1]), before, turn, after)


def _expanded(p: Proof, mean: Table, U: Pairs, a: Term) -> Step:
    parts = (2 * ln(U(a, a)) - ln(2 * pi)) * Sum(n, r) - _spread(mean, partial(U, a))
    return p.termwise(Eq(2 * _coordinate_fit(mean, U, a), parts))


def _diagonal(p: Proof, U: Pairs, a: Term, *hints: Hint) -> Step:
    """The diagonal of a product of triangular matrices."""
    return only(p, dot(partial(U, a), column(C, a)), a, U(a, a) * C(a, a), hints)


@proved(
    given=[*weights, triangular(U), factors.definite()],
    where=[*estimates, *factors.algorithm()],
    claim=And(
        factors.gives_back(),
        factors.inverts(),
        triangular(new_U),
        improves(density(mean, U), density(new_mean, new_U)),
    ),
    example={**example, "U": [[2, 0], [1, 1]]},
    twin=Twin(fit(density(new_mean, new_U)) <= fit(density(mean, U))),
)
def full_gaussian_m_step(p: Proof) -> Hint:
    """In any dimension, no Gaussian fits weighted points better than their mean and covariance do.

    That covariance must be positive definite: otherwise the likelihood has no maximum.
    """
    with p.each(D) as a, p.each(D) as b:
        mirrored = p.termwise(Eq(scatter(new_mean, a, b), scatter(new_mean, b, a)))
    factor = p.use(cholesky_factor, p.have(symmetric, mirrored))
    inverted = p.use(triangular_inverse, factor)
    shapes = [p.have(triangular(f), factor, inverted) for f in (C, new_U)]
    squared, undone = p.have(factors.gives_back(), factor), p.have(factors.inverts(), inverted)
    with p.each(D) as a:
        ratio = U(a, a) * C(a, a)
        signs = p.have(And(U(a, a) > 0, C(a, a) > 0, new_U(a, a) > 0), shapes)
        inverse = p.have(Eq(new_U(a, a) * C(a, a), 1), _diagonal(p, new_U, a, shapes), undone)
        logs = [p.use(ln_product, signs, u=f(a, a), v=C(a, a)) for f in (U, new_U)]
        gap = ln(U(a, a)) - ln(new_U(a, a))
        twice = p.use(ln_product, signs, u=ratio, v=ratio), p.use(ln_bound, signs, u=ratio**2)
        tangent = p.combine(2 * gap <= ratio**2 - 1, logs, inverse, p.use(ln_one), twice)
        length = _length(partial(U, a))
        longer = p.have(ratio**2 <= length, terms_within(p, length), _diagonal(p, U, a, shapes))
        bound = p.combine(2 * gap <= length - 1, tangent, longer)
        scaled = p.combine(N * (2 * gap) <= N * (length - 1), bound, p.have(N > 0))
        unit = only(p, _length(partial(new_U, a)), a, 1, undone)
        spreads = [p.use(projected_spread, squared, u=partial(f, a)) for f in (U, new_U)]
        fits = _expanded(p, mean, U, a), _expanded(p, new_mean, new_U, a)
        better = _coordinate_fit(mean, U, a) <= _coordinate_fit(new_mean, new_U, a)
        each = p.combine(better, scaled, unit, *spreads, *fits, p.have(total))
    old, new = _by_coordinates(p, mean, U), _by_coordinates(p, new_mean, new_U)
    with p.each(n) as i:
        positive = p.use(exp_positive, u=density(new_mean, new_U)(i).args[0])
    return (
        squared,
        undone,
        shapes,
        positive,
        old,
        new,
        p.termwise(sides(old)[1] <= sides(new)[1], each),
    )
