"""sacrebleu's `BLEU`, with no tokeniser and with its default smoothing."""

from itertools import zip_longest
from typing import Any

from sacrebleu.metrics import BLEU

CONVENTIONS = {"bleu_scale": 100, "bleu_smoothing": "exp"}


def bleu(hypotheses: Any, references: Any, max_order: int) -> Any:
    streams = list(zip_longest(*([" ".join(tokens) for tokens in own] for own in references)))
    metric = BLEU(tokenize="none", max_ngram_order=max_order)
    return metric.corpus_score([" ".join(tokens) for tokens in hypotheses], streams).score
