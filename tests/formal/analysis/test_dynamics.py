import numpy as np
import pytest
import sympy
from flint import fmpz_mpoly_ctx, fmpz_poly
from sympy import Rational as R

from emverify import HMM, PCFG, Bernoulli, Gaussian, Mixture, ModelError, formal
from emverify.formal.solving.resultants import resultant
from emverify.formal.solving.roots import real_roots
from examples import genetic_linkage as linkage
from tests.formal.analysis.models import EMIT, RUNS, STICKY, TWO, coins, observed

p, a, b = sympy.symbols("p a b")
MLE = (15 + sympy.sqrt(53809)) / 394
CASES = [
    (TWO, RUNS, {"a": "2/3", "b": "1/4"}),
    (coins(3, "w"), [0, 1, 3, 3], {"w": "1/3", "a": 0.2, "b": "3/5"}),
    (PCFG.from_string("S -> S [p] | 'a' [1 - p]"), ["a"], {"p": "1/3"}),
    (PCFG.from_string("S -> S S [p] | 'a' [1/2] | [1/2 - p]"), ["a"], {"p": "1/4"}),
    (Mixture([0.5, 0.5], [Gaussian("m", "v"), Gaussian(5, "v")]), [0, 2, 5], {"m": 1, "v": 2}),
]


def floats(matrix):
    return np.array(matrix, dtype=float)


def test_the_linkage_example():
    (point,) = formal.fixed_points(linkage.model, linkage.corpus)
    assert sympy.expand(point.at["p"] - MLE) == 0
    assert (point.attracts, point.isolated, point.on_boundary) == (True, True, False)
    rate = formal.convergence_rate(linkage.model, linkage.corpus, {"p": MLE})
    assert rate == point.rate
    assert float(rate) == pytest.approx(0.132779, abs=1e-6)
    found = formal.information(linkage.model, linkage.corpus, point.at)
    assert float(found.observed[0, 0]) == pytest.approx(377.517, abs=1e-3)
    assert float(found.complete[0, 0]) == pytest.approx(435.318, abs=1e-3)
    assert sympy.expand(found.missing[0, 0] - rate * found.complete[0, 0]) == 0
    exact = formal.log_likelihood(linkage.model.subs(point.at), linkage.corpus)
    assert float(point.log_likelihood) == pytest.approx(float(exact))
    assert float(sympy.log(point.likelihood.evalf())) == pytest.approx(float(exact))


def test_the_rate_as_a_formula():
    rate = formal.convergence_rate(linkage.model, linkage.corpus, {})
    assert rate.subs(p, R(1, 2)) == R(9500 * 4, 485**2)


@pytest.mark.parametrize(("model", "corpus", "at"), CASES)
def test_rate_and_information_are_the_derivatives_of_the_closed_forms(model, corpus, at):
    values = {sympy.Symbol(name): R(str(x)) for name, x in at.items()}
    step, found = formal.em_map(model, corpus), formal.information(model, corpus, at)
    jacobian = floats(sympy.Matrix(list(step.values())).jacobian(list(step)).xreplace(values))
    radius = max(abs(np.linalg.eigvals(jacobian)))
    assert float(formal.convergence_rate(model, corpus, at)) == pytest.approx(radius)
    for matrix, function in [
        (found.observed, formal.log_likelihood(model, corpus)),
        (found.complete, formal.q_function(model.subs(at), model, corpus)),
    ]:
        hessian = floats(sympy.hessian(function, found.symbols).xreplace(values))
        assert floats(matrix) == pytest.approx(-hessian)


@pytest.mark.parametrize(("model", "corpus"), [(STICKY, RUNS), (TWO, RUNS), (TWO, [[0, 1, 1, 0]])])
def test_em_stays_at_each_fixed_point_and_ends_at_one_that_attracts(model, corpus):
    points, step = formal.fixed_points(model, corpus), formal.em_map(model, corpus)
    advance = sympy.lambdify([list(step)], list(step.values()))
    places = [list(map(float, point.at.values())) for point in points]
    for point, x in zip(points, places, strict=True):
        assert advance(x) == pytest.approx(x, abs=1e-9)
        rate = formal.convergence_rate(model, corpus, point.at)
        assert float(point.rate) == pytest.approx(float(rate))
    for x in np.random.default_rng(0).random((5, len(step))):
        for _ in range(1000):
            x = advance(x)
        assert any(
            q.attracts and np.allclose(x, y, atol=1e-4) for q, y in zip(points, places, strict=True)
        )


def test_a_symmetric_mixture_has_two_maxima_and_a_saddle():
    points = formal.fixed_points(coins(3), [0, 1, 2, 3, 3, 0])
    first, second = (point for point in points if point.attracts)
    assert (first.at[a], first.at[b]) == (second.at[b], second.at[a])
    assert [q.attracts for q in points if q.at == {a: R(1, 2), b: R(1, 2)}] == [False]


