"""Distributions in float64, against certified balls, at the edges too."""

import math
import tracemalloc

import numpy as np
import pytest

from emverify import (
    HMM,
    Bernoulli,
    CollapseError,
    Corpus,
    Gaussian,
    ImpossibleError,
    Mixture,
    Model,
    ModelError,
    Poisson,
    TreeGrammar,
    formal,
    numeric,
)
from emverify.formal.certified.enclosed import Enclosed
from emverify.formal.models.distributions.arrays import arrays_of, model_of
from emverify.formal.numbers.balls import working_precision

TWO = Mixture([0.5, 0.5], [Gaussian(1, 1), Gaussian(5, 1)])
POINTS = np.array([0.0, 1, 2, 5, 6])
CHAIN = {"start": np.array([0.25, 0.75]), "trans": np.array([[0.75, 0.25], [0.5, 0.5]])}
HALVES = {"weights": np.array([0.25, 0.75])}


def assert_exact(model, data, tolerance=1e-11, **options):
    """Means are judged against the spread, and covariances against the variances."""
    with working_precision(400):
        exact = Enclosed(model, data, binary=True)
        expected = {p: a.astype(float) for p, a in arrays_of(exact.step(**options)).items()}
        score, posteriors = float(exact.log_likelihood()), exact.posteriors().astype(float)
    assert numeric.log_likelihood(model, data) == pytest.approx(score, rel=tolerance / 100)
    several = [data] if isinstance(model, Mixture) else data
    found = np.concatenate([numeric.posteriors(model, x) for x in several])
    np.testing.assert_allclose(found, posteriors, rtol=100 * tolerance, atol=1e-30)
    for subject in (model, model.generic()):
        step = numeric.em_step(subject, data, **options)
        step = model.with_values(step.q.given).with_distributions(step.distributions.values())
        for part, array in arrays_of(step).items():
            slack = tolerance * _sizes(part, expected) + 2 * np.spacing(abs(expected[part]))
            assert (abs(array - expected[part]) <= slack).all(), part


def _sizes(part, arrays):
    if part not in ("means", "covs"):
        return arrays[part]
    means, covs = arrays["means"], arrays["covs"]
    full = covs.ndim > means.ndim
    deviations = np.sqrt(np.diagonal(covs, 0, -2, -1) if full else covs)
    if part == "means":
        return deviations if covs.ndim >= means.ndim else deviations[..., None]
    return deviations[..., None] * deviations[..., None, :] if full else covs


def gaussians(form, d, n, *, scale=1.0, offset=0.0, shape=(2,)):
    random = np.random.default_rng(d)
    scale = np.broadcast_to(scale, d)
    root = np.eye(d) + random.normal(size=(*shape, d, d)) / (3 * d)
    full = root @ root.swapaxes(-1, -2) * scale * scale[:, None]
    diagonal = np.diagonal(full, 0, -2, -1)
    covs = {
        "full": full,
        "diag": diagonal,
        "spherical": diagonal.mean(-1),
        "tied": full[..., 0, :, :],
    }
    means = random.normal(size=(*shape, d)) / math.sqrt(d) * scale + offset
    return {"means": means, "covs": covs[form]}, random.normal(size=(n, d)) * scale + offset


@pytest.mark.parametrize("form", ["full", "diag", "spherical", "tied"])
@pytest.mark.parametrize(
    "edge",
    [{}, {"offset": 1e9}, {"scale": 1e-100}, {"scale": 1e100}, {"scale": [1e-90, 1, 1e90]}],
    ids=str,
)
def test_gaussians_at_any_offset_and_scale(form, edge):
    arrays, x = gaussians(form, 3, 12, **edge)
    assert_exact(model_of(HALVES | arrays, tied=form == "tied"), x)
    assert_exact(model_of(CHAIN | arrays, tied=form == "tied"), [x[:5], x[5:]])


@pytest.mark.parametrize(
    ("form", "d", "n"), [("full", 1, 700), ("full", 48, 600), ("diag", 400, 40)]
)
def test_many_points_and_dimensions(form, d, n):
    arrays, x = gaussians(form, d, n, offset=1e9)
    assert_exact(model_of(HALVES | arrays), x, 1e-10)


@pytest.mark.parametrize("form", ["full", "diag", "tied"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fixed": "means"},
        {"fixed": ["covs", "weights"], "prior": 1},
        {"reg_covar": 0.25, "min_covar": 1.0, "prior": {"weights": [1, 2, 0], "start": 1}},
    ],
    ids=str,
)
def test_a_mixture_as_an_emission(form, options):
    arrays, x = gaussians(form, 2, 15, shape=(2, 3))
    weights = {"weights": np.array([[0.5, 0.25, 0.25], [0, 0.5, 0.5]])}
    assert_exact(model_of(CHAIN | weights | arrays, tied=form == "tied"), [x], **options)


