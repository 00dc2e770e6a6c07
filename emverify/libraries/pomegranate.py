"""pomegranate's `DenseHMM` in float64. It always has an end state."""

from typing import Any

import torch
from pomegranate.distributions import Categorical
from pomegranate.hmm import DenseHMM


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
