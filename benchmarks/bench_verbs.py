"""Each verb on each kind of model, and growth at ten times the size."""

import tracemalloc

from benchmarks.bench_generic import zipf
from benchmarks.timing import Row, race
from emverify import HMM, PCFG, Bigram, Corpus, formal, numeric
from examples import two_coins

OF_A_SENTENCE = ("likelihood", "chi", "viterbi", "inside", "outside")
OF_A_CORPUS = ("log_likelihood", "expected_counts", "em_step", "perplexity")
TABLES = ("forward", "backward", "posteriors")


def problems(count, length, types, states):
    """For each kind of model, one that can produce `count` sentences of `length` words."""
    text = zipf(count, length, types)
    words = Corpus(text).encoded.words
    rules = {("S", ("S", "S")): 0.25, ("S", ("A", "S", "A")): 0.125, ("S", ("A",)): 0.625}
    rules |= {("A", ("S",)): 0.125} | {("A", (word,)): 0.875 / len(words) for word in words}
    return {
        "HMM": (HMM.random(states, words), text),
        "PCFG": (PCFG(rules), text),
        "bigrams": (Bigram.from_corpus(text, add_k=1), text),
        "own model": (two_coins.model, [k % 11 for k in range(count)]),
    }


def call(layer, verb, model, corpus):
    data = corpus if verb in OF_A_CORPUS else corpus[0]
    return lambda: getattr(layer, verb)(model, data)


def quick(job):
    return race("", job, budget=0.05).ours


def peak(job):
    tracemalloc.start()
    job()
    found = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return found


def verb_rows():
    tiny, large = problems(2, 3, 3, 2), problems(1000, 20, 2000, 12)
    for kind in tiny:
        tables = TABLES if kind == "HMM" else ()
        for verb in OF_A_CORPUS + OF_A_SENTENCE + tables:
            floats, exact = (
                1e3 * quick(call(layer, verb, *tiny[kind])) for layer in (numeric, formal)
            )
            size = "1,000 sentences" if verb in OF_A_CORPUS else "one sentence"
            note = f"3 words: {floats:.2g} ms, and {exact:.2g} ms in `formal`"
            ours = quick(call(numeric, verb, *large[kind]))
            yield Row(f"`numeric.{verb}`, {kind}, {size}", ours, note=note)
    text = large["HMM"][1]
    yield race("Building a `Corpus`, 20,000 words", lambda: Corpus(text).encoded)
    yield race("`HMM.random`, 12 states, 2,000 words", lambda: HMM.random(12, 2000))
    for kind in ("HMM", "PCFG", "bigrams"):
        model = large[kind][0]
        yield race(
            f"`numeric.sample`, {kind}, 100 sentences",
            lambda m=model: numeric.sample(m, 100, seed=0),
        )


def growth(task, usual, larger):
    time, memory = quick(larger), peak(larger)
    note = (
        f"{time / quick(usual):.1f}× the time and {memory / peak(usual):.1f}× the memory of a tenth"
    )
    return Row(task, time, note=note)


def growth_rows():
    usual, larger = problems(1000, 20, 200, 12), problems(10_000, 20, 200, 12)
    for kind in usual:
        jobs = (call(numeric, "em_step", *each[kind]) for each in (usual, larger))
        yield growth(f"`numeric.em_step`, {kind}, 10,000 sentences", *jobs)
    hmm, (words,) = usual["HMM"][0], zipf(1, 1_000_000, 200)
    for verb in ("em_step", "viterbi", "posteriors"):
        jobs = (call(numeric, verb, hmm, [x]) for x in (words[:100_000], words))
        yield growth(f"`numeric.{verb}`, HMM, one sentence of a million words", *jobs)


def rows(data):
    yield from verb_rows()
    yield from growth_rows()