@pytest.mark.parametrize("size", [3, 90, 130, 1e6, 1e12, 1e15])
def test_counts_of_any_size(size):
    rates = size + np.array([[0.0, 1], [1, -1]]) * math.sqrt(size)
    x = np.random.default_rng(0).poisson(size, (20, 2))
    assert_exact(model_of(HALVES | {"rates": rates}), x)
    assert_exact(model_of(CHAIN | {"rates": rates}), [x])


def test_rates_and_probabilities_on_the_boundary():
    assert_exact(model_of(HALVES | {"rates": np.array([[0.0], [1e-300]])}), [0, 0, 1, 500])
    model = model_of(HALVES | {"probs": np.array([[0, 1, 0.5], [0.25, 1, 1e-200]])})
    x = [[0, 1, 1], [1, 1, 0], [0, 1, 0]]
    assert_exact(model, x)
    assert_exact(model, x, prior={"probs": 0.5})
    assert numeric.log_likelihood(model, [[0, 0, 0]]) == -math.inf
    with pytest.raises(ImpossibleError, match=r"row 2 \(index 1\)"):
        numeric.em_step(model, [[0, 1, 0], [0, 0, 0]])


def test_far_points():
    alone = HMM.from_arrays([1], [[1]], [Gaussian(0, 1)])
    assert numeric.log_likelihood(alone, [[40]]) == pytest.approx(-800.9189385332)
    stuck = HMM.from_arrays([1, 0], np.eye(2), [Gaussian(0, 1), Gaussian(10, 1)])
    assert numeric.log_likelihood(stuck, [[0, 10]]) == pytest.approx(-51.8378770664)
    twins = Mixture([0.25, 0.75], [Gaussian(0, 1)] * 2)
    np.testing.assert_allclose(numeric.posteriors(twins, [1e100]), [[0.25, 0.75]])


@pytest.mark.parametrize("distance", [15, 30, 38, 100, 1e9])
def test_a_far_component_stays_valid(distance):
    rows = [Gaussian(0, 1), Gaussian(distance, 1)]
    x = [0.0, 1.0, 5.0]
    step = numeric.em_step(Mixture([0.5, 0.5], rows), x).components
    chained = numeric.em_step(HMM.from_arrays(*CHAIN.values(), rows), [x]).emissions
    for near, far in (step, chained):
        assert (near.mean, near.cov) == pytest.approx((2, 14 / 3))
        assert far.cov > 0
        assert far.mean >= 4.9


@pytest.mark.parametrize("offset", [0, 0.1, 1e9 + 0.1])
def test_a_collapse_names_the_component_and_its_points(offset):
    model = Mixture([0.5, 0.5], [Gaussian(offset - 100, 1), Gaussian(offset, 1)])
    x = np.array([-101, -100, -99, 0, 0, 0]) + offset
    with pytest.raises(CollapseError, match=r"component 1 .* the point .*reg_covar.*min_covar"):
        numeric.em_step(model, x)
    assert numeric.em_step(model, x, min_covar=0.1).components[1].cov == 0.1
    assert numeric.em_step(model, x, reg_covar=1e-30).components[1].cov == pytest.approx(1e-30)
    line = np.outer(np.linspace(0, 1, 5000), [0.3, 0.7]) + offset
    with pytest.raises(CollapseError):
        numeric.em_step(Mixture([1], [Gaussian([offset, offset], np.eye(2))]), line)


def test_a_thin_cloud_is_no_collapse():
    x = np.random.default_rng(0).normal(size=(50, 2)) @ [[1, 1], [0, 1e-6]]
    assert_exact(Mixture([1], [Gaussian([0, 0], np.eye(2))]), x)


def test_a_start_that_collapses_is_dropped():
    x = np.concatenate([np.random.default_rng(0).normal(size=40) + 8 * (np.arange(40) % 2), [3.0]])
    bad = Mixture([0.5, 0.5], [Gaussian(3, 1e-8), Gaussian(4, 16)])
    with pytest.raises(CollapseError):
        numeric.train(bad, x)
    run = numeric.train(bad, x, restarts=3)
    assert run.collapsed == 1
    assert sorted(c.mean for c in run.model.components) == pytest.approx([0, 8], abs=0.5)
    assert run == numeric.train(bad, x, restarts=3)


def test_restarts_keep_what_is_fixed():
    run = numeric.train(TWO, POINTS + 2, restarts=3, fixed=["covs", "weights"], keep_models=True)
    assert len(run.models) == run.steps + 1
    assert run.models[-1] is run.model
    assert all(c.cov == 1 for model in run.models for c in model.components)


