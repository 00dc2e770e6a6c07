"""Certified runs, audits and model files."""

import json
import multiprocessing
import pickle
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import nltk
import numpy as np
from mpmath import iv

from benchmarks.timing import Row, race, seconds
from emverify import HMM, audit, formal, load, numeric, read_corpus, save

STATES, TYPES, DIGITS = 17, 3500, 25


def rows(data: Path | None) -> Iterator[Row]:
    yield certified_likelihood()
    yield from audits()
    with tempfile.TemporaryDirectory() as folder:
        yield from files(Path(folder))
    if data:
        yield from real_data(data / "gum-academic")


def corpus(sentences: int) -> list[np.ndarray]:
    """Sentences of 25 words, drawn by Zipf's law."""
    weights = 1 / np.arange(1, TYPES + 1)
    return list(np.random.default_rng(0).choice(TYPES, (sentences, 25), p=weights / weights.sum()))


def snapshots(sentences, steps: int) -> list[tuple[np.ndarray, ...]]:
    runs, start = [], HMM.random(STATES, TYPES, end=False)
    numeric.train(start, sentences, steps=steps, tolerance=0, on_step=runs.append)
    return [run.model.to_arrays() for run in runs]


def once(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def certified_likelihood() -> Row:
    arrays, sentences = HMM.random(STATES, TYPES, end=False).to_arrays(), corpus(1000)

    def ours(part):
        found = formal.certify(HMM.from_arrays(*arrays), part, steps=0, digits=DIGITS, n_jobs=1)
        return found.log_likelihoods[0]

    iv.dps = DIGITS + 5
    convert = np.vectorize(lambda p: iv.mpf(repr(float(p))), otypes=[object])
    converting, tables = once(lambda: list(map(convert, arrays)))
    tenth, theirs = once(lambda: interval_forward(*tables, sentences[:100]))
    assert abs(float(theirs.mid) / float(ours(sentences[:100])) - 1) < 1e-14
    return Row(
        f"Certified log-likelihood, 25,000 words, {STATES} states, {DIGITS} digits",
        seconds(lambda: ours(sentences), budget=2),
        "mpmath.iv",
        converting + 10 * tenth,
        30,
        "one core, conversion included; the peer's passes are timed on a tenth",
    )


def interval_forward(start, trans, emit, sentences):
    total = iv.mpf(0)
    for words in sentences:
        alpha = start * emit[:, words[0]]
        for word in words[1:]:
            alpha = alpha @ trans * emit[:, word]
        total += iv.log(alpha.sum())
    return total


def audits() -> Iterator[Row]:
    sentences = corpus(1000)
    trace = snapshots(sentences, 20)
    taken, result = once(lambda: audit(trace, sentences))
    assert result.ok
    yield Row(f"Audit of 20 steps, 25,000 words, {STATES} states", taken, note="goal: under 60 s")
    for count in (1000, 10_000):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            taken, megabytes = pool.apply(one_step, (count,))
        note = f"one core; the process peaks at {megabytes:.0f} MB"
        yield Row(f"One certified step, {25 * count:,} words", taken, note=note)
    taken, _ = once(lambda: formal.certify(HMM.random(STATES, TYPES), corpus(10_000), steps=1))
    yield Row("One certified step, 250,000 words", taken, note="all cores")


def one_step(sentences: int) -> tuple[float, float]:
    hmm, text, certify = HMM.random(STATES, TYPES), corpus(sentences), formal.certify
    taken, _ = once(lambda: certify(hmm, text, steps=1, n_jobs=1))
    status = Path("/proc/self/status")  # on Linux, ru_maxrss also counts the parent's peak
    if status.exists():
        return taken, int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def files(folder: Path) -> Iterator[Row]:
    hmm, ours, theirs = HMM.random(50, 20_000), folder / "ours.json", folder / "theirs.json"
    task = "an HMM of a million parameters"

    def dump():
        theirs.write_text(json.dumps([array.tolist() for array in hmm.to_arrays()]))

    def parse():
        return list(map(np.array, json.loads(theirs.read_text())))

    yield race(f"Save {task}", lambda: save(hmm, ours), "json", dump, goal=2, note="ours syncs")
    yield race(f"Load {task}", lambda: load(ours), "json", parse, goal=2, note="ours validates")
    theirs.write_bytes(pickle.dumps(hmm.to_arrays()))
    yield race(
        f"Load {task}",
        lambda: load(ours),
        "pickle",
        lambda: pickle.loads(theirs.read_bytes()),
        note="raw bytes, unchecked, and not safe to open",
    )


def real_data(folder: Path) -> Iterator[Row]:
    grammar = folder / "grammar.pcfg"
    yield race(
        "Load GUM's grammar, 5,157 rules",
        lambda: load(grammar),
        "nltk",
        lambda: nltk.PCFG.fromstring(grammar.read_text()),
        goal=2,
    )
    text = read_corpus(folder / "sentences.txt")
    hmm = HMM.random(STATES, text.encoded.words)
    taken, exact = once(lambda: formal.certify(hmm, text, steps=10))
    run = numeric.train(hmm, text, steps=10, tolerance=0)
    pairs = zip(run.log_likelihoods, exact.log_likelihoods, strict=True)
    error = max(abs(float((ball - value) / ball)) for value, ball in pairs)
    note = f"`numeric.train`'s log-likelihoods are within a relative {error:.1e}"
    yield Row(f"Certify 10 steps on GUM, {STATES} states", taken, note=note)
