"""The model that `lm_perplexity` is given. A generated test holds a copy of this class."""

import inspect
from typing import Any

import numpy as np


class LanguageModel:
    """`logits[a][b]` scores token b after token a. A torch tensor gives a torch tensor."""

    def __init__(self, logits: "Any", context: int) -> None:
        self.logits = np.array(logits, float)
        self.context, self.vocabulary = context, len(logits)

    def __call__(self, ids: "Any") -> "Any":
        is_tensor = hasattr(ids, "new_tensor")
        tokens = np.asarray(ids.cpu() if is_tensor else ids)
        if tokens.size and tokens.dtype.kind not in "iu":
            raise TypeError(f"token ids must be integers, not {tokens.dtype}")
        if tokens.ndim and tokens.shape[-1] > self.context:
            raise IndexError(f"{tokens.shape[-1]} positions, but model.context is {self.context}")
        logits = self.logits[tokens.astype(int) % self.vocabulary]  # padding may be any id
        return ids.double().new_tensor(logits) if is_tensor else logits

    def eval(self) -> "LanguageModel":
        return self

    def __repr__(self) -> str:
        return f"LanguageModel(context={self.context}, logits={self.logits.tolist()})"


class WrittenModel(LanguageModel):
    """With the `definition` that a test needs before it can evaluate the model's `repr`."""

    @property
    def definition(self) -> str:
        return inspect.getsource(LanguageModel)
