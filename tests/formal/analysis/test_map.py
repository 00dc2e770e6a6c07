import pytest
import sympy
from sympy import Rational as R

from emverify import HMM, PCFG, Bernoulli, Gaussian, Mixture, ModelError, Poisson, formal, numeric
from examples import genetic_linkage as linkage
from tests.formal.analysis.models import RUNS, STICKY, TWO, coins, observed
from tests.known import OPEN_ENDED, TAGGER

p, a, b = sympy.symbols("p a b")
POINTS = [0, 1, 2, 5, 6]


def test_the_linkage_map():
    step = formal.em_map(linkage.model, linkage.corpus)
    assert step == {p: (159 * p + 68) / (197 * p + 144)}
    assert step["p"].subs(p, R(1, 2)) == R(59, 97)


def test_the_linkage_map_for_any_counts():
    y = sympy.symbols("y1:5")
    step = formal.em_map(linkage.model, dict(zip(linkage.corpus, y, strict=True)))[p]
    hidden = y[0] * p / (2 + p)
    assert sympy.cancel(step - (hidden + y[3]) / (hidden + sum(y[1:]))) == 0


def test_a_shared_symbol_stays_tied():
    counts = formal.expected_counts(STICKY, RUNS)
    stays = counts[0, (0, "T")] + counts[1, (1, "T")]
    assert sympy.cancel(formal.em_map(STICKY, RUNS)[p] - stays / 9) == 0


@pytest.mark.parametrize("simplex", [False, True])
def test_free_symbols_step_as_em_step_does(simplex):
    free, corpus = OPEN_ENDED.free(simplex=simplex), [[0, 1, 2]]
    assert len(free.symbols) == len(free.q) - (5 if simplex else 0)
    places = {s: event for event, s in free.q.items() if s.is_Symbol}
    at = {s: R(str(OPEN_ENDED.q[event])) for s, event in places.items()}
    step, new = formal.em_map(free, corpus), formal.em_step(OPEN_ENDED, corpus)
    assert {s: x.xreplace(at) for s, x in step.items()} == {s: new.q[e] for s, e in places.items()}


def test_a_symbol_of_a_fixed_row_stays():
    step = formal.em_map(TWO, RUNS, fixed=[(1, "T")])
    assert step == {a: formal.em_map(TWO, RUNS)[a], b: b}
    assert formal.em_map(STICKY, RUNS, fixed=[(1, "T")]) == {p: p}


def test_gene_counting_and_a_row_without_counts():
    model = observed(g=["p**2", "2*p*(1 - p)", "(1 - p)**2"], other=["a", "1 - a"])
    assert formal.em_map(model, {(0, "g"): 3, (1, "g"): 5, (2, "g"): 2}) == {a: a, p: R(11, 20)}


def test_the_root_inside_the_space_is_taken():
    model = observed(c=["1/2 + p/4", "(1 - p)/4", "(1 - p)/4", "p/4"])
    corpus = {(k, "c"): c for k, c in enumerate([125, 18, 20, 34])}
    assert sympy.expand(formal.em_map(model, corpus)[p] - (15 + sympy.sqrt(53809)) / 394) == 0


def test_an_unused_row_still_bounds_the_step():
    model = observed(x=["p", "1 - p"], y=["2*p", "1 - 2*p"])
    assert formal.em_map(model, {(0, "x"): 3, (1, "x"): 1}) == {p: R(1, 2)}


def test_without_a_closed_form_the_equations_are_given():
    model = observed(x=["p", "1 - p"], y=["p/2", "1 - p/2"], z=["p/3", "1 - p/3"])
    step = formal.em_map(model, list(model.q))
    with pytest.raises(ValueError, match="no closed form"):
        model.subs(step)
    (equation,) = step.equations
    s = sympy.Symbol("p'")
    assert sympy.cancel(equation.rhs - 3 / s - sum(1 / (s - k) for k in (1, 2, 3))) == 0