TRUE = {
    "gaussian": [Gaussian([0, 0], [[1, 0.5], [0.5, 1]]), Gaussian([6, 1], [[2, 0], [0, 0.5]])],
    "poisson": [Poisson(2), Poisson(20)],
    "bernoulli": [Bernoulli([0.1] * 8), Bernoulli([0.9] * 8)],
}


@pytest.mark.parametrize("emission", TRUE)
@pytest.mark.parametrize("kind", ["components", "states"])
def test_training_on_a_sample_finds_its_model(emission, kind):
    if kind == "components":
        true = Mixture(HALVES["weights"], TRUE[emission])
        data = numeric.sample(true, 8000, seed=1)
    else:
        true = HMM.from_arrays(*CHAIN.values(), TRUE[emission])
        data = numeric.sample(true, 1000, length=8, seed=1)
    run = numeric.train(numeric.initial(data, emission=emission, **{kind: 2}), data)
    assert run.converged
    assert min(np.diff(run.log_likelihoods)) > -1e-7
    assert 0 < run.log_likelihoods[-1] - numeric.log_likelihood(true, data) < 25


def test_mixtures_within_states_get_starts_of_their_own():
    data = [np.random.default_rng(0).normal(size=400) + np.tile([0, 10, 0, 10, 50, 60, 50, 60], 50)]
    run = numeric.train(numeric.initial(data, states=2, components=2), data, restarts=1)
    assert np.sort(arrays_of(run.model)["means"], None) == pytest.approx([0, 10, 50, 60], abs=0.4)


def test_weights_are_repeats_and_counts_are_by_point():
    weighted = Corpus({0.0: 2, 1.0: 1, 5.0: 3, 6.0: 1})
    listed = [0, 0, 1, 5, 5, 5, 6]
    for part, array in arrays_of(numeric.em_step(TWO, weighted)).items():
        np.testing.assert_allclose(array, arrays_of(numeric.em_step(TWO, listed))[part])
    counts = numeric.expected_counts(TWO, listed)
    for event, count in formal.expected_counts(TWO, weighted).items():
        assert counts[event] == pytest.approx(float(count))


def test_the_best_components_and_paths():
    hmm = HMM.from_arrays(*CHAIN.values(), TWO.components, states=["low", "high"])
    for model, hidden in ((TWO, (0, 0, 0, 1, 1)), (hmm, ("low",) * 3 + ("high",) * 2)):
        ours, exact = numeric.viterbi(model, POINTS), formal.viterbi(model, POINTS)
        assert ours.hidden == exact.hidden == hidden
        assert ours.log_probability == pytest.approx(float(exact.log_probability))
    assert numeric.forward(hmm, POINTS)[2, "low"] == pytest.approx(
        float(formal.forward(hmm, POINTS)[2, "low"])
    )


def test_a_model_with_no_table():
    model = Model({"x": Gaussian(0, 1)}, lambda x: TreeGrammar("s", [("s", (x, "x"))]))
    for layer in (numeric, formal):
        assert layer.em_step(model, [1, 3]).distributions["x"] == Gaussian(2, 1)
    assert numeric.train(model, [1, 3], restarts=1).converged


def test_an_own_model_is_sampled_through_K():
    def H(x):
        return TreeGrammar("s", [("s", (k, "z"), [k]) for k in "ab"] + [(k, (x, k)) for k in "ab"])

    q = {"z": {"a": 0.25, "b": 0.75}, "a": Poisson(0), "b": Gaussian(8, 1)}
    model = Model(q, H, K=H(...), pi1=lambda tree: tree.events[1][0])
    assert np.mean(numeric.sample(model, 2000, seed=0)) == pytest.approx(6, abs=0.3)
    assert formal.total_mass(model) == formal.total_mass(TWO) == 1
    assert numeric.total_mass(TWO) == 1


PLANE = Mixture([1], [Gaussian([0, 0], 1)])
COUNTS = HMM.from_arrays([1], [[1]], [Poisson(1)])


