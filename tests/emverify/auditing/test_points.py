"""Runs of mixtures, and of HMMs that emit points."""

import pickle

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM, GaussianHMM
from sklearn.datasets import load_digits
from sklearn.mixture import GaussianMixture

from emverify import HMM, Bernoulli, Gaussian, Mixture, Poisson, audit, numeric

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((40, 3)) + np.repeat([[0, 0, 0], [3, 1, -2]], 20, axis=0)
COUNTS = RANDOM.poisson(np.repeat([2, 9], 12))
HALF, STICKY = [0.5, 0.5], [[0.8, 0.2], [0.3, 0.7]]
BELLS = [Gaussian(0, 1), Gaussian(2, 2)]


def record(points, steps, components=2, **options):
    """scikit-learn's snapshots, and their log-likelihoods."""
    model = GaussianMixture(components, max_iter=1, warm_start=True, random_state=0, **options)
    snapshots, scores = [], []
    for _ in range(steps + 1):
        model.fit(points)
        arrays = model.weights_, model.means_, model.covariances_
        snapshots.append(dict(zip(("weights", "means", "covs"), map(np.copy, arrays), strict=True)))
        scores.append(model.score_samples(points).sum())
    return snapshots, scores


def trained(model, data, steps, **options):
    models = [model]
    for _ in range(steps):
        models.append(numeric.em_step(models[-1], data, **options))
    return models


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("form", ["full", "diag", "spherical", "tied"])
def test_scikit_learn_is_not_accused(form, dtype):
    points = X.astype(dtype)
    snapshots, scores = record(points, 2, covariance_type=form)
    result = audit(snapshots, points, reg_covar=1e-6, log_likelihoods=scores)
    assert result.ok, result
    assert result.dtype == dtype
    assert {value.status for value in result.reported} == {"right"}


@pytest.mark.parametrize("part", ["weights", "means", "covs"])
def test_one_entry_that_is_slightly_off_is_named(part):
    snapshots, _ = record(X, 2, reg_covar=0)
    snapshots[2][part].flat[0] += 1e-9
    result = audit(snapshots, X)
    assert result.first_fault == 1
    assert [entry.name for entry in result.steps[1].worst] == [
        f"{part}{[0] * snapshots[2][part].ndim}"
    ]
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_the_digits_have_pixels_without_spread():
    digits = load_digits().data[:150, :16]
    snapshots, scores = record(digits, 1, components=3)
    assert audit(snapshots, digits, reg_covar=1e-6, log_likelihoods=scores).ok
    assert "1e-06" in audit(snapshots, digits).steps[0].diagnosis
    assert not audit(snapshots, digits, reg_covar=1.1e-6).ok


def test_a_collapse_is_no_em_step():
    first = {"weights": HALF, "means": [0, 100], "covs": [1, 1]}
    after = {"weights": [2 / 3, 1 / 3], "means": [0, 100], "covs": [1, 0]}
    result = audit([first, after, after], [-1, 1, 100])
    assert [step.status for step in result.steps] == ["wrong", "unchecked"]
    assert "component 1 collapses" in result.steps[0].diagnosis


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (Mixture(HALF, BELLS), X[:, 0]),
        (Mixture(HALF, [Gaussian(m, np.eye(2)) for m in ([0, 0], [1, 1])], tied=True), X[:, :2]),
        (Mixture(HALF, [Poisson(1), Poisson(5)]), COUNTS),
        (Mixture(HALF, [Bernoulli([0.2, 0.5, 0.5]), Bernoulli([0.7] * 3)]), (X > 0).astype(int)),
        (HMM.from_arrays(HALF, STICKY, [Poisson(1), Poisson(5)]), [COUNTS[:15], COUNTS[15:]]),
        (HMM.from_arrays(HALF, STICKY, [Mixture(HALF, BELLS)] * 2), [X[:, 0]]),
    ],
)
def test_models_are_audited(model, data):
    models = trained(model, data, 2, prior=0.25)
    assert audit(models, data, prior=0.25).ok
    assert "pseudo-count of 0.25" in audit(models, data).steps[0].diagnosis


@pytest.mark.parametrize(
    ("cause", "options"),
    [
        ("reg_covar", {"reg_covar": 0.5}),
        ("min_covar", {"min_covar": 4}),
        ("prior", {"prior": 50}),
        ("prior", {"prior": 50, "reg_covar": 1e-6}),
        ("reg_covar", {"prior": 1e-3, "reg_covar": 0.5}),
    ],
)
def test_the_cause_of_a_falling_likelihood(cause, options):
    points = X[:30, 0]
    models = trained(trained(Mixture(HALF, BELLS), points, 60)[-1], points, 1, **options)
    result = audit(models, points, **options)
    assert (result.ok, result.steps[0].dip) == (True, cause)
    assert audit(models, points).steps[0].dip == "real"


