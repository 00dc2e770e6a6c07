"""Inside-outside for dense grammars, as matrix products over all spans of one width.

Each span has one power of 2 as its unit, so a symbol far behind the others can underflow. That
takes at most 2^−1250 of the span's unit from its β, and so at most that times α from any count.
The pass reports its largest α, and the caller turns to `sparse` if the loss could show.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.pcfg.blocks import LIFT, Matrices
from emverify.numeric.pcfg.chart import Words
from emverify.numeric.pcfg.graph import Index
from emverify.numeric.pcfg.sparse import Part
from emverify.numeric.wide import widened

MAX_DOUBT = 180  # the most bits by which α may exceed the count of a row
_CLEAR = 2.0**-650  # a sum above this has lost nothing that float64 could show


class Chart:
    """Sentences end to end. β over w words from position i is `beta[w, i]` · 2^`unit[w, i]`."""

    def __init__(self, m: Matrices, words: Words, lengths: Ints) -> None:
        self.m, self.words, n = m, words, int(lengths.max())
        ends = np.cumsum(lengths)
        room = np.repeat(ends, lengths) - np.arange(len(words))
        self.starts = [np.flatnonzero(room >= w) for w in range(n + 1)]
        self.roots = lengths, ends - lengths
        self.beta = np.empty((n + 1, len(words), len(m.chains)))
        self.unit, self.base = np.empty((2, n + 1, len(words)), np.int32)
        self.clear = True

    def _store(self, w: int, sums: Floats, base: Any) -> None:
        """Keep the β that unary rules make of these sums, which are in units of 2^base."""
        shift = np.frexp(sums.max(axis=1))[1] - LIFT
        cells = w, self.starts[w]
        self.beta[cells], self.base[cells] = np.ldexp(sums, -shift[:, None]), base
        self.unit[cells] = base + shift - LIFT

    def _splits(self, w: int) -> Iterator[tuple[Any, Any, Any, Any]]:
        """For each block: its key, where its children are, and their joint unit over the base."""
        i, k = self.starts[w][:, None], np.arange(1, w)
        units = self.unit[k, i] + self.unit[w - k, i + k]
        base = self.base[w, i] = units.max(axis=1, keepdims=True)
        binary = self.m.blocks.binary
        for key, block in binary.items():
            own = k if len(binary) == 1 else k[((k == 1) == key[0]) & ((k == w - 1) == key[1])]
            if len(own):
                shift = (units[:, own - 1] - base)[..., None]
                yield key, (own, i, block.left), (w - own, i + own, block.right), shift

    def inside(self) -> Floats:
        """β(A) = Σ_B chains(A, B) Σ_CD q(B → C D) Σ_k β(C) β(D). Gives ln p(x) of each sentence."""
        m = self.m
        self._store(1, m.lexical[self.words] * 2.0 ** (2 * LIFT) @ m.chains, -2 * LIFT)
        for w in range(2, len(self.starts)):
            sums: Any = 0
            for key, left, right, shift in self._splits(w):
                sums += _pairs(np.ldexp(self.beta[left], shift), self.beta[right]) @ m.binary[key]
            self.clear &= sums.min() > _CLEAR
            self._store(w, sums @ m.chains[m.blocks.parents], self.base[w, self.starts[w]])
        p, exponent = np.frexp(self.beta[(*self.roots, m.start)])
        self.clear &= exponent.min() > -LIFT
        return np.log(p) + (self.unit[self.roots] + exponent) * math.log(2)  # type: ignore[no-any-return]

    def outside(self, c: Floats) -> tuple[list[tuple[Index, Floats]], float]:
        """2^(3·LIFT) · Σ c(x) · ∂ ln p(x) / ∂q for each table of rules; log₂ of the largest α."""
        m, tables, beta = self.m, self.m.blocks, self.beta
        alpha, root, peaks = np.zeros(beta.shape), (*self.roots, m.start), []
        alpha[root] = c * 2.0 ** (3 * LIFT) / beta[root]
        unary, binary = (
            np.zeros(m.chains.shape),
            {k: np.zeros(q.shape) for k, q in m.binary.items()},
        )
        for w in range(len(self.starts) - 1, 0, -1):
            cells = w, self.starts[w]
            total = alpha[cells] @ m.chains.T * 2.0**-LIFT
            unary += beta[cells].T @ total
            above = np.ldexp(total, (self.base[cells] - self.unit[cells])[:, None])
            peaks += [total.max() * 2.0**-LIFT, above.max()]
            parents = above[:, tables.parents]
            for key, left, right, shift in self._splits(w) if w > 1 else ():
                first, second = np.ldexp(beta[left], shift), beta[right]
                binary[key] += _pairs(first, second).T @ parents
                slope = (parents @ m.binary[key].T).reshape(len(first), first.shape[2], -1)
                alpha[left] += np.ldexp(second @ slope.mT, shift)
                alpha[right] += first @ slope
        slopes = [(tables.unary, unary), (tables.lexical[self.words], above * 2.0 ** (2 * LIFT))]
        slopes += [(block.rules, binary[key]) for key, block in tables.binary.items()]
        return slopes, float(np.log2(np.max(peaks))) - LIFT


def _pairs(left: Floats, right: Floats) -> Floats:
    """Σ_k left[span, k, B] · right[span, k, C], flat over B and C."""
    pairs = np.einsum("skb,skc->sbc", left, right) if left.shape[1] == 1 else left.mT @ right
    return pairs.reshape(len(pairs), -1)


@np.errstate(all="ignore")
def run(m: Matrices, ids: Words, spans: Ints, c: Floats | None) -> Part | None:
    """Like `sparse.run`, for sentences that are not empty. None if underflow leaves a doubt."""
    words = np.concatenate([ids[start:stop] for start, stop in spans])
    chart = Chart(m, words, spans[:, 1] - spans[:, 0])
    logs = chart.inside()
    if not np.isfinite(logs).all():
        return None
    if c is None:
        sure = chart.clear or chart.outside(np.ones(len(logs)))[1] < MAX_DOUBT
        return Part(logs) if sure else None
    unit = math.frexp(c.max())[1]
    slopes, doubt = chart.outside(np.ldexp(c, -unit))
    if not doubt < MAX_DOUBT:
        return None
    terms = [(rules.ravel(), widened(part.ravel(), unit - 3 * LIFT)) for rules, part in slopes]
    return Part(logs, terms, max(doubt, 0) + unit)
