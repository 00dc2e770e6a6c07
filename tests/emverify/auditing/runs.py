"""Training runs as other people write them, in plain NumPy and in the arrays' own type."""

import numpy as np

from emverify import HMM


def rows(table, old):
    sums = table.sum(-1, keepdims=True)
    return np.divide(table, sums, out=old.copy(), where=sums > 0)


def scaled(start, trans, emit, stop, x):
    alpha, scales = [], []
    for i, word in enumerate(x):
        weights = (alpha[-1] @ trans if i else start) * emit[:, word]
        scales.append(weights.sum())
        alpha.append(weights / scales[-1])
    beta = [stop / (alpha[-1] @ stop)]
    for i in range(len(x) - 1, 0, -1):
        beta.append(trans @ (emit[:, x[i]] * beta[-1]) / scales[i])
    alpha, beta, scales = np.array(alpha), np.array(beta[::-1]), np.array(scales)
    pairs = trans * (alpha[:-1].T @ (emit.T[x[1:]] * beta[1:] / scales[1:, None]))
    return alpha * beta, pairs, np.log(scales).sum() + np.log(alpha[-1] @ stop)


@np.errstate(divide="ignore")
def in_logs(start, trans, emit, stop, x):
    start, trans, emit, stop = map(np.log, (start, trans, emit, stop))
    alpha, beta, add = [start + emit[:, x[0]]], [stop], np.logaddexp.reduce
    for word, later in zip(x[1:], x[:0:-1], strict=True):
        alpha.append(add(alpha[-1] + trans.T, axis=1) + emit[:, word])
        beta.append(add(trans + emit[:, later] + beta[-1], axis=1))
    alpha, beta = np.array(alpha), np.array(beta[::-1])
    score = add(alpha[-1] + stop)
    pairs = alpha[:-1, :, None] + trans + (emit.T[x[1:]] + beta[1:])[:, None]
    return np.exp(alpha + beta - score), np.exp(pairs - score).sum(0), score


def step(snapshot, corpus, *, infer=scaled, prior=0, normalise=rows):
    """The next snapshot, and the log-likelihood of this one."""
    start, trans, emit, *end = snapshot
    old = (start, np.column_stack([trans, *end]), emit)
    first, moves, words = map(np.zeros_like, old)
    total = start.dtype.type(0)
    for x in corpus:
        gamma, pairs, score = infer(start, trans, emit, end[0] if end else np.ones_like(start), x)
        first += gamma[0]
        moves += np.column_stack([pairs, gamma[-1]]) if end else pairs
        np.add.at(words.T, x, gamma)
        total += score
    start, moves, emit = map(normalise, (first + prior, moves + prior, words + prior), old)
    return (start, moves[:, : len(start)], emit, *moves[:, len(start) :].T), total


def run(snapshot, corpus, steps, **options):
    """`steps` + 1 snapshots, each with its log-likelihood."""
    snapshots, scores = [], []
    for _ in range(steps + 1):
        snapshots.append(snapshot)
        snapshot, score = step(snapshot, corpus, **options)
        scores.append(score)
    return snapshots, np.array(scores)


def case(seed=0, *, states=3, words=5, sentences=8, length=9, end=False, dtype=float):
    """A random first snapshot and a corpus."""
    random = np.random.default_rng(seed)
    corpus = [random.integers(words, size=random.integers(2, length)) for _ in range(sentences)]
    arrays = HMM.random(states, words, seed=seed, end=end).to_arrays()
    return tuple(array.astype(dtype) for array in arrays), corpus


def write(folder, snapshots, corpus, **more):
    """The paths of a trace and its corpus."""
    names = ("start", "trans", "emit", "end")
    arrays = dict(zip(names, map(np.array, zip(*snapshots, strict=True)), strict=False))
    np.savez(folder / "trace.npz", **arrays | more)
    (folder / "corpus.txt").write_text(
        "".join(" ".join(map(str, x)) + "\n" for x in corpus), "utf-8"
    )
    return str(folder / "trace.npz"), str(folder / "corpus.txt")
