"""hmmlearn's HMMs, with their default implementation, in log space.

`GaussianHMM` gets `covars_prior=0` in place of its default of 0.01, which is not plain EM.
"""

from typing import Any

import numpy as np
from hmmlearn.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM

CONVENTIONS = {"covariance": ["full", "diag", "spherical", "tied"]}


def _model(kind: Any, start: Any, trans: Any, how: str, **options: Any) -> Any:
    model = kind(len(start), init_params="", n_iter=1, implementation=how, **options)
    model.startprob_, model.transmat_ = start, trans
    return model


def _fit(model: Any, sequences: Any) -> tuple[Any, Any]:
    lengths = [len(obs) for obs in sequences]
    model.fit(np.concatenate(sequences).reshape(sum(lengths), -1), lengths)
    return model.startprob_, model.transmat_


def _categorical(start: Any, trans: Any, emit: Any, how: str) -> Any:
    model = _model(CategoricalHMM, start, trans, how, n_features=emit.shape[1])
    model.emissionprob_ = emit
    return model


def hmm_log_likelihood(start: Any, trans: Any, emit: Any, obs: Any, how: str = "log") -> Any:
    return _categorical(start, trans, emit, how).score(obs[:, None])


def hmm_posteriors(start: Any, trans: Any, emit: Any, obs: Any, how: str = "log") -> Any:
    return _categorical(start, trans, emit, how).predict_proba(obs[:, None])


def hmm_viterbi(start: Any, trans: Any, emit: Any, obs: Any, how: str = "log") -> Any:
    return _categorical(start, trans, emit, how).predict(obs[:, None])


def hmm_em_step(start: Any, trans: Any, emit: Any, sequences: Any, how: str = "log") -> Any:
    model = _categorical(start, trans, emit, how)
    return *_fit(model, sequences), model.emissionprob_


def _poisson(start: Any, trans: Any, rates: Any, how: str) -> Any:
    model = _model(PoissonHMM, start, trans, how)
    model.lambdas_ = rates
    return model


def poisson_hmm_log_likelihood(
    start: Any, trans: Any, rates: Any, obs: Any, how: str = "log"
) -> Any:
    return _poisson(start, trans, rates, how).score(obs)


def poisson_hmm_posteriors(start: Any, trans: Any, rates: Any, obs: Any, how: str = "log") -> Any:
    return _poisson(start, trans, rates, how).predict_proba(obs)


def poisson_hmm_viterbi(start: Any, trans: Any, rates: Any, obs: Any, how: str = "log") -> Any:
    return _poisson(start, trans, rates, how).predict(obs)


def poisson_hmm_em_step(
    start: Any, trans: Any, rates: Any, sequences: Any, how: str = "log"
) -> Any:
    model = _poisson(start, trans, rates, how)
    return *_fit(model, sequences), model.lambdas_


def _gaussian(start: Any, trans: Any, means: Any, covs: Any, form: str, how: str) -> Any:
    model = _model(GaussianHMM, start, trans, how, covariance_type=form, covars_prior=0)
    model.means_, model.covars_ = means, covs
    return model


def gaussian_hmm_log_likelihood(
    start: Any,
    trans: Any,
    means: Any,
    covs: Any,
    obs: Any,
    covariance_type: str = "full",
    how: str = "log",
) -> Any:
    return _gaussian(start, trans, means, covs, covariance_type, how).score(obs)


def gaussian_hmm_posteriors(
    start: Any,
    trans: Any,
    means: Any,
    covs: Any,
    obs: Any,
    covariance_type: str = "full",
    how: str = "log",
) -> Any:
    return _gaussian(start, trans, means, covs, covariance_type, how).predict_proba(obs)


def gaussian_hmm_viterbi(
    start: Any,
    trans: Any,
    means: Any,
    covs: Any,
    obs: Any,
    covariance_type: str = "full",
    how: str = "log",
) -> Any:
    return _gaussian(start, trans, means, covs, covariance_type, how).predict(obs)


def gaussian_hmm_em_step(
    start: Any,
    trans: Any,
    means: Any,
    covs: Any,
    sequences: Any,
    covariance_type: str = "full",
    how: str = "log",
) -> Any:
    """`covars_` shows whole matrices, and a spherical one once for each dimension."""
    model = _gaussian(start, trans, means, covs, covariance_type, how)
    chain, (states, d) = _fit(model, sequences), means.shape
    full = model.covars_.reshape(states, -1, d, d)[:, 0]
    forms = {"diag": full.diagonal(0, 1, 2), "spherical": full[:, 0, 0], "tied": full[0]}
    return *chain, model.means_, forms.get(covariance_type, full)


def _gmm(start: Any, trans: Any, weights: Any, means: Any, covs: Any, form: str) -> Any:
    model = _model(GMMHMM, start, trans, "log", n_mix=weights.shape[1], covariance_type=form)
    model.weights_, model.means_, model.covars_ = weights, means, covs
    return model


def gmm_hmm_log_likelihood(
    start: Any,
    trans: Any,
    weights: Any,
    means: Any,
    covs: Any,
    obs: Any,
    covariance_type: str = "full",
) -> Any:
    return _gmm(start, trans, weights, means, covs, covariance_type).score(obs)


def gmm_hmm_posteriors(
    start: Any,
    trans: Any,
    weights: Any,
    means: Any,
    covs: Any,
    obs: Any,
    covariance_type: str = "full",
) -> Any:
    return _gmm(start, trans, weights, means, covs, covariance_type).predict_proba(obs)


def gmm_hmm_viterbi(
    start: Any,
    trans: Any,
    weights: Any,
    means: Any,
    covs: Any,
    obs: Any,
    covariance_type: str = "full",
) -> Any:
    return _gmm(start, trans, weights, means, covs, covariance_type).predict(obs)


def gmm_hmm_em_step(
    start: Any,
    trans: Any,
    weights: Any,
    means: Any,
    covs: Any,
    sequences: Any,
    covariance_type: str = "full",
) -> Any:
    if sum(map(len, sequences)) < len(start):
        raise NotImplementedError("fewer points than states, since `fit` always runs k-means")
    model = _gmm(start, trans, weights, means, covs, covariance_type)
    return *_fit(model, sequences), model.weights_, model.means_, model.covars_
