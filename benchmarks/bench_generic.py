"""Bigram models, and a model of one's own (IBM Model 1)."""

import numpy as np
from nltk import AlignedSent, IBMModel1
from nltk.lm import Lidstone
from nltk.lm.preprocessing import padded_everygram_pipeline
from nltk.util import bigrams

from benchmarks.timing import race
from emverify import Bigram, Corpus, numeric
from examples import ibm_model_1


def zipf(sentences, length, types, seed=0):
    weights = 1 / np.arange(1, types + 1)
    ids = np.random.default_rng(seed).choice(types, (sentences, length), p=weights / weights.sum())
    return [[f"w{i}" for i in row] for row in ids.tolist()]


def nltk_bigrams(sentences):
    model = Lidstone(0.5, 2)
    model.fit(*padded_everygram_pipeline(2, sentences))
    return model


def bigram_rows(count):
    text, held_out = zipf(count, 20, 5000), zipf(count, 20, 5000, seed=1)
    size = f"{20 * count:,} words"
    yield race(
        f"`Bigram.from_corpus`, add-k, {size}",
        lambda: Bigram.from_corpus(text, add_k=0.5),
        "nltk.lm",
        lambda: nltk_bigrams(text),
        goal=2,
    )
    ours, theirs = Bigram.from_corpus(text, add_k=0.5), nltk_bigrams(text)
    sample = held_out[:1000]
    pairs = [pair for x in sample for pair in bigrams(["<s>", *x, "</s>"])]
    yield race(
        f"`numeric.perplexity` of that model on {20 * len(sample):,} new words",
        lambda: numeric.perplexity(ours, sample),
        "nltk.lm",
        lambda: theirs.perplexity(pairs),
        goal=2,
    )
    corpus = Corpus(held_out)
    yield race(f"`numeric.em_step`, bigrams, {size}", lambda: numeric.em_step(ours, corpus))


def ibm_rows(count, steps=10):
    sources, targets = zipf(count, 10, 200), zipf(count, 10, 200, seed=1)
    pairs = [(" ".join(x), " ".join(y)) for x, y in zip(sources, targets, strict=True)]
    aligned = [AlignedSent(y, x) for x, y in zip(sources, targets, strict=True)]
    model, fixed = ibm_model_1.uniform(pairs)

    def train():
        stepped, corpus = model, Corpus(pairs)
        for _ in range(steps):
            stepped = numeric.em_step(stepped, corpus, fixed=fixed)

    yield race(
        f"{steps} steps of IBM Model 1 as a `Model`, {count:,} pairs, H(x) included",
        train,
        "nltk's own IBMModel1",
        lambda: IBMModel1(aligned, steps),
        goal=5,
    )


def rows(data):
    for count in (5, 1000, 10_000):
        yield from bigram_rows(count)
    for count in (200, 2000):
        yield from ibm_rows(count)
