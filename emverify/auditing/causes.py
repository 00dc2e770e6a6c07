"""The cause of a wrong step: a state or sentence for NaN, else a variant that reproduces it."""

import math

import numpy as np

from emverify.auditing.snapshots import is_single
from emverify.auditing.steps import Comparison
from emverify.auditing.variants import reproduce
from emverify.formal.models import BOUNDARY, HMM, Corpus
from emverify.formal.models.labels import show


def diagnose(seen: Comparison, corpus: Corpus, deepest: int, *, thorough: bool) -> str | None:
    """The cause, if one is known. Only a `thorough` search runs E-steps again.

    `deepest` is the number of the least probable sentence.
    """
    if not np.isfinite(seen.got).all():
        return _not_finite(seen, corpus, deepest)
    if not (seen.wrong & ~seen.starved).any():
        return _starved(seen)
    if (cause := _of_precision(seen)) or not thorough:
        return cause
    return reproduce(seen, corpus) or _of_size(seen)


def _not_finite(seen: Comparison, corpus: Corpus, deepest: int) -> str:
    snapshots, depth = seen.snapshots, seen.depth
    broken = ~np.isfinite(seen.got)
    first, kind = int(np.argmax(broken)), "NaN" if np.isnan(seen.got).any() else "infinity"
    appears = f"{kind} appears in {snapshots.name(first)}"
    underflows = -depth < math.log(np.finfo(snapshots.dtype).tiny)
    if seen.starved.any() and (seen.starved[broken].all() or not underflows):
        culprits = seen.starved & broken if (seen.starved & broken).any() else seen.starved
        return f"{appears}: {_without_counts(seen, int(np.argmax(culprits)))}, so its row is 0/0"
    if underflows and broken[snapshots.parts == snapshots.parts[first]].mean() > 0.5:
        decades = round(depth / math.log(10))
        return (
            f"{appears}: {corpus.name(deepest)} has the probability 1e-{decades},"
            f" which {snapshots.dtype} cannot hold, so a pass without scaling divides 0 by 0"
        )
    zeros = np.flatnonzero(seen.step.old == 0)
    zeros = zeros[broken[zeros]] if broken[zeros].any() else zeros
    hint = f"; {snapshots.name(zeros[0])} was 0, and ln 0 may be the origin" if len(zeros) else ""
    return f"{appears}, for {_owner(seen, first)}, though every sentence is possible{hint}"


def _owner(seen: Comparison, position: int) -> str:
    b = seen.snapshots.event(position)[1]
    if not isinstance(seen.snapshots.model, HMM):
        return f"the condition {show(b)}"
    return "the start" if b[0] == BOUNDARY else f"state {show(b[0])}"


def _without_counts(seen: Comparison, position: int) -> str:
    model, b = seen.snapshots.model, seen.snapshots.event(position)[1]
    if isinstance(model, HMM) and (b[0], "E") in model.q.events.rows:
        visited = not seen.starved[model.q.events.span((b[0], "E"))].all()
        return f"{_owner(seen, position)} is {'never left' if visited else 'never visited'}"
    return f"{_owner(seen, position)} has no count"


def _starved(seen: Comparison) -> str:
    first = int(np.argmax(seen.wrong))
    row, total = seen.snapshots.row_name(seen.snapshots.rows[first]), seen.step.totals(seen.got)
    found = "has a negative entry" if seen.got[first] < 0 else f"sums to {total[first]:.10g}"
    return f"{_without_counts(seen, first)}, so {row} may be any distribution, but it {found}"


def _of_precision(seen: Comparison) -> str | None:
    if seen.snapshots.dtype == np.float64 and seen.error < 1e-3 and is_single(seen.got):
        return "the values have only float32 precision; if the run used it, save them as float32"
    return None


def _of_size(seen: Comparison) -> str | None:
    if seen.rounding.tolerance is None and seen.error < min(
        seen.rounding.possible(seen.depth), 0.1
    ):
        return (
            f"perhaps {seen.snapshots.dtype} has lost this much in log space, on sentences so long;"
            " scale the forward weights instead, or declare a tolerance"
        )
    sums = seen.snapshots.sums(seen.got)
    row = int(np.argmax(abs(sums - 1)))
    if abs(sums[row] - 1) > 2 * seen.relative:
        return f"{seen.snapshots.row_name(row)} sums to {sums[row]:.10g}, not 1"
    return None