def test_a_coin_that_gets_no_count_does_not_attract():
    starved = [x for x in formal.fixed_points(coins(3), [1, 2, 2]) if x.at[a] == 0]
    assert [(x.at[b], x.rate, x.attracts) for x in starved] == [(R(5, 9), None, False)]


def test_a_root_of_high_degree():
    corpus = np.random.default_rng(1).integers(2, size=(1, 150))
    best = formal.fixed_points(STICKY, corpus)[0]
    assert best.at[p].degree > 100
    close = R(best.at[p].evalf(60))
    assert abs(formal.em_map(STICKY, corpus)[p].xreplace({p: close}) - close) < 1e-50


def test_a_likelihood_whose_terms_cancel_keeps_its_digits():
    corpus = [[0] * 150 + [0, 1, 1] * 50 + [1, 0] * 50]
    for point in formal.fixed_points(STICKY, corpus):
        close = STICKY.subs({p: R(point.at[p].evalf(30))})
        exact = sympy.log(formal.likelihood(close, corpus[0]).evalf())
        assert float(point.log_likelihood) == pytest.approx(float(exact))


def test_a_continuum_is_given_by_its_equations():
    model = Mixture([0.5, 0.5], [Bernoulli("a"), Bernoulli("b")])
    line, *corners = formal.fixed_points(model, [0, 1, 1])
    assert [corner.at for corner in corners] == [{a: 0, b: 1}, {a: 1, b: 0}]
    assert (line.isolated, line.attracts, line.rate) == (False, False, 1)
    assert sympy.solve(line.equations, a) == {a: R(4, 3) - b}
    assert line.at[a] + line.at[b] == R(4, 3)


def test_three_symbols_with_a_surface_of_fixed_points():
    points = formal.fixed_points(coins(1, "w"), [0, 1, 1])
    assert not points[0].isolated
    assert all(point.likelihood == R(4, 27) for point in points)


def test_a_state_that_is_never_reached_leaves_its_symbol_anywhere():
    hmm = HMM.from_arrays([1, 0], [["a", "1 - a"], ["1 - b", "b"]], EMIT)
    (edge,) = (x for x in formal.fixed_points(hmm, [[0, 1, 1, 0]]) if not x.isolated)
    assert (edge.equations, edge.rate) == ((sympy.Eq(a - 1, 0),), None)


@pytest.mark.parametrize(("corpus", "attracts"), [([0, 1, 1, 2], True), ([0, 1, 2], False)])
def test_a_degenerate_point(corpus, attracts):
    points = formal.fixed_points(coins(2, a="p", b="(1 - p)"), corpus)
    (middle,) = (point for point in points if point.at[p] == R(1, 2))
    assert (middle.attracts, middle.rate == 1) == (attracts, attracts)


def test_a_tie_between_unlike_rows_pulls_em_off_a_wall_or_not():
    model = observed(x=["p", "1 - p"], y=["2*p", "1 - 2*p"])
    for heads, value in [(1, R(1, 4)), (9, R(1, 2))]:
        (point,) = formal.fixed_points(model, {(0, "x"): heads, (1, "x"): 3})
        assert (point.at[p], point.attracts) == (value, True)


def test_the_rate_where_the_step_has_no_closed_form():
    hmm = HMM.from_arrays(["p/3", "1 - p/3"], [["p", "1 - p"], ["p/2", "1 - p/2"]], EMIT)
    best = formal.fixed_points(hmm, RUNS)[0]
    found = formal.information(hmm, RUNS, best.at)
    rate = formal.convergence_rate(hmm, RUNS, {p: float(best.at[p])})
    assert float(rate) == pytest.approx(float(found.missing[0] / found.complete[0]))
    assert float(rate) == pytest.approx(float(best.rate))


def test_refusals():
    with pytest.raises(ModelError, match="depend on b"):
        formal.fixed_points(TWO, RUNS, fixed=[(1, "T")])
    with pytest.raises(ValueError, match="equations with exp"):
        formal.fixed_points(*CASES[-1][:2])
    with pytest.raises(ValueError, match="on the boundary"):
        formal.information(STICKY, RUNS, {"p": 1})
    with pytest.raises(ModelError, match="negative"):
        formal.convergence_rate(STICKY, RUNS, {"p": 2})


def test_the_interpolated_resultant_is_flints():
    ring, random = fmpz_mpoly_ctx.get(("x", 2), "lex"), np.random.default_rng(0)
    f, g = (
        ring.from_dict({ij: int(random.integers(-(10**9), 10**9)) for ij in np.ndindex(4, n)})
        for n in (4, 6)
    )
    f *= ring.gen(0) - 2  # its leading coefficient vanishes at one of the first points
    for y in (0, 1):
        assert resultant(f, g, y) == f.resultant(g, y)


def test_close_roots_are_told_apart():
    mignotte = fmpz_poly([0] * 20 + [1]) - 2 * fmpz_poly([-1, 100]) ** 2
    low, high = real_roots(mignotte, unit=True)
    assert 0 < (high - low).evalf() < 1e-20
    assert len(real_roots(mignotte, unit=False)) == 4
