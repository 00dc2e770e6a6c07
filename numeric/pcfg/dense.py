"""Inside-outside for dense grammars, as matrix products over all spans of one width.

Each span has one power of 2 as its unit, so a symbol far behind the others can underflow. That
takes at most 2^−1250 of the span's unit from its β, and so at most that times α from any count.
The pass reports its largest α, and the caller turns to `sparse` if the loss could show.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.pcfg.blocks import LIFT, Kind, Matrices
from emverify.numeric.pcfg.chart import Words
from emverify.numeric.pcfg.graph import Index
from emverify.numeric.pcfg.sparse import BatchSums, Slopes
from emverify.numeric.wide import widened

MAX_DOUBT = 180  # the most bits by which α may exceed the count of a row
_CLEAR = 2.0**-650  # a sum above this has lost nothing that float64 could show


Exponents = NDArray[np.int32]
Cells = tuple[Ints, Ints, slice]  # widths, starts and symbols: an index into β or α


class Splits(NamedTuple):
    """The splits of one kind of all spans of one width. The axes are span, split and symbol."""

    kind: Kind
    left: Cells
    right: Cells
    shift: Exponents  # the two children's joint unit, over the span's base


class DenseChart:
    """Sentences end to end. β over w words from position i is `beta[w, i]` · 2^`unit[w, i]`.

    `base[w, i]` is the unit in which that span's products are added up.
    """

    def __init__(self, m: Matrices, words: Words, lengths: Ints) -> None:
        self.m, self.words = m, words
        longest, ends = int(lengths.max()), np.cumsum(lengths)
        words_left = np.repeat(ends, lengths) - np.arange(len(words))
        self.starts = [np.flatnonzero(words_left >= w) for w in range(longest + 1)]
        self.sentences = lengths, ends - lengths
        self.roots = lengths, ends - lengths, m.start
        self.beta = np.empty((longest + 1, len(words), len(m.chains)))
        self.unit, self.base = np.empty((2, longest + 1, len(words)), np.int32)
        self.clear = True

    def _store(self, w: int, sums: Floats, base: Exponents | int) -> None:
        """Keep β of the spans of width w, given in units of 2^(base − LIFT)."""
        shift = np.frexp(sums.max(axis=1))[1] - LIFT
        spans = w, self.starts[w]
        self.beta[spans] = np.ldexp(sums, -shift[:, None])
        self.base[spans], self.unit[spans] = base, base + shift - LIFT

    def _splits(self, w: int) -> Iterator[Splits]:
        """Each span i…i + w as i…i + k and i + k…i + w. Sets the spans' base."""
        i, every_k = self.starts[w][:, None], np.arange(1, w)
        units = self.unit[every_k, i] + self.unit[w - every_k, i + every_k]
        base = self.base[w, i] = units.max(axis=1, keepdims=True)
        blocks = self.m.blocks.binary
        for kind, block in blocks.items():
            k = every_k
            if len(blocks) > 1:
                left_is_a_word, right_is_a_word = kind
                k = k[((k == 1) == left_is_a_word) & ((k == w - 1) == right_is_a_word)]
            if len(k):
                shift = (units[:, k - 1] - base)[..., None]
                yield Splits(kind, (k, i, block.left), (w - k, i + k, block.right), shift)

    def inside(self) -> Floats:
        """β(A) = Σ_B chains(A, B) Σ_CD q(B → C D) Σ_k β(C) β(D). Gives ln p(x) of each sentence."""
        m, beta = self.m, self.beta
        self._store(1, m.lexical[self.words] * 2.0 ** (2 * LIFT) @ m.chains, -2 * LIFT)
        for w in range(2, len(self.starts)):
            sums = np.zeros((len(self.starts[w]), len(m.blocks.parents)))
            for kind, left, right, shift in self._splits(w):
                sums += _pairs(np.ldexp(beta[left], shift), beta[right]) @ m.binary[kind]
            self.clear &= sums.min() > _CLEAR
            self._store(w, sums @ m.chains[m.blocks.parents], self.base[w, self.starts[w]])
        p, exponent = np.frexp(beta[self.roots])
        self.clear &= exponent.min() > -LIFT
        logs: Floats = np.log(p) + (self.unit[self.sentences] + exponent) * math.log(2)
        return logs

    def outside(self, c: Floats) -> tuple[list[tuple[Index, Floats]], float]:
        """2^(3·LIFT) · Σ c(x) · ∂ ln p(x) / ∂q for each table of rules; log₂ of the largest α."""
        m, tables, beta = self.m, self.m.blocks, self.beta
        alpha, peaks = np.zeros(beta.shape), []
        alpha[self.roots] = c * 2.0 ** (3 * LIFT) / beta[self.roots]
        unary = np.zeros(m.chains.shape)
        binary = {kind: np.zeros(q.shape) for kind, q in m.binary.items()}
        for w in range(len(self.starts) - 1, 0, -1):
            spans = w, self.starts[w]
            total = alpha[spans] @ m.chains.T * 2.0**-LIFT  # α(B) = Σ_A α(A) · chains(A, B)
            unary += beta[spans].T @ total
            above = np.ldexp(total, (self.base[spans] - self.unit[spans])[:, None])
            peaks += [total.max() * 2.0**-LIFT, above.max()]
            if w == 1:
                break
            parents = above[:, tables.parents]
            for kind, left, right, shift in self._splits(w):
                first, second = np.ldexp(beta[left], shift), beta[right]
                binary[kind] += _pairs(first, second).T @ parents
                # α of the pair C D is Σ_B α(B) · q(B → C D)
                of_pair = (parents @ m.binary[kind].T).reshape(len(first), first.shape[2], -1)
                alpha[left] += np.ldexp(second @ of_pair.mT, shift)
                alpha[right] += first @ of_pair
        slopes = [(tables.unary, unary), (tables.lexical[self.words], above * 2.0 ** (2 * LIFT))]
        slopes += [(block.rules, binary[kind]) for kind, block in tables.binary.items()]
        return slopes, float(np.log2(np.max(peaks))) - LIFT


def _pairs(left: Floats, right: Floats) -> Floats:
    """Σ_k left[span, k, B] · right[span, k, C], flat over B and C."""
    pairs = np.einsum("skb,skc->sbc", left, right) if left.shape[1] == 1 else left.mT @ right
    return pairs.reshape(len(pairs), -1)


@np.errstate(all="ignore")
def run(m: Matrices, ids: Words, spans: Ints, c: Floats | None) -> BatchSums | None:
    """Like `sparse.run`, for sentences that are not empty. None if underflow leaves a doubt."""
    words = np.concatenate([ids[start:stop] for start, stop in spans])
    chart = DenseChart(m, words, spans[:, 1] - spans[:, 0])
    logs = chart.inside()
    if not np.isfinite(logs).all():
        return None
    if c is None:
        sure = chart.clear or chart.outside(np.ones(len(logs)))[1] < MAX_DOUBT
        return BatchSums(logs) if sure else None
    unit = math.frexp(c.max())[1]
    slopes, doubt = chart.outside(np.ldexp(c, -unit))
    if not doubt < MAX_DOUBT:
        return None
    terms = [Slopes(rules.ravel(), widened(s.ravel(), unit - 3 * LIFT)) for rules, s in slopes]
    return BatchSums(logs, terms, max(doubt, 0) + unit)
