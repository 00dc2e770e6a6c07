"""Inputs that docs/libraries.md quotes, and the deliberate choices that are not held as bugs."""

import math
from importlib import import_module

import numpy as np
import pytest

from emverify import audit
from emverify.checker.signatures import DISTRIBUTED

pytestmark = pytest.mark.filterwarnings("ignore")
heavy = pytest.mark.heavy
ONE, HALF, SAME = [1.0], [0.5, 0.5], [[1.0, 0.0], [0.0, 1.0]]


def call(library, function, *arguments, **options):
    adapter = import_module(f"emverify.libraries.{library}")
    return getattr(adapter, function)(*map(np.array, arguments), **options)


def test_nltk_means_minus_infinity_and_zero_by_its_stand_ins():
    assert call("nltk", "hmm_log_likelihood", ONE, [ONE], [[1.0, 0.0]], [1]) == -math.inf
    assert import_module("emverify.libraries.nltk").bleu([["a", "b"]], [[["b", "a"]]], 2) == 0


def test_hmmlearn_takes_a_mixtures_scatter_about_the_old_mean():
    means, covs, points = [[[0.0], [0.0]]], [[[[1.0]], [[1.0]]]], [[[0.0], [1.0]]]
    new = call("hmmlearn", "gmm_hmm_em_step", ONE, [ONE], [HALF], means, covs, points)
    assert new[-1].ravel() == pytest.approx([0.5, 0.5])  # the variance of 0 and 1 is 0.25


def test_hmmlearn_scaling_refuses_a_far_point():
    arrays = ONE, [ONE], [[0.0]], [[[1.0]]], [[40.0]]
    with pytest.raises(ValueError, match="underflow"):
        call("hmmlearn_scaling", "gaussian_hmm_log_likelihood", *arrays)


def test_hmmlearn_applies_min_covar_only_at_the_start():
    from hmmlearn.hmm import GaussianHMM

    model = GaussianHMM(1, min_covar=0.1, covars_prior=0, n_iter=1).fit([[1.0], [1.0]])
    assert model.covars_.item() == 0


@heavy
def test_dynamax_floors_a_weight_but_not_a_zero():
    arrays = [1.0, 0.0], SAME, [[0.0, 1.0], [1.0, 0.0]], [0]
    assert call("dynamax", "hmm_log_likelihood", *arrays) == 0
    arrays = HALF, SAME, [[0.9, 0.1], [0.1, 0.9]], np.repeat([0, 1], [20, 40])
    assert call("dynamax", "hmm_log_likelihood", *arrays) == pytest.approx(-41.55, abs=0.01)


@heavy
def test_dynamax_with_its_own_prior_copes_with_what_has_no_count():
    new = call("dynamax", "hmm_em_step", [1.0, 0.0], SAME, [HALF, HALF], [[0, 0]])
    assert np.array(new[2]) == pytest.approx(np.array([[2.1 / 2.2, 0.1 / 2.2], HALF]))


@heavy
@pytest.mark.parametrize(
    "family",
    ["gaussian_mixture", "poisson_mixture", "bernoulli_mixture", "gaussian_hmm", "poisson_hmm"],
)
def test_pomegranate_takes_the_em_step_on_plain_data(family):
    rows, points = np.array([[0.7, 0.3], [0.2, 0.8]]), np.array([[0, 1], [1, 1], [1, 0], [0, 0]])
    numbers = {"start": HALF, "weights": HALF, "covs": [np.eye(2)] * 2}
    before = {name: numbers.get(name, rows) for name in DISTRIBUTED[family].split()}
    data = [points] if "start" in before else points
    score = call("pomegranate", f"{family}_log_likelihood", *before.values(), points)
    new = call("pomegranate", f"{family}_em_step", *before.values(), data)
    after = dict(zip(before, (tensor.detach().numpy() for tensor in new), strict=True))
    result = audit([before, after], data)
    assert result.ok, result
    assert float(score) == pytest.approx(float(result.log_likelihoods[0]), rel=1e-11)  # its ln 2π


@heavy
def test_pomegranate_takes_0_times_ln_0_for_nan():
    assert call("pomegranate", "poisson_mixture_log_likelihood", ONE, [[0.0]], [[0]]).isnan()
