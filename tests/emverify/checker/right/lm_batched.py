"""A language model's perplexity, in padded batches and in windows that share one token."""

import numpy as np
from scipy.special import log_softmax


def lm_perplexity(model, sequences):
    width, parts = model.context, []
    for first in range(0, len(sequences), 4):
        batch = sequences[first : first + 4]
        lengths = np.array([len(ids) for ids in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, int)
        ids[mask] = np.concatenate(batch)
        losses = []
        for at in range(0, ids.shape[1] - 1, width):
            window, real = ids[:, at : at + width + 1], mask[:, at : at + width + 1]
            logs = log_softmax(model(window[:, :-1]), axis=-1)
            chosen = np.take_along_axis(logs, window[:, 1:, None], axis=-1)[..., 0]
            losses.append(-chosen[real[:, 1:]])
        parts.append(np.concatenate(losses))
    return np.exp(np.concatenate(parts).mean())
