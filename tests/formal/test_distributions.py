"""Distributions in the exact layer: closed forms, and balls."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import arb

from emverify import (
    HMM,
    Bernoulli,
    CollapseError,
    Gaussian,
    ImpossibleError,
    Mixture,
    Model,
    Poisson,
    TooLargeError,
    TreeGrammar,
    formal,
)
from emverify.formal.certified.enclosed import Enclosed
from emverify.formal.models.distributions.arrays import arrays_of, model_of
from emverify.formal.numbers.approximation import approximate
from emverify.formal.numbers.balls import working_precision

TWO = Mixture([0.5, 0.5], [Gaussian(1, 1), Gaussian(5, 1)])
POINTS = [0, 1, 2, 5, 6]
NEXT = {
    "weights": [0.5964027580, 0.4035972420],
    "means": [0.9944306279, 5.4681216848],
    "covs": [0.6664738987, 0.3593541246],
}
PLANE = [[0, 0], [1, 2], [2, 1], [4, 4], [5, 3]]
U = [[0.75, 0.25], [0.5, 0.5]]


def value(x):
    return float(x if isinstance(x, arb) else approximate(x))


def floats(model):
    return {part: np.vectorize(value)(array) for part, array in arrays_of(model).items()}


def assert_alike(model, expected, tolerance=1e-12):
    for part, array in floats(model).items():
        np.testing.assert_allclose(array, expected[part], rtol=tolerance, atol=1e-30, err_msg=part)


@pytest.mark.parametrize("layer", [formal, formal.definition])
def test_the_reference_mixture(layer):
    assert float(layer.log_likelihood(TWO, POINTS)) == pytest.approx(-9.541595539772533, rel=1e-15)
    assert_alike(layer.em_step(TWO, POINTS), NEXT, 2e-10)


def test_certify_moves_only_the_means_with_the_data():
    far = Mixture([0.5, 0.5], [Gaussian(1.7e9 + 1, 1), Gaussian(1.7e9 + 5, 1)])
    run = formal.certify(far, np.array(POINTS) + 1.7e9, steps=3, digits=30)
    assert_alike(run.models[1], NEXT | {"means": np.array(NEXT["means"]) + 1.7e9}, 2e-10)
    assert [gain.sign for gain in run.gains] == ["positive"] * 3


def test_the_textbook_responsibility():
    w, m, x = sympy.symbols("w m x")
    model = Mixture(["w", "1 - w"], [Gaussian("m", 1), Gaussian(0, 1)])
    top = w * sympy.exp(-((x - m) ** 2) / 2)
    expected = top / (top + (1 - w) * sympy.exp(-(x**2) / 2))
    found = formal.posteriors(model, ["x"])[0, 0]
    assert sympy.simplify(found - expected) == 0
    assert "e^{" in sympy.latex(formal.em_step(model, ["x", "y"]).components[0].mean)


def test_a_bernoulli_mixture_is_rational():
    model = Mixture(["1/2", "1/2"], [Bernoulli(["1/2", 1]), Bernoulli(["1/4", "1/3"])])
    assert formal.likelihood(model, [1, 1]) == Fraction(7, 24)
    assert formal.em_step(model, [[1, 1], [0, 0]]).components[1].p[0] == Fraction(1, 8)


def test_a_rate_of_zero():
    model = Mixture([1], [Poisson(0)])
    assert formal.log_likelihood(model, [0, 0]) == 0
    assert formal.log_likelihood(model, [0, 1]) == -sympy.oo
    assert float(formal.certify(model, [0], steps=1).log_likelihoods[1]) == 0
    with pytest.raises(ImpossibleError, match="row 2"):
        formal.em_step(model, [0, 1])


def gaussians(cov):
    return [Gaussian([0, 1], cov), Gaussian([4, 3], cov)]


FULL = [[2, 1], [1, 3]]
NESTED = [Mixture([0.5, 0.5], [Gaussian(k, 1), Gaussian(k + 2, 2)]) for k in (0, 3)]
CASES = {
    "full": (Mixture([0.25, 0.75], gaussians(FULL)), PLANE),
    "diag": (Mixture([0.25, 0.75], gaussians([2, 3])), PLANE),
    "spherical": (Mixture([0.25, 0.75], gaussians(2)), PLANE),
    "tied": (Mixture([0.25, 0.75], gaussians(FULL), tied=True), PLANE),
    "hmm": (HMM.from_arrays([0.5, 0.5], U, [Gaussian(0, 1), Gaussian(3, 2)]), [[0, 1, 4], [2]]),
    "counts": (
        HMM.from_arrays([0.5, 0.5], U, [Poisson([1, 2]), Poisson([3, 0])]),
        [[[0, 0], [2, 1]]],
    ),
    "nested": (HMM.from_arrays([0.5, 0.5], U, NESTED), [[0, 4]]),
}


@pytest.mark.parametrize("name", CASES)
def test_closed_forms_and_balls_agree(name):
    model, data = CASES[name]
    options = {"prior": 1} | ({"reg_covar": "1/8", "min_covar": 1} if name == "diag" else {})
    run = formal.certify(model, data, steps=1, **options)
    assert float(run.log_likelihoods[0]) == pytest.approx(float(formal.log_likelihood(model, data)))
    assert_alike(run.models[1], floats(formal.em_step(model, data, **options)))
    assert_alike(run.models[1], floats(formal.definition.em_step(model, data, **options)))
    plain = formal.certify(model.generic(), data, steps=1, **options)
    assert plain.log_likelihoods[1].overlaps(run.log_likelihoods[1])
    assert model_of(arrays_of(model), tied=model.tied) == model


def test_the_scatter_is_about_a_fixed_mean():
    step = formal.em_step(Mixture([1], [Gaussian(0, 1)]), [1, 3], fixed="means")
    assert step.components[0] == Gaussian(0, 5)
    assert formal.em_step(TWO, POINTS, fixed=[0, (1, "covs")]).components[0] == Gaussian(1, 1)


@pytest.mark.parametrize("verb", [formal.em_step, lambda *a, **k: formal.certify(*a, steps=1, **k)])
def test_a_collapse_is_an_error(verb):
    with pytest.raises(CollapseError, match=r"component 0 .* the point 2\b.*reg_covar.*min_covar"):
        verb(TWO, [2, 2])
    line = [[0, 0], [1, 2], [2, 4]]
    with pytest.raises(CollapseError):
        verb(CASES["full"][0], line)
    verb(CASES["full"][0], line, reg_covar=0.5)
    verb(TWO, [2, 2], min_covar=0.1)


def test_binary_floats_are_not_normalised():
    arrays = {"weights": np.array([0.1, 0.7]), "probs": np.array([[0.1], [1.0]])}
    with working_precision(200):
        found = Enclosed(model_of(arrays), [[1]], binary=True)
        assert found.likelihoods[0] == arb(0.1) * arb(0.1) + arb(0.7)
        assert found.best().hidden == 1
        assert float(found.posteriors()[0, 1]) == pytest.approx(70 / 71)


def test_a_row_of_an_own_model():
    def H(pair):
        rules = [("s", (k, "z"), [(k, 0), (k, 1)]) for k in "ab"]
        return TreeGrammar("s", rules + [((k, i), (pair[i], k)) for k in "ab" for i in (0, 1)])

    model = Model({"z": {"a": 1, "b": 0}, "a": Poisson(2), "b": Poisson(1)}, H)
    assert formal.likelihood(model, (0, 1)) == 2 * sympy.exp(-4)
    assert formal.em_step(model, np.array([[0, 1], [3, 4]])).distributions["a"].rate == 2
    with pytest.raises(ValueError, match=r"row a of q cannot have the outcome 1\.5"):
        formal.likelihood(model, (0, 1.5))


def test_symbols_come_and_go():
    free = CASES["tied"][0].free()
    assert len(free.symbols) == 2 + 4 + 3
    assert Mixture([1], [Gaussian("m", "v")]).subs({"m": -1, "v": 2}).components[0] == Gaussian(
        -1, 2
    )
    with pytest.raises(ValueError, match="positive definite"):
        Mixture([1], [Gaussian("m", "v")]).subs({"v": -2})


def test_a_step_can_be_scored_and_stepped_from():
    run, step = formal.certify(TWO, [0, 2, 5], steps=2), formal.em_step(TWO, [0, 2, 5])
    score = formal.log_likelihood(step, [0, 2, 5])
    assert float(score) == pytest.approx(float(run.log_likelihoods[1]), rel=1e-13)
    assert_alike(formal.em_step(step, [0, 2, 5]), floats(run.models[2]))


def test_long_integers_stay_exact():
    near, far = (Mixture([1], [Gaussian(offset, 1)]) for offset in (0, 10**17 + 1))
    assert formal.likelihood(far, 10**17 + 2) == formal.likelihood(near, 1)


def test_a_long_closed_form_is_refused():
    with pytest.raises(TooLargeError, match="certify"):
        formal.likelihood(CASES["hmm"][0], list(range(40)))
