"""Mixtures, and HMMs with distributions, in float64"""

import logging
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from hmmlearn.hmm import GaussianHMM, PoissonHMM
from sklearn.mixture import GaussianMixture

from benchmarks.timing import Row, race
from emverify import HMM, Gaussian, Mixture, Poisson, formal, numeric

STEPS = 4  # the peers' one call also checks its input and ends with an E-step, so it takes several


def clouds(n, k, d):
    """Clusters that overlap in any dimension, so that no responsibility is 0."""
    random = np.random.default_rng(0)
    means = random.normal(size=(k, d)) * 2 / np.sqrt(d)
    return means, means[random.integers(k, size=n)] + random.normal(size=(n, d))


def per_step(task, model, data, peer, fit, goal, passes=STEPS):
    """One `em_step` against the peer's time for each of its passes over the data."""
    row = race(task, lambda: numeric.em_step(model, data), peer, fit, goal=goal)
    return Row(task, row.ours, peer, row.theirs / passes, goal)


def mixture(n, k, d, goal, form="full"):
    means, x = clouds(n, k, d)
    cov = np.eye(d) if form == "full" else np.ones(d)
    weights = np.full(k, 1 / k)
    model = Mixture(weights, [Gaussian(mean, cov) for mean in means])
    start = {"weights_init": weights, "means_init": means, "precisions_init": np.array([cov] * k)}
    options = {"covariance_type": form, "init_params": "random_from_data", "tol": 0, "reg_covar": 0}
    peer = GaussianMixture(k, max_iter=STEPS, **start, **options)
    task = f"`em_step`, {k} {form} Gaussians, {n:,} points, d = {d}"
    return per_step(task, model, x, "scikit-learn", lambda: peer.fit(x), goal, STEPS + 1)


def chain(k):
    return np.full(k, 1 / k), 0.5 * np.eye(k) + 0.5 / k


def hmmlearn(kind, k, x, lengths, parameters, **options):
    def fit():
        peer = kind(
            k, n_iter=STEPS, tol=-np.inf, init_params="", implementation="scaling", **options
        )
        peer.startprob_, peer.transmat_ = chain(k)
        for name, value in parameters.items():
            setattr(peer, name, value.copy())
        peer.fit(x, lengths)

    return fit


def dynamax(means, batches):
    """Its E-step and M-step, compiled together beforehand."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.hidden_markov_model import GaussianHMM as Peer

    (k, d), (start, trans) = means.shape, map(jax.numpy.array, chain(len(means)))
    peer, data = Peer(k, d), jax.numpy.array(batches)
    params, props = peer.initialize(
        initial_probs=start,
        transition_matrix=trans,
        emission_means=jax.numpy.array(means),
        emission_covariances=jax.numpy.array([np.eye(d)] * k),
    )
    state = peer.initialize_m_step_state(params, props)

    @jax.jit
    def step(params, data):
        statistics, _ = jax.vmap(lambda x: peer.e_step(params, x))(data)
        return peer.m_step(params, props, statistics, state)[0]

    jax.block_until_ready(step(params, data))
    return lambda: jax.block_until_ready(step(params, data))


def gaussian_hmm(sequences, length, k, d):
    means, x = clouds(sequences * length, k, d)
    model = HMM.from_arrays(*chain(k), [Gaussian(mean, np.eye(d)) for mean in means])
    data = list(x.reshape(sequences, length, d))
    task = f"`em_step`, Gaussian HMM, {k} states, {sequences} × {length:,} points, d = {d}"
    parameters = {"means_": means, "covars_": np.array([np.eye(d)] * k)}
    fit = hmmlearn(GaussianHMM, k, x, [length] * sequences, parameters, covariance_type="full")
    yield per_step(task, model, data, "hmmlearn, scaling", fit, 10)
    if find_spec("dynamax"):
        yield per_step(task, model, data, "dynamax, compiled", dynamax(means, np.array(data)), 2, 1)


def poisson_hmm(n, k):
    rates = 5.0 * np.arange(1, k + 1)[:, None]
    model = HMM.from_arrays(*chain(k), list(map(Poisson, rates)))
    (x,) = numeric.sample(model, 1, length=n, seed=0)
    task = f"`em_step`, Poisson HMM, {k} states, {n:,} counts"
    return per_step(
        task,
        model,
        [x],
        "hmmlearn, scaling",
        hmmlearn(PoissonHMM, k, x, [n], {"lambdas_": rates}),
        2,
    )


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    yield mixture(200_000, 3, 1, 10)
    yield mixture(100_000, 8, 4, 10)
    yield mixture(50_000, 8, 16, 3)
    yield mixture(10_000, 8, 64, 2)
    yield mixture(4_000, 4, 256, 2)
    yield mixture(20_000, 8, 64, 2, "diag")
    yield from gaussian_hmm(1, 100_000, 4, 2)
    yield from gaussian_hmm(200, 200, 8, 4)
    yield poisson_hmm(100_000, 4)
    _, x = clouds(1000, 3, 2)
    start = numeric.initial(x, components=3)
    yield race(
        "`certify`, 5 steps of 3 Gaussians, 1,000 points, d = 2",
        lambda: formal.certify(start, x, steps=5),
    )
