"""The rows of docs/benchmarks.md, taken from the suites."""

import logging
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import bench_checker as checker
from benchmarks import bench_formal as formal
from benchmarks import bench_generic as generic
from benchmarks import bench_hmm as hmm
from benchmarks import bench_metrics as metrics
from benchmarks import bench_mixtures as mixtures
from benchmarks import bench_pcfg as pcfg
from benchmarks import bench_proofs as proofs
from benchmarks import bench_runs as runs
from benchmarks.timing import Row


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    yield from islice(checker.rows(data), 4)
    yield from islice(proofs.rows(data), 1)
    yield from islice(runs.audits(), 1)
    yield runs.certified_likelihood()
    yield from islice(formal.rational_rows(8, 1000, 100), 1)
    yield from islice(formal.symbolic_rows(), 1)
    yield from _hmms(data)
    for size in ((200_000, 3, 1), (100_000, 8, 4), (50_000, 8, 16), (10_000, 8, 64)):
        yield mixtures.mixture(*size, goal=None)
    yield pcfg.dense_counts(30, 60, words=20, sentences=4)
    yield from generic.ibm_rows(200)
    name, streams = metrics.translations(data)
    yield from islice(
        metrics.peer_rows(f"BLEU, {name}, tokenised", metrics.tokenised(streams), "none"), 1
    )
    yield from metrics.peer_rows(f"BLEU, {name}, raw", streams, "13a")
    yield from map(metrics.logits_row, [(32, 128, 1000), (8, 128, 32_000)])


def _hmms(data: Path | None) -> Iterator[Row]:
    sentences, random = hmm.text(data), np.random.default_rng(0)
    size = f"{len(sentences)} sentences"
    for states in (17, 128):
        yield hmm.Case(states, sentences).em_step(f"{size}, {states} states", None)
    yield from islice(hmm.Case(17, sentences).decoding(f"{size}, 17 states", None), 2)
    equal = list(random.integers(0, 50, (500, 100)))
    for states in (4, 16):
        yield hmm.Case(states, equal).against_dynamax(f"500 × 100 words, {states} states")
    yield from hmm.gaussian_steps(8, 3, 1, 100_000)
    yield from islice(hmm.gaussian_steps(8, 3, 1000, 100), 1)
