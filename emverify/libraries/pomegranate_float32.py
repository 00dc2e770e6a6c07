"""The log-likelihood of pomegranate's `DenseHMM` in its default precision."""

from typing import Any

import torch

from emverify.libraries.pomegranate import batch, model

CONVENTIONS = {"dtype": "float32"}


def hmm_log_likelihood(start: Any, trans: Any, emit: Any, obs: Any, end: Any) -> Any:
    return model(start, trans, emit, end, torch.float32).log_probability(batch(obs))[0]
