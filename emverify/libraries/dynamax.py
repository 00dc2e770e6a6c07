"""dynamax's HMM inference and `CategoricalHMM`, in 64 bits and with no prior."""

from functools import cache
from typing import Any

import jax
import numpy as np
from dynamax.hidden_markov_model import (
    CategoricalHMM,
    hmm_filter,
    hmm_posterior_mode,
    hmm_smoother,
)

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_disable_most_optimizations", True)  # each new shape is compiled


def hmm_log_likelihood(start: Any, trans: Any, emit: Any, obs: Any) -> Any:
    return hmm_filter(start, trans, np.log(emit.T[obs])).marginal_loglik


def hmm_posteriors(start: Any, trans: Any, emit: Any, obs: Any) -> Any:
    return hmm_smoother(start, trans, np.log(emit.T[obs])).smoothed_probs


def hmm_viterbi(start: Any, trans: Any, emit: Any, obs: Any) -> Any:
    return hmm_posterior_mode(start, trans, np.log(emit.T[obs]))


@cache
def _model(states: int, words: int) -> Any:
    model = CategoricalHMM(states, 1, words, 1.0, 1.0, emission_prior_concentration=1.0)
    return model, jax.jit(model.e_step)


def hmm_em_step(start: Any, trans: Any, emit: Any, sequences: Any) -> Any:
    """The two halves of `fit_em`, which itself takes only sequences of one length."""
    model, e_step = _model(*emit.shape)
    params, props = model.initialize(
        initial_probs=start, transition_matrix=trans, emission_probs=emit[:, None]
    )
    statistics = [e_step(params, obs[:, None])[0] for obs in sequences]
    batch = jax.tree.map(lambda *parts: np.stack(parts), *statistics)
    new, _ = model.m_step(params, props, batch, model.initialize_m_step_state(params, props))
    return new.initial.probs, new.transitions.transition_matrix, new.emissions.probs[:, 0]
