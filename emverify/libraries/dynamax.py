"""dynamax's HMMs, in 64 bits and with its default Dirichlet priors.

Its priors on Gaussians and on rates cannot be declared, so they are made flat. That leaves a
state without counts undefined, and so those steps are only checked on ordinary input.
"""

from functools import cache
from typing import Any

import jax
import numpy as np
from dynamax import hidden_markov_model as library

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_disable_most_optimizations", True)  # each new shape is compiled

CONVENTIONS = {"prior": 0.1}  # the mode of a Dirichlet prior of 1.1
DOMAIN = {  # a Dirichlet needs two outcomes, and few shapes keep the compiling short
    "words": (2, None),
    "components": 2,
    "dimensions": 2,
}
_FAMILIES = "gaussian_hmm", "poisson_hmm", "gmm_hmm"
SKIP = {
    **{
        f"{family}_em_step:{regime}": "the adapter has switched the prior off"
        for family in _FAMILIES
        for regime in ("boundary", "large", "extreme")
    },
    **{
        f"{family}_log_likelihood:{regime}": "it is the filter of hmm_log_likelihood"
        for family in _FAMILIES
        for regime in ("large", "extreme")
    },
}


def hmm_log_likelihood(start: Any, trans: Any, emit: Any, obs: Any) -> Any:
    return library.hmm_filter(start, trans, np.log(emit.T[obs])).marginal_loglik


def hmm_posteriors(start: Any, trans: Any, emit: Any, obs: Any) -> Any:
    return library.hmm_smoother(start, trans, np.log(emit.T[obs])).smoothed_probs


def hmm_viterbi(start: Any, trans: Any, emit: Any, obs: Any) -> Any:
    return library.hmm_posterior_mode(start, trans, np.log(emit.T[obs]))


class _Compiled:
    """A model of one shape. `flat` are the options that switch its emissions' prior off."""

    def __init__(self, kind: Any, *sizes: int, **flat: float) -> None:
        self.params, self.props = kind(*sizes).initialize(jax.random.PRNGKey(0))
        model = kind(*sizes, **flat)
        state = model.initialize_m_step_state(self.params, self.props)
        self.marginal_log_prob, self.e_step = map(jax.jit, (model.marginal_log_prob, model.e_step))
        self.m_step = jax.jit(lambda params, batch: model.m_step(params, self.props, batch, state))

    def _with(self, *arrays: Any) -> Any:
        return jax.tree.unflatten(jax.tree.structure(self.params), arrays)

    def score(self, *arrays: Any, obs: Any) -> Any:
        return self.marginal_log_prob(self._with(*arrays), obs.astype(float))

    def step(self, *arrays: Any, sequences: Any) -> Any:
        """The two halves of `fit_em`, which itself takes only sequences of one length."""
        params = self._with(*arrays)
        statistics = [self.e_step(params, obs)[0] for obs in sequences]
        batch = jax.tree.map(lambda *parts: np.sum(parts, axis=0)[None], *statistics)
        return jax.tree.leaves(self.m_step(params, batch)[0])


_compiled = cache(_Compiled)


def hmm_em_step(start: Any, trans: Any, emit: Any, sequences: Any) -> Any:
    model = _compiled(library.CategoricalHMM, len(start), 1, emit.shape[1])
    columns = [obs[:, None] for obs in sequences]
    start, trans, emit = model.step(start, trans, emit[:, None], sequences=columns)
    return start, trans, emit[:, 0]


def _flat_wishart(means: Any) -> dict[str, float]:
    """The mode is (scale + scatter) / (d + extra_df + count + d + 2)."""
    return {"emission_prior_scale": 0.0, "emission_prior_extra_df": -2.0 * means.shape[-1] - 2}


def _gaussian(means: Any) -> _Compiled:
    flat = _flat_wishart(means) | {"emission_prior_concentration": 0.0}
    return _compiled(library.GaussianHMM, *means.shape, **flat)


def gaussian_hmm_log_likelihood(start: Any, trans: Any, means: Any, covs: Any, obs: Any) -> Any:
    return _gaussian(means).score(start, trans, means, covs, obs=obs)


def gaussian_hmm_em_step(start: Any, trans: Any, means: Any, covs: Any, sequences: Any) -> Any:
    return _gaussian(means).step(start, trans, means, covs, sequences=sequences)


def _gmm(means: Any) -> _Compiled:
    flat = _flat_wishart(means) | {"emission_prior_mean_concentration": 0.0}
    return _compiled(library.GaussianMixtureHMM, *means.shape, **flat)


def gmm_hmm_log_likelihood(
    start: Any, trans: Any, weights: Any, means: Any, covs: Any, obs: Any
) -> Any:
    return _gmm(means).score(start, trans, weights, means, covs, obs=obs)


def gmm_hmm_em_step(
    start: Any, trans: Any, weights: Any, means: Any, covs: Any, sequences: Any
) -> Any:
    return _gmm(means).step(start, trans, weights, means, covs, sequences=sequences)


def _poisson(rates: Any) -> _Compiled:
    flat = {"emission_prior_concentration": 1.0, "emission_prior_rate": 0.0}
    return _compiled(library.PoissonHMM, *rates.shape, **flat)


def poisson_hmm_log_likelihood(start: Any, trans: Any, rates: Any, obs: Any) -> Any:
    return _poisson(rates).score(start, trans, rates, obs=obs)


def poisson_hmm_em_step(start: Any, trans: Any, rates: Any, sequences: Any) -> Any:
    if not np.concatenate(sequences).any(axis=0).all():
        raise NotImplementedError("counts that are all 0, where a flat prior has no mode")
    return _poisson(rates).step(start, trans, rates, sequences=[x.astype(float) for x in sequences])
