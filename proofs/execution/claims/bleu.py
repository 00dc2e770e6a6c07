"""BLEU has no parameters. It is run on every corpus up to a size, and compared with `formal`'s."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple

from emverify.formal.metrics.bleu import score
from emverify.formal.metrics.ngrams import statistics
from emverify.formal.models.metrics import BleuStatistics, bleu_options
from emverify.proofs.execution.claims.declared import Declared
from emverify.proofs.execution.context import Undecided
from emverify.proofs.execution.prover import CodeProof, executing, start_of
from emverify.proofs.execution.surroundings import Surroundings

Numbered = list[list[list[int]]]  # for each hypothesis its words' numbers, and then its references'


class CorpusSize(NamedTuple):
    tokens: int
    hypotheses: int = 2
    references: int = 2
    max_order: int = 2


def _namings(n: int) -> Iterator[tuple[int, ...]]:
    """Each list of n words up to renaming: a new word gets the next number."""
    if not n:
        yield ()
        return
    for words in _namings(n - 1):
        yield from ((*words, k) for k in range(max(words, default=-1) + 2))


def corpora(size: CorpusSize, declared: Declared) -> Iterator[Numbered]:
    """The smallest first. A hypothesis or a reference may be empty."""
    counts = {declared.size("sequences", k + 1) for k in range(size.hypotheses)}
    references = sorted({declared.size("references", k + 1) for k in range(size.references)})
    for tokens in range(size.tokens + 1):
        for layout in (x for n in sorted(counts) for x in product(references, repeat=n)):
            ends = list(accumulate((1 + r for r in layout), initial=0))
            for lengths in _shares(tokens, ends[-1]):
                spans = list(pairwise(accumulate(lengths, initial=0)))
                for words in _namings(tokens):
                    lines = [list(words[i:j]) for i, j in spans]
                    yield [lines[i:j] for i, j in pairwise(ends)]


def _shares(whole: int, parts: int) -> Iterator[tuple[int, ...]]:
    if parts == 1:
        yield (whole,)
        return
    yield from ((k, *rest) for k in range(whole + 1) for rest in _shares(whole - k, parts - 1))


def prove_bleu(function: Callable[..., Any], declared: Declared, work: float) -> CodeProof:
    raise NotImplementedError
