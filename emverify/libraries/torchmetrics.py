"""torchmetrics' `bleu_score` and `perplexity`."""

from typing import Any

import numpy as np
import torch
from torchmetrics.functional import text

CONVENTIONS = {"dtype": "float32"}


def bleu(hypotheses: Any, references: Any, max_order: int) -> Any:
    targets = [[" ".join(tokens) for tokens in own] for own in references]
    return text.bleu_score([" ".join(tokens) for tokens in hypotheses], targets, max_order)


def perplexity(probs: Any) -> Any:
    """Each token becomes a choice between itself and everything else."""
    p = np.concatenate(probs)
    logits = torch.tensor(np.column_stack([np.log(p), np.log1p(-p)]), dtype=torch.float32)
    return text.perplexity(logits[None], torch.zeros(1, len(p), dtype=torch.long))
