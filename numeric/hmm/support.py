"""Forward-backward on truth values, which tells a count of 0 from one too small to see."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.hmm.fast import Ids, Indices
from emverify.numeric.hmm.lattice import Flags, Lattice

Sets = NDArray[np.uint64]  # a set of states in each row, 64 to a number


class Support(NamedTuple):
    """The states with a positive weight, in each row of a `FastChain`'s fields."""

    start: Sets
    trans: Sets
    back: Sets
    end: Sets
    emit: Sets


def users(lattice: Lattice, which: Indices, moves: Flags, emit: Flags) -> Flags:
    """Whether each sentence has a count in these rows of moves, or these states' emissions."""
    n, has_end, lengths = lattice.n, lattice.moves.has_end, lattice.lengths[which]
    found = np.zeros(len(which), dtype=bool)
    if moves[n]:
        found |= has_end | (lengths > 0)
    if moves[:n].any() or emit.any():
        chain = lattice.chain
        tables = chain.start, chain.trans[:n, :n], chain.back[:n, :n], chain.end, chain.emit
        support = Support(*(_sets(table > 0) for table in tables))
        wanted, wanted_last = _sets(moves[:n] | emit), _sets((moves[:n] & has_end) | emit)
        sets = np.empty((lengths.max(initial=0), len(wanted)), dtype=np.uint64)
        _search(support, lattice.ids, lattice.offsets, which, wanted, wanted_last, sets, found)
    return found


def _sets(flags: Flags) -> Sets:
    *rows, n = flags.shape
    packed = np.zeros((*rows, -(-n // 64) * 8), dtype=np.uint8)
    packed[..., : -(-n // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view("<u8")


@inner
def _image(sets: Sets, row: int, moves: Sets, part: int) -> np.uint64:
    """One number of the set of states that `moves` leads to from `sets[row]`."""
    image = none = np.uint64(0)
    for i in range(len(moves)):
        member = sets[row, i >> 6] >> np.uint64(i & 63) & np.uint64(1)
        image |= moves[i, part] & (none - member)
    return image


@kernel
def _search(
    support: Support,
    ids: Ids,
    offsets: Indices,
    which: Indices,
    wanted: Sets,
    wanted_last: Sets,
    sets: Sets,
    found: Flags,
) -> None:
    """sets[t] becomes the states that paths reach at t, then those that whole paths pass."""
    start, trans, back, end, emit = support
    for k in range(len(which)):
        x = ids[offsets[which[k]] : offsets[which[k] + 1]]
        for t in range(len(x)):
            for p in range(len(start)):
                sets[t, p] = (_image(sets, t - 1, trans, p) if t else start[p]) & emit[x[t], p]
        for t in range(len(x) - 1, -1, -1):
            for p in range(len(start)):
                last = t == len(x) - 1
                sets[t, p] &= end[p] if last else _image(sets, t + 1, back, p)
                if sets[t, p] & (wanted_last[p] if last else wanted[p]):
                    found[k] = True