@pytest.mark.parametrize("layer", [numeric, formal])
@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (TWO, [1, math.nan], r"row 2 \(index 1\) of the data has nan"),
        (TWO, [1, None], r"row 2 .* not a number"),
        (PLANE, [[1, 2], [3, 4], [5, math.inf]], "row 3 .* inf"),
        (PLANE, [[1, 2], [3]], "row 2 .* the dimension 1, but the model has 2"),
        (PLANE, np.ones((2, 5)), "transposed"),
        (PLANE, [1, 2], "dimension 1"),
        (COUNTS, [[1], [2, 2.5]], r"row 2 \(index 1\) of sequence 2 has 2.5, which is not a count"),
        (COUNTS, [[-1]], "not a count"),
        (COUNTS, [1, 2, 3], r"write \[x\]"),
        (COUNTS, np.ones((5, 1)), r"write \[x\]"),
        (Mixture([1], [Bernoulli(0.5)]), [0, 2], "row 2 .* not 0 or 1"),
    ],
)
def test_bad_data_is_named(layer, model, data, message):
    for verb in (layer.log_likelihood, layer.em_step):
        with pytest.raises(ValueError, match=message):
            verb(model, data)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Gaussian(0, 0), "not positive definite"),
        (lambda: Gaussian([0, 0], [[0.1, 0.3], [0.3, 0.9]]), "not positive definite at row 2"),
        (lambda: Gaussian([0, 0], [["1/2", 1], [1, 2]]), "not positive definite at row 2"),
        (lambda: Gaussian([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Gaussian([0, 0], [1, 1, 1]), "shape"),
        (lambda: Gaussian(math.nan, 1), "NaN"),
        (lambda: Poisson(-1), "from 0 up"),
        (lambda: Bernoulli([0.5, 1.5]), "from 0 to 1"),
        (lambda: Mixture([0.5, 0.6], TWO.components), "sums to 1.1"),
        (lambda: Mixture([1], TWO.components), "2 components"),
        (lambda: Mixture([0.5, 0.5], [Gaussian(0, 1), Gaussian([0, 0], 1)]), "dimension"),
        (lambda: Mixture([0.5, 0.5], [Gaussian(0, 1), Gaussian(0, 2)], tied=True), "one cov"),
        (lambda: HMM.from_arrays([1], [[1]], TWO.components), "1 distributions"),
        (lambda: numeric.em_step(TWO, POINTS, prior={"means": 1}), "means cannot take"),
        (lambda: numeric.em_step(TWO, POINTS, reg_covar=-1), "reg_covar"),
        (lambda: numeric.em_step(COUNTS, [[1]], reg_covar=1), "for Gaussians"),
        (lambda: numeric.em_step(TWO, POINTS, fixed="rates"), "not a part"),
    ],
)
def test_a_bad_model_is_named(build, message):
    with pytest.raises(ModelError, match=message):
        build()


def test_no_array_has_points_components_and_dimensions():
    arrays, x = gaussians("full", 16, 20_000, shape=(16,))
    model = model_of({"weights": np.full(16, 1 / 16)} | arrays)
    numeric.em_step(model, x)
    tracemalloc.start()
    numeric.em_step(model, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * x.nbytes


def _alone(rows):
    return Mixture([0.5, 0.5], rows)


def _chained(rows):
    return HMM.from_arrays(*CHAIN.values(), rows)


def _emitted(rows):
    return HMM.from_arrays([1], [[1]], [_alone(rows)])


@pytest.mark.parametrize("build", [_alone, _chained, _emitted])
@pytest.mark.parametrize(
    "rows", [[Poisson(1), Poisson(2000)], [Gaussian(0, 1), Gaussian(4000, 10_000)]]
)
def test_a_component_whose_count_underflows_takes_the_exact_step(build, rows):
    model, x = build(rows), (0, 1, 3)
    corpus = {0: 1, 1: 2, 3: 0.5} if build is _alone else {x: 2}
    exact = arrays_of(formal.certify(model, corpus, steps=1).models[1])
    for part, found in arrays_of(numeric.em_step(model, corpus)).items():
        np.testing.assert_allclose(found.astype(float), exact[part].astype(float), rtol=1e-9)


def test_with_fixed_weights_a_far_component_finds_its_cluster():
    start = _alone([Gaussian(0, 1), Gaussian(1000, 1)])
    run = numeric.train(start, [-1, 1, 19, 21], fixed=["weights", "covs"])
    assert [row.mean for row in run.model.components] == pytest.approx([0, 20])


def test_initial_does_not_guess_what_the_rows_of_a_table_are():
    table = np.arange(12.0).reshape(6, 2) ** 2
    with pytest.raises(ValueError, match=r"\[x\].*list\(x\)"):
        numeric.initial(table, states=2)
    assert numeric.initial([table], states=2).emissions[0].dimensions == 2
    assert numeric.initial(list(table), states=2).emissions[0].dimensions == 1


def test_a_collapse_onto_a_slanted_line_says_that_a_floor_cannot_help():
    model, line = Mixture([1], [Gaussian([0, 0], np.eye(2))]), [[0, 0], [2, 2]]
    with pytest.raises(CollapseError, match="min_covar cannot help"):
        numeric.em_step(model, line, min_covar=0.1)
