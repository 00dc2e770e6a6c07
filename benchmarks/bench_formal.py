"""Exact results and closed forms."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import sympy
from sympy.core.cache import clear_cache

from benchmarks.timing import race
from emverify import HMM, PCFG, Bigram, formal


def thousandths(rng, rows, columns):
    cuts = (sorted(rng.choice(np.arange(1, 1000), columns - 1, replace=False)) for _ in range(rows))
    return [[Fraction(int(b - a), 1000) for a, b in pairwise([0, *row, 1000])] for row in cuts]


def forward(start, trans, emit, x, combine=sum):
    """The textbook recursion, on whatever the entries are."""
    states = range(len(start))
    alpha = [start[q] * emit[q][x[0]] for q in states]
    for v in x[1:]:
        alpha = [combine(alpha[q] * trans[q][r] for q in states) * emit[r][v] for r in states]
    return combine(alpha)


def uncached(call):
    return lambda: (clear_cache(), call())


def rational_rows(states, words, goal):
    rng = np.random.default_rng(words)
    arrays = (
        thousandths(rng, 1, states)[0],
        thousandths(rng, states, states),
        thousandths(rng, states, 20),
    )
    hmm, x = HMM.from_arrays(*arrays), rng.integers(20, size=words).tolist()
    assert formal.likelihood(hmm, x[:50]) == forward(*arrays, x[:50])
    size = f"{states} states, {words:,} words"
    yield race(
        f"`formal.likelihood`, {size}",
        lambda: formal.likelihood(hmm, x),
        "`Fraction` forward pass",
        lambda: forward(*arrays, x),
        goal=goal,
    )
    yield race(
        f"`formal.viterbi`, {size}",
        lambda: formal.viterbi(hmm, x),
        "`Fraction` max pass",
        lambda: forward(*arrays, x, max),
        goal=2,
    )
    for verb in ("forward", "backward", "posteriors", "chi"):
        yield race(f"`formal.{verb}`, {size}", lambda verb=verb: getattr(formal, verb)(hmm, x))
    yield race(f"`formal.em_step`, {size}", lambda: formal.em_step(hmm, [x]))


def symbolic_rows():
    for name, x in [
        ("distinct words", list(range(8))),
        ("words of 3 types", [0, 1, 2, 0, 0, 2, 1, 0]),
    ]:
        free = HMM.symbolic(3, len(set(x)), end=False)
        arrays = free.split(free.q.array)[:3]
        assert formal.likelihood(free, x[:4]) == sympy.expand(forward(*arrays, x[:4]))
        yield race(
            f"`formal.likelihood`, closed form, 3 states, 8 {name}",
            uncached(lambda free=free, x=x: formal.likelihood(free, x)),
            "`sympy.expand`",
            uncached(lambda arrays=arrays, x=x: sympy.expand(forward(*arrays, x))),
            goal=5,
        )
    free = HMM.symbolic(3, 5)
    yield race(
        "`formal.chi`, closed form, 3 states, 5 words", uncached(lambda: formal.chi(free, range(5)))
    )


def analysis_rows():
    free = HMM.symbolic(3, 8, end=False)
    yield race(
        "`formal.log_likelihood`, closed form, 3 states, 8 words",
        uncached(lambda: formal.log_likelihood(free, [range(8)])),
    )
    hmm = HMM.from_arrays([0.5, 0.5], [["a", "1 - a"], ["1 - b", "b"]], [[0.9, 0.1], [0.2, 0.8]])
    x = np.random.default_rng(0).integers(2, size=1000).tolist()
    yield race(
        "`formal.fixed_points`, HMM with 2 symbols, 20 words",
        uncached(lambda: formal.fixed_points(hmm, [x[:20]])),
    )
    yield race(
        "`formal.convergence_rate`, HMM with 2 symbols, 1,000 words",
        lambda: formal.convergence_rate(hmm, [x], {"a": 0.6, "b": 0.7}),
    )


def real_rows(folder):
    lines = (folder / "sentences.txt").read_text(encoding="utf-8").splitlines()
    grammar = PCFG.from_string((folder / "grammar.pcfg").read_text(encoding="utf-8"))
    x = next(line for line in lines if len(line.split()) == 12)
    for verb in ("likelihood", "viterbi", "chi", "inside", "outside"):
        task = f"`formal.{verb}`, GUM grammar, 12 words"
        yield race(task, lambda verb=verb: getattr(formal, verb)(grammar, x))
    yield race("`formal.is_tight`, GUM grammar", lambda: formal.is_tight(grammar))
    bigram = Bigram.from_corpus(lines, add_k=1)
    yield race("`formal.em_step`, bigrams of GUM", lambda: formal.em_step(bigram, lines))


def rows(data):
    yield from rational_rows(8, 1000, 100)
    yield from rational_rows(2, 10, 2)
    yield from symbolic_rows()
    yield from analysis_rows()
    if data:
        yield from real_rows(data / "gum-academic")