def test_a_converged_run_dips_by_rounding():
    points = X.astype("f4")
    snapshots, _ = record(points, 25)
    result = audit(snapshots[15:], points, reg_covar=1e-6)
    assert result.ok
    assert {step.dip for step in result.steps} <= {None, "rounding"}


def test_hmmlearn_shows_diagonal_covariances_as_matrices():
    model, snapshots = GaussianHMM(2, n_iter=1, covars_prior=0, random_state=0), []
    for _ in range(3):
        model.fit(X).init_params = ""
        arrays = model.startprob_, model.transmat_, model.means_, model.covars_
        snapshots.append(dict(zip(("start", "trans", "means", "covs"), arrays, strict=True)))
    assert audit(snapshots, [X], covariance="diag").ok
    assert "declare" in repr(audit(snapshots, [X]))
    with pytest.raises(ValueError, match="declared spherical, but that of snapshot 0 is not"):
        audit(snapshots, [X], covariance="spherical")


def test_a_scatter_about_the_old_mean_is_named():
    model, snapshots = GMMHMM(2, 2, n_iter=1, random_state=0), []
    for _ in range(2):
        model.fit(X).init_params = ""
        arrays = model.startprob_, model.transmat_, model.weights_, model.means_, model.covars_
        snapshots.append(dict(zip(("start", "trans", "weights", "means", "covs"), arrays)))  # noqa: B905
    assert "about the old mean" in audit(snapshots, [X]).steps[0].diagnosis


def test_nan_is_traced_to_a_component_without_counts_or_an_impossible_point():
    first = {"weights": HALF, "means": [0, 100], "covs": [1, 1]}
    after = {"weights": [1, 0], "means": [0.5, np.nan], "covs": [0.25, np.nan]}
    assert (
        "means[1][0] is nan. It has no counts" in audit([first, after], [0, 1]).steps[0].diagnosis
    )
    assert audit([first, after | {"means": [0.5, 7], "covs": [0.25, 3]}], [0, 1]).ok
    never = {"weights": HALF, "rates": [0, 0]}
    assert "has probability 0" in audit([never, never], [0, 3]).steps[0].diagnosis


def test_a_mean_log_likelihood_is_told_from_the_sum():
    snapshots, scores = record(X, 1, reg_covar=0)
    result = audit(snapshots, X, log_likelihoods=np.divide(scores, len(X)))
    assert result.reported[0].diagnosis == "it is the mean over the points"


def test_snapshots_may_be_stacked_or_tuples_and_go_to_workers():
    snapshots, _ = record(X, 2, reg_covar=0)
    stacked = {name: [one[name] for one in snapshots] for name in snapshots[0]}
    like = Mixture(HALF, [Gaussian([0] * 3, np.eye(3))] * 2)
    tuples = [tuple(one.values()) for one in snapshots]
    results = audit(stacked, X), audit(tuples, X, model=like), audit(snapshots, X, n_jobs=2)
    assert results[0].ok
    assert len(set(map(repr, results))) == 1


GOOD = {"weights": HALF, "means": np.eye(2), "covs": [[1, 2], [3, 4]]}


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"covs": [[2, 1], [1, 2]]}, {}, "declare the covariance"),
        ({"covs": np.ones(3)}, {}, r"covs has the shape \(3,\)"),
        ({"covs": [1, -1]}, {}, "snapshot 0.*component 1.*positive definite"),
        ({"weights": [0.5, 0.6]}, {}, "snapshot 0.*weights sums to 1.1"),
        ({"means": np.ones((3, 2))}, {}, "means has the shape"),
        ({"means": [[0, np.nan], [1, 1]]}, {}, r"means\[0, 1\] is nan"),
        ({"means": np.ones((2, 3)), "covs": [1, 1]}, {}, "dimension|shape"),
        ({}, {"covariance": "diagonal"}, "Did you mean diag"),
        ({}, {"fixed": ["mean"]}, "Did you mean means"),
        ({}, {"prior": {"covs": 1}}, "reg_covar"),
        ({}, {"reg_covar": -1}, "reg_covar"),
    ],
)
def test_bad_input_is_named(changes, options, cause):
    with pytest.raises(ValueError, match=cause):
        audit([GOOD | changes] * 2, X[:, :2], **options)
