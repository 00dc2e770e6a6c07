"""pomegranate's `DenseHMM` and `GeneralMixtureModel`, in float64.

Its HMM always has an end state. With `ends` of 1 that is an open-ended HMM, whose new transitions
are those of the step, given that the sequence goes on.
"""

from typing import Any

import torch
from pomegranate.distributions import Bernoulli, Categorical, Normal, Poisson
from pomegranate.gmm import GeneralMixtureModel
from pomegranate.hmm import DenseHMM

CONVENTIONS = {"covariance": ["full", "diag"]}


def model(start: Any, trans: Any, emit: Any, end: Any, dtype: Any = torch.float64) -> Any:
    start, trans, emit, end = (torch.tensor(x, dtype=dtype) for x in (start, trans, emit, end))
    states = [Categorical(row[None]) for row in emit]
    return DenseHMM(states, edges=trans, starts=start, ends=end, max_iter=1).to(dtype)


def batch(obs: Any) -> Any:
    return torch.tensor(obs)[None, :, None]


def hmm_log_likelihood(start: Any, trans: Any, emit: Any, obs: Any, end: Any) -> Any:
    return model(start, trans, emit, end).log_probability(batch(obs))[0]


def hmm_posteriors(start: Any, trans: Any, emit: Any, obs: Any, end: Any) -> Any:
    return model(start, trans, emit, end).predict_proba(batch(obs))[0]


def hmm_viterbi(start: Any, trans: Any, emit: Any, obs: Any, end: Any) -> Any:
    return model(start, trans, emit, end).viterbi(batch(obs))[0]


def hmm_em_step(start: Any, trans: Any, emit: Any, sequences: Any, end: Any) -> Any:
    new = model(start, trans, emit, end).fit([batch(obs)[0] for obs in sequences])
    emit = torch.cat([state.probs for state in new.distributions])
    return new.starts.exp(), new.edges.exp(), emit, new.ends.exp()


def _tensor(array: Any) -> Any:
    return torch.tensor(array, dtype=torch.float64)


def _normals(means: Any, covs: Any, form: str) -> list[Any]:
    return [Normal(*map(_tensor, own), form) for own in zip(means, covs, strict=True)]


def _poissons(rates: Any) -> list[Any]:
    return [Poisson(row) for row in _tensor(rates)]


def _bernoullis(probs: Any) -> list[Any]:
    try:
        return [Bernoulli(row) for row in _tensor(probs)]
    except ValueError:
        raise NotImplementedError("a probability near 0 or 1, which `Bernoulli` refuses") from None


def _stacked(new: Any, *names: str) -> list[Any]:
    return [torch.stack([getattr(one, name) for one in new.distributions]) for name in names]


def _mixture(weights: Any, components: list[Any]) -> Any:
    return GeneralMixtureModel(components, _tensor(weights), max_iter=1).double()


def _chain(start: Any, trans: Any, states: list[Any]) -> Any:
    start, trans = _tensor(start), _tensor(trans)
    return DenseHMM(states, trans, start, torch.ones_like(start), max_iter=1).double()


def _chain_step(chain: Any, sequences: Any, *names: str) -> list[Any]:
    new = chain.fit(list(map(_tensor, sequences)))
    return [new.starts.exp(), new.edges.softmax(dim=1), *_stacked(new, *names)]


def gaussian_mixture_log_likelihood(
    weights: Any, means: Any, covs: Any, X: Any, covariance_type: str = "full"
) -> Any:
    return (
        _mixture(weights, _normals(means, covs, covariance_type)).log_probability(_tensor(X)).sum()
    )


def gaussian_mixture_em_step(
    weights: Any, means: Any, covs: Any, X: Any, covariance_type: str = "full"
) -> Any:
    new = _mixture(weights, _normals(means, covs, covariance_type)).fit(_tensor(X))
    return new.priors, *_stacked(new, "means", "covs")


def gaussian_hmm_log_likelihood(
    start: Any, trans: Any, means: Any, covs: Any, obs: Any, covariance_type: str = "full"
) -> Any:
    chain = _chain(start, trans, _normals(means, covs, covariance_type))
    return chain.log_probability(_tensor(obs)[None])[0]


def gaussian_hmm_em_step(
    start: Any, trans: Any, means: Any, covs: Any, sequences: Any, covariance_type: str = "full"
) -> Any:
    chain = _chain(start, trans, _normals(means, covs, covariance_type))
    return _chain_step(chain, sequences, "means", "covs")


def poisson_mixture_log_likelihood(weights: Any, rates: Any, X: Any) -> Any:
    return _mixture(weights, _poissons(rates)).log_probability(_tensor(X)).sum()


def poisson_mixture_em_step(weights: Any, rates: Any, X: Any) -> Any:
    new = _mixture(weights, _poissons(rates)).fit(_tensor(X))
    return new.priors, *_stacked(new, "lambdas")


def poisson_hmm_log_likelihood(start: Any, trans: Any, rates: Any, obs: Any) -> Any:
    chain = _chain(start, trans, _poissons(rates))
    return chain.log_probability(_tensor(obs)[None])[0]


def poisson_hmm_em_step(start: Any, trans: Any, rates: Any, sequences: Any) -> Any:
    chain = _chain(start, trans, _poissons(rates))
    return _chain_step(chain, sequences, "lambdas")


def bernoulli_mixture_log_likelihood(weights: Any, probs: Any, X: Any) -> Any:
    return _mixture(weights, _bernoullis(probs)).log_probability(_tensor(X)).sum()


def bernoulli_mixture_em_step(weights: Any, probs: Any, X: Any) -> Any:
    new = _mixture(weights, _bernoullis(probs)).fit(_tensor(X))
    return new.priors, *_stacked(new, "probs")
