"""PCFGs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import Row, race, seconds
from emverify import PCFG, Corpus, numeric

TINY = """
S -> NP VP [1.0]
PP -> 'with' NP [1.0]
VP -> 'saw' NP [0.7] | VP PP [0.3]
NP -> NP PP [0.4] | 'astronomers' [0.1] | 'ears' [0.25] | 'stars' [0.25]
"""


def rows(data: Path | None) -> Iterator[Row]:
    yield best_trees("Best tree, 8 rules, 5 words", TINY, ["astronomers saw stars with ears"])
    if data:
        yield from treebank(data / "gum-academic")
    yield dense_counts(30, 60, words=20, sentences=4, goal=5)
    yield dense_counts(30, 60, words=40, sentences=1, goal=5)
    yield dense_counts(30, 60, words=8, sentences=16, goal=5)
    yield dense_counts(5, 10, words=20, sentences=16)


def best_trees(task: str, text: str, sentences: list[str], goal: float = 2) -> Row:
    import nltk

    model = PCFG.from_string(text)
    parser = nltk.ViterbiParser(nltk.PCFG.fromstring(text), max_time=None)
    trees = []

    def ours():
        return [numeric.viterbi(model, x).log_probability for x in sentences]

    def theirs():
        trees[:] = [next(parser.parse(x.split())) for x in sentences]

    row = race(task, ours, "NLTK ViterbiParser", theirs, goal=goal)
    np.testing.assert_allclose(ours(), np.log([tree.prob() for tree in trees]))
    return row


def treebank(folder: Path) -> Iterator[Row]:
    text = (folder / "grammar.pcfg").read_text(encoding="utf-8")
    sentences = (folder / "sentences.txt").read_text(encoding="utf-8").splitlines()
    short = [next(x for x in sentences if len(x.split()) == n) for n in (10, 12, 15)]
    yield best_trees("Best trees, GUM's 5,157 rules, 10, 12 and 15 words", text, short, 300)
    model, corpus = PCFG.from_string(text), Corpus(sentences)
    numeric.em_step(model, short)
    task = f"GUM's grammar and all {len(corpus)} sentences"
    yield Row(f"Log-likelihood, {task}", seconds(lambda: numeric.log_likelihood(model, corpus)))
    yield Row(f"EM step, {task}", seconds(lambda: numeric.em_step(model, corpus)))
    longest = max(sentences, key=lambda x: len(x.split()))
    task = f"`numeric.inside`, GUM's longest sentence, {len(longest.split())} words"
    yield race(task, lambda: numeric.inside(model, longest))


def dense_grammar(phrases: int, tags: int, vocabulary: int):
    """Every rule ROOT → A, A → B C and tag → word, as a PCFG and as torch-struct's three arrays."""
    rng, size = np.random.default_rng(0), phrases + tags
    roots = rng.dirichlet(np.ones(phrases))
    binary = rng.dirichlet(np.ones(size * size), phrases).reshape(phrases, size, size)
    lexical = rng.dirichlet(np.ones(vocabulary), tags)
    names = [f"A{k}" for k in range(size)]
    rules = {("ROOT", (names[a],)): p for a, p in enumerate(roots)}
    rules |= {(names[a], (names[b], names[c])): p for (a, b, c), p in np.ndenumerate(binary)}
    rules |= {(names[phrases + t], (v,)): p for (t, v), p in np.ndenumerate(lexical)}
    return PCFG(rules), roots, binary, lexical


def dense_counts(phrases: int, tags: int, words: int, sentences: int, goal: float = 2) -> Row:
    import torch
    from torch_struct import CKY, LogSemiring

    model, roots, binary, lexical = dense_grammar(phrases, tags, 100)
    batch = np.random.default_rng(1).integers(100, size=(sentences, words))
    slopes = []

    def ours():
        return numeric.expected_counts(model, list(batch))

    def theirs():
        logs = [torch.tensor(np.log(p), requires_grad=True) for p in (roots, binary, lexical)]
        shared = (p.expand(sentences, *p.shape) for p in (logs[1], logs[0]))
        total = CKY(LogSemiring).sum((logs[2].T[torch.tensor(batch)], *shared)).sum()
        slopes[:] = torch.autograd.grad(total, logs)

    theirs()
    np.testing.assert_allclose(ours().array, np.concatenate([s.flatten() for s in slopes]))
    task = f"Expected counts, dense, {phrases} + {tags} symbols, {sentences} × {words} words"
    return race(task, ours, "torch-struct, float64", theirs, goal=goal)
