"""Forward-backward on truth values, which tells a count of 0 from one too small to see."""

import numpy as np
from numpy.typing import NDArray

from emverify.numeric.compiling import inner, kernel
from emverify.numeric.hmm.layout import END, START, WORDS, Ids, Indices, Task

Flags = NDArray[np.bool_]
Sets = NDArray[np.uint64]  # a set of states in each row, 64 to a number


def users(task: Task, which: Indices, rows: Flags) -> Flags:
    """Whether each of the sentences has a positive count in one of these rows of q."""
    n, found = task.n, np.zeros(len(which), dtype=bool)
    moving, emitting = rows[1 : n + 1], rows[n + 1 :]
    wanted = _sets(np.array([moving | emitting, (moving & task.model.has_end) | emitting]))
    table, back = _sets(task.tables.table > 0), _sets(task.tables.back[:n] > 0)
    reached = np.empty((task.lengths[which].max(initial=0) + 1, table.shape[1]), dtype=np.uint64)
    _search(table, back, task.ids, task.offsets, which, wanted, reached, found)
    found |= rows[0] & (task.model.has_end | (task.lengths[which] > 0))
    return found


def _sets(flags: Flags) -> Sets:
    packed = np.zeros((len(flags), -(-flags.shape[1] // 64) * 8), dtype=np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view("<u8")


@inner
def _image(sets: Sets, row: int, moves: Sets, n: int, part: int) -> np.uint64:
    """One number of the set of states that `moves` leads to from `sets[row]`."""
    image = none = np.uint64(0)
    for i in range(n):
        image |= moves[i, part] & (none - (sets[row, i >> 6] >> np.uint64(i & 63) & np.uint64(1)))
    return image


@kernel
def _search(
    table: Sets,
    back: Sets,
    ids: Ids,
    offsets: Indices,
    which: Indices,
    wanted: Sets,
    sets: Sets,
    found: Flags,
) -> None:
    """sets[t] becomes the states that paths reach at t, then those that whole paths pass."""
    n, parts = back.shape
    for k in range(len(which)):
        first, length = offsets[which[k]], offsets[which[k] + 1] - offsets[which[k]]
        for t in range(length):
            for p in range(parts):
                reached = _image(sets, t - 1, table, n, p) if t else table[n + START, p]
                sets[t, p] = reached & table[n + WORDS + ids[first + t], p]
        for t in range(length - 1, -1, -1):
            for p in range(parts):
                last = t == length - 1
                sets[t, p] &= table[n + END, p] if last else _image(sets, t + 1, back, n, p)
                if sets[t, p] & wanted[1 if last else 0, p]:
                    found[k] = True
