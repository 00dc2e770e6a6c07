"""hmmlearn's `CategoricalHMM`, with its default implementation, in log space."""

from typing import Any

import numpy as np
from hmmlearn.hmm import CategoricalHMM


def _model(start: Any, trans: Any, emit: Any, implementation: str) -> Any:
    states, words = emit.shape
    model = CategoricalHMM(
        states, n_features=words, init_params="", n_iter=1, implementation=implementation
    )
    model.startprob_, model.transmat_, model.emissionprob_ = start, trans, emit
    return model


def hmm_log_likelihood(start: Any, trans: Any, emit: Any, obs: Any, how: str = "log") -> Any:
    return _model(start, trans, emit, how).score(obs[:, None])


def hmm_posteriors(start: Any, trans: Any, emit: Any, obs: Any, how: str = "log") -> Any:
    return _model(start, trans, emit, how).predict_proba(obs[:, None])


def hmm_viterbi(start: Any, trans: Any, emit: Any, obs: Any, how: str = "log") -> Any:
    return _model(start, trans, emit, how).predict(obs[:, None])


def hmm_em_step(start: Any, trans: Any, emit: Any, sequences: Any, how: str = "log") -> Any:
    model = _model(start, trans, emit, how)
    model.fit(np.concatenate(sequences)[:, None], [len(obs) for obs in sequences])
    return model.startprob_, model.transmat_, model.emissionprob_
