"""Mixtures, and HMMs with distributions, in float64"""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from hmmlearn.hmm import PoissonHMM
from sklearn.mixture import GaussianMixture

from benchmarks.timing import Row, race, seconds
from emverify import HMM, Gaussian, Mixture, Poisson, formal, numeric

STEPS = 4  # a peer's call also checks its input, so it takes several steps


def clouds(n, k, d):
    """Clusters that overlap in any dimension, so that no responsibility is 0."""
    random = np.random.default_rng(0)
    means = random.normal(size=(k, d)) * 2 / np.sqrt(d)
    return means, means[random.integers(k, size=n)] + random.normal(size=(n, d))


def per_step(task, model, data, peer, fit, goal, overhead=None):
    """One `em_step` against one of the peer's steps, without the `overhead` of its call."""
    row = race(task, lambda: numeric.em_step(model, data), peer, fit, goal=goal)
    extra = seconds(overhead, budget=0.1) if overhead else 0
    return Row(task, row.ours, peer, (row.theirs - extra) / STEPS, goal)


def mixture(n, k, d, goal, form="full"):
    means, x = clouds(n, k, d)
    cov = np.eye(d) if form == "full" else np.ones(d)
    weights = np.full(k, 1 / k)
    model = Mixture(weights, [Gaussian(mean, cov) for mean in means])
    start = {"weights_init": weights, "means_init": means, "precisions_init": np.array([cov] * k)}
    options = {"covariance_type": form, "init_params": "random_from_data", "tol": 0, "reg_covar": 0}
    peer = GaussianMixture(k, max_iter=STEPS, **start, **options)
    task = f"`em_step`, {k} {form} Gaussians, {n:,} points, d = {d}"
    # scikit-learn ends with an E-step, as `score` takes one.
    return per_step(
        task, model, x, "scikit-learn", lambda: peer.fit(x), goal, lambda: peer.score(x)
    )


def poisson_hmm(n, k):
    start, trans = np.full(k, 1 / k), 0.5 * np.eye(k) + 0.5 / k
    rates = 5.0 * np.arange(1, k + 1)[:, None]
    model = HMM.from_arrays(start, trans, list(map(Poisson, rates)))
    (x,) = numeric.sample(model, 1, length=n, seed=0)

    def fit():
        peer = PoissonHMM(k, n_iter=STEPS, tol=-np.inf, init_params="", implementation="scaling")
        peer.startprob_, peer.transmat_, peer.lambdas_ = start, trans, rates
        peer.fit(x)

    task = f"`em_step`, Poisson HMM, {k} states, {n:,} counts"
    return per_step(task, model, [x], "hmmlearn, scaling", fit, 2)


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    yield mixture(200_000, 3, 1, 10)
    yield mixture(100_000, 8, 4, 10)
    yield mixture(50_000, 8, 16, 3)
    yield mixture(10_000, 8, 64, 2)
    yield mixture(4_000, 4, 256, 2)
    yield mixture(20_000, 8, 64, 2, "diag")
    yield poisson_hmm(100_000, 4)
    _, x = clouds(1000, 3, 2)
    start = numeric.initial(x, components=3)
    yield race(
        "`certify`, 5 steps of 3 Gaussians, 1,000 points, d = 2",
        lambda: formal.certify(start, x, steps=5),
    )