def test_an_implicit_map_shows_all_of_its_equations_and_gives_its_closed_forms():
    model = Mixture(["p", "1 - p"], [Poisson("p"), Poisson("r")])
    step, at = formal.em_map(model, [0, 1, 1, 4]), {"p": "1/2", "r": 2}
    assert "no closed form" in repr(step)
    assert "…" not in repr(step)
    assert "n_{1}" in step._repr_latex_()
    values = {s: R(at[s.name]) for s in model.symbols}
    plain = numeric.em_step(model.subs(at), [0, 1, 1, 4])
    assert float(step["r"].subs(values)) == pytest.approx(plain.components[1].rate)
    best = sympy.nsolve(step.equations[0].rhs.subs(values), 0.5)
    q = formal.q_function(model.subs(at), model, [0, 1, 1, 4])
    assert float(q.diff(p).subs(p, best)) == pytest.approx(0, abs=1e-9)
    with pytest.raises(ValueError, match="no closed form"):
        step["p"]


@pytest.mark.parametrize(
    ("model", "corpus", "at"),
    [
        (coins(3, "w"), [0, 1, 3, 3], {"w": "1/3", "a": "1/5", "b": "3/5"}),
        (PCFG.from_string("S -> S [p] | 'a' [1 - p]"), ["a"], {"p": "1/3"}),
        (
            Mixture(["w", "1 - w"], [Gaussian("m", 1), Gaussian("-m", 2)]),
            POINTS,
            {"w": 0.5, "m": 1},
        ),
        (Mixture([0.5, 0.5], [Gaussian("m", "v"), Gaussian(5, "v")]), POINTS, {"m": 1, "v": 2}),
        (Mixture([0.5, 0.5], [Poisson("r"), Poisson("3*r")]), POINTS, {"r": 1}),
        (Mixture([0.5, 0.5], [Bernoulli("p"), Bernoulli("1 - p")]), [0, 1, 1], {"p": "1/4"}),
    ],
)
def test_the_map_maximises_q(model, corpus, at):
    values = {sympy.Symbol(name): R(x) for name, x in at.items()}
    new = {s: x.xreplace(values).evalf(30) for s, x in formal.em_map(model, corpus).items()}
    q = formal.q_function(model.subs(at), model, corpus)
    assert all(abs(q.diff(s).xreplace(new).evalf()) < 1e-12 for s in new)
    assert all(q.diff(s, 2).xreplace(new).evalf() < 0 for s in new)


def test_a_free_gaussian_mixture_has_the_reference_step():
    model = Mixture(["w", "1 - w"], [Gaussian("m0", "v0"), Gaussian("m1", "v1")])
    step = formal.em_map(model, POINTS).evalf(subs={"w": 0.5, "m0": 1, "m1": 5, "v0": 1, "v1": 1})
    expected = [0.9944306279, 5.4681216848, 0.6664738987, 0.3593541246, 0.5964027580]
    assert list(map(float, step.values())) == pytest.approx(expected, abs=1e-9)


def test_q_is_the_posterior_mean_and_the_bound_adds_the_entropy():
    old, new, x = STICKY.subs({"p": "1/3"}), STICKY.subs({"p": "4/5"}), [0, 0, 1]
    posterior = {y: w / formal.likelihood(old, x) for y, w in formal.trees(old, x)}
    q = sum(w * sympy.log(formal.probability(new, y)) for y, w in posterior.items())
    entropy = -sum(w * sympy.log(w) for w in posterior.values())
    assert float(formal.q_function(old, new, [x])) == pytest.approx(float(q))
    assert float(formal.lower_bound(old, new, [x])) == pytest.approx(float(q + entropy))
    assert formal.lower_bound(old, new, [x]) < formal.log_likelihood(new, [x])
    assert formal.lower_bound(old, old, [x]) == formal.log_likelihood(old, [x])


def test_zeros_in_q():
    assert sympy.exp(formal.q_function(TAGGER, TAGGER, ["Alice sees Bob"])) == R(3, 500)
    assert formal.lower_bound(STICKY.subs({"p": 0.5}), STICKY.subs({"p": 1}), RUNS) == -sympy.oo


def test_refusals():
    with pytest.raises(ModelError, match="no symbols"):
        formal.em_map(TAGGER, ["Alice"])
    with pytest.raises(ModelError, match="same rows"):
        formal.q_function(TAGGER, OPEN_ENDED, ["Alice"])
    nested = HMM.from_arrays([1], [[1]], [Mixture([0.5, 0.5], [Poisson("r"), Poisson(2)])])
    with pytest.raises(ModelError, match="is a mixture"):
        formal.em_map(nested, [[1]])
