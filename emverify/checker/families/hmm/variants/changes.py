"""Changes to a table that several variants make."""

from collections.abc import Callable

import numpy as np

from emverify.checker.families.hmm.textbook import BaumWelch, log_sum
from emverify.checker.precision import Floats
from emverify.checker.textbook import Change


def shares(logs: Floats, axis: int = 1) -> Floats:
    return np.asarray(np.exp(logs - log_sum(logs, axis=axis, keepdims=True)))


def except_row(at: int, value: float) -> Change:
    """The table, with this row replaced."""

    def change(_: object, table: Floats) -> Floats:
        table = table.copy()
        table[at:][:1] = value
        return table

    return change


def one_table(number: int, change: Callable[[Floats, Floats], Floats]) -> Change:
    """A flat stage with one table replaced by `change(transition counts, emission counts)`."""

    def changed(em: BaumWelch, flat: Floats) -> Floats:
        flat = flat.copy()
        _, trans, emit, *_ = em.model.split(em.smoothed)
        em.model.split(flat)[:3][number][:] = change(trans, emit)
        return flat

    return changed
