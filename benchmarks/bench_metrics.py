"""BLEU and perplexity."""

import random
import tempfile
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import bleuscore
import numpy as np
import sacrebleu
import torch
from nltk.translate.bleu_score import corpus_bleu
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp
from torchmetrics.functional.text import perplexity

from benchmarks.timing import Row, python, race
from emverify import formal, numeric

Streams = list[list[str]]  # the hypotheses, then each stream of references


def translations(data: Path | None) -> tuple[str, Streams]:
    if data is None:
        return "1,000 generated lines", generated(1000, 20)
    files = [data / "mlqe-pe" / name for name in ("mt.en", "ref-1.en", "ref-2.en")]
    return "MLQE-PE", [file.read_text("utf-8").split("\n")[:-1] for file in files]


def rows(data: Path | None) -> Iterator[Row]:
    name, streams = translations(data)
    yield from corpus_rows(name, streams)
    yield from interface_rows(name, streams)
    yield from corpus_rows("20,000 generated lines", generated(20_000, 20))
    yield from corpus_rows("one line of 100,000 words", generated(1, 100_000))
    yield command_row(name, streams)
    yield from perplexity_rows()


def generated(lines: int, length: int) -> Streams:
    """Three noisy copies of a text with Zipf's word frequencies and some punctuation."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(1, 10))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def sentence() -> list[str]:
        chosen = rng.choices(words, cum_weights=weights, k=length)
        return [word + rng.choice(",.") if rng.random() < 0.1 else word for word in chosen]

    def noisy(source: list[str]) -> str:
        pairs = zip(source, sentence(), strict=True)
        return " ".join(other if rng.random() < 0.2 else word for word, other in pairs)

    text = [sentence() for _ in range(lines)]
    return [[noisy(source) for source in text] for _ in range(3)]


def per_sentence(streams):
    return streams[0], [list(references) for references in zip(*streams[1:], strict=True)]


def tokenised(streams: Streams) -> Streams:
    return [list(map(Tokenizer13a(), stream)) for stream in streams]


def unseen(call):
    """The call with every tokeniser's cache emptied first, as for text that is new."""

    def run():
        for cached in (Tokenizer13a.__call__, TokenizerRegexp.__call__):
            cached.cache_clear()
        call()

    return run


def corpus_rows(name: str, streams: Streams) -> Iterator[Row]:
    for kind, tokenize, lines in ("tokenised", "none", tokenised(streams)), ("raw", "13a", streams):
        yield from peer_rows(f"BLEU, {name}, {kind}", lines, tokenize)


def peer_rows(task: str, streams: Streams, tokenize: str) -> Iterator[Row]:
    hypotheses, references = per_sentence(streams)
    metric = sacrebleu.BLEU(tokenize=tokenize, force=True)
    ours = unseen(lambda: numeric.bleu(hypotheses, references, tokenize=tokenize))
    theirs = unseen(lambda: metric.corpus_score(hypotheses, streams[1:]))
    yield race(task, ours, "sacrebleu", theirs, goal=8 if tokenize == "none" else 2)
    yield race(
        task,
        ours,
        "bleuscore",
        lambda: bleuscore.compute(references, hypotheses, ref_len_method="closest"),
        goal=2,
        note="bleuscore uses all cores, and always tokenises",
    )


def interface_rows(name: str, streams: Streams) -> Iterator[Row]:
    lists, lists_of = per_sentence([[*map(str.split, lines)] for lines in tokenised(streams)])
    yield race(
        f"BLEU, {name}, token lists",
        lambda: numeric.bleu(lists, lists_of),
        "NLTK",
        lambda: corpus_bleu(lists_of, lists),
        goal=2,
    )
    hypotheses, references = per_sentence(streams)
    pairs = list(zip(hypotheses, references, strict=True))
    metric = sacrebleu.BLEU(effective_order=True)
    options = {"smoothing": "exp", "effective_order": True}
    each = unseen(lambda: [numeric.sentence_bleu(h, r, **options) for h, r in pairs])
    peers = {
        "sacrebleu": unseen(lambda: [metric.sentence_score(h, r) for h, r in pairs]),
        "bleuscore": lambda: [bleuscore.compute([r], [h], smooth=True) for h, r in pairs],
    }
    for peer, theirs in peers.items():
        yield race(f"`sentence_bleu` on each line, {name}, raw", each, peer, theirs, goal=2)
    yield race(
        "`sentence_bleu`, 6 words",
        unseen(lambda: numeric.sentence_bleu("the cat sat on a mat", ["the cat is on a mat"])),
        "sacrebleu",
        unseen(lambda: metric.sentence_score("the cat sat on a mat", ["the cat is on a mat"])),
        goal=2,
    )
    yield race(
        f"`formal.bleu`, {name}, raw, printed and evaluated",
        unseen(lambda: (str(result := formal.bleu(hypotheses, references)), float(result))),
        "sacrebleu",
        unseen(lambda: metric.corpus_score(hypotheses, streams[1:])),
        note="exact; meant to take about as long",
    )


def command_row(name: str, streams: Streams) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{k}.txt") for k in range(len(streams))]
        for path, lines in zip(paths, streams, strict=True):
            path.write_text("\n".join(lines) + "\n", "utf-8")
        ours = python("-m", "emverify", "bleu", *paths)
        theirs = python("-m", "sacrebleu", *paths[1:], "-i", paths[0])
        note = "both import sacrebleu"
        return race(f"`emverify bleu`, {name}, cold", ours, "sacrebleu", theirs, goal=2, note=note)


def perplexity_rows() -> Iterator[Row]:
    for shape in (2, 8, 50), (32, 128, 1000), (8, 128, 32_000):
        yield logits_row(shape)
    probs = [row.tolist() for row in np.random.default_rng(0).random((50_000, 20))]
    yield race(
        "Perplexity of 1,000,000 probabilities in lists", lambda: numeric.perplexity_of(probs)
    )


def logits_row(shape: tuple[int, int, int]) -> Row:
    torch.manual_seed(0)
    logits, targets = torch.randn(shape), torch.randint(shape[2], shape[:2])
    return race(
        f"Perplexity of {' × '.join(f'{size:,}' for size in shape)} float32 logits",
        lambda: numeric.perplexity_of(logits=logits, targets=targets, ignore_index=-100),
        "torchmetrics",
        lambda: perplexity(logits, targets, ignore_index=-100),
        goal=2,
        note="ours computes in float64, theirs in float32",
    )
