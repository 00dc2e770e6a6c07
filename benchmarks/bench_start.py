"""Whole processes, from a cold start."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.bench_hmm import text
from benchmarks.timing import Row, python, race, seconds
from emverify import HMM, numeric

HMMLEARN = """
import sys, numpy as np
from hmmlearn.hmm import CategoricalHMM
index = {}
lines = [[index.setdefault(w, len(index)) for w in line.split()] for line in open(sys.argv[1])]
model = CategoricalHMM(int(sys.argv[2]), n_iter=100, tol=-1, implementation="scaling")
model.fit(np.concatenate(lines)[:, None], list(map(len, lines)))
"""


def command(*arguments, **environment):
    return python("-m", "emverify", *arguments, **environment)


def training(name, corpus, states, folder):
    arguments = ("train", corpus, "--states", states, "--steps", 100, "--out", folder / "m.json")
    theirs = python("-c", HMMLEARN, corpus, states)
    task = f"`emverify train`, 100 steps, {name}, {states} states"
    yield race(task, command(*arguments), "a script on hmmlearn", theirs, goal=2)
    first = command(*arguments, NUMBA_CACHE_DIR=str(folder / f"cache-{states}"))
    yield Row("The same, the first time after installing", seconds(first), note="numba compiles")
    yield race(f"`emverify perplexity`, {name}", command("perplexity", folder / "m.json", corpus))


def rows(data):
    yield race("`emverify --help`", command("--help"))
    closed = "from emverify import HMM, formal; formal.chi(HMM.symbolic(2, 2), [0, 1])"
    yield race("Import, and a first closed form", python("-c", closed))
    with tempfile.TemporaryDirectory() as name:
        folder, sentences = Path(name), text(data)
        tiny, large, grammar = folder / "tiny.txt", folder / "large.txt", folder / "g.pcfg"
        tiny.write_text("0 1 2 1\n2 2 0\n")
        large.write_text("".join(" ".join(map(str, x)) + "\n" for x in sentences))
        yield from training("7 words", tiny, 2, folder)
        yield from training(f"{len(sentences)} sentences", large, 17, folder)
        grammar.write_text("S -> S S [0.4] | '0' [0.2] | '1' [0.2] | '2' [0.2]")
        arguments = ("train", tiny, "--model", grammar)
        yield race("`emverify train`, a PCFG of 4 rules", command(*arguments))
        first = command(*arguments, NUMBA_CACHE_DIR=str(folder / "cache"))
        yield Row(
            "The same, the first time after installing", seconds(first), note="numba compiles"
        )
        yield race("`emverify train --bigram`, large", command("train", large, "--bigram"))
        before = HMM.random(2, 3, end=False)
        pair = before.to_arrays(), numeric.em_step(before, [[0, 1, 2, 1], [2, 2, 0]]).to_arrays()
        np.savez(
            folder / "t.npz",
            **dict(zip(["start", "trans", "emit"], zip(*pair, strict=True), strict=True)),
        )
        yield race("`emverify audit`, one step, 7 words", command("audit", folder / "t.npz", tiny))
