"""The cause of a wrong step: a state or sentence for NaN, else a variant that reproduces it."""

import math

import numpy as np

from emverify.auditing.tables.step import TableStep
from emverify.checker.judge import OPEN_ROW
from emverify.checker.layouts import table_of
from emverify.formal.models import BOUNDARY, HMM
from emverify.formal.models.labels import show


def diagnose(step: TableStep, deepest: str, *, thorough: bool) -> str | None:
    """The cause, if one is known. Only a `thorough` search tries the variants.

    `deepest` names the least probable sentence.
    """
    verdict, dtype = step.trial.verdict, step.snapshots.dtype
    if not np.isfinite(step.got).all():
        return _not_finite(step, deepest)
    if verdict.symptom == OPEN_ROW:
        return _improper(step, int(step.wrong[0]))
    if not verdict.symptom:
        return (
            f"perhaps {dtype} has lost this much in log space, on sentences so long;"
            " scale the forward weights instead, or declare a tolerance"
        )
    if single := step.single_precision():
        return single
    cause = (step.known_variants() if thorough else None) or _unchanged(step)
    return "; ".join(filter(None, [cause, _off_one(step)])) or None


def _not_finite(step: TableStep, deepest: str) -> str:
    snapshots, depth = step.snapshots, step.case.exact.depth
    broken, starved = ~np.isfinite(step.got), np.isnan(step.expected.values)
    first, kind = int(np.argmax(broken)), "NaN" if np.isnan(step.got).any() else "infinity"
    appears = f"{kind} appears in {snapshots.name(first)}"
    underflows = -depth < math.log(np.finfo(snapshots.dtype).tiny)
    if starved.any() and (starved[broken].all() or not underflows):
        culprits = starved & broken if (starved & broken).any() else starved
        return f"{appears}: {_without_counts(step, int(np.argmax(culprits)))}, so its row is 0/0"
    table = snapshots.layout.tables[table_of(snapshots.layout, first)]
    if underflows and broken[table].mean() > 0.5:
        return (
            f"{appears}: {deepest} has the probability 1e-{round(depth / math.log(10))},"
            f" which {snapshots.dtype} cannot hold, so a pass without scaling divides 0 by 0"
        )
    zeros = np.flatnonzero(step.case.values == 0)
    zeros = zeros[broken[zeros]] if broken[zeros].any() else zeros
    hint = f"; {snapshots.name(zeros[0])} was 0, and ln 0 may be the origin" if len(zeros) else ""
    return f"{appears}, for {_owner(step, first)}, though every sentence is possible{hint}"


def _owner(step: TableStep, position: int) -> str:
    b = step.snapshots.event(position)[1]
    if not isinstance(step.case.model, HMM):
        return f"the condition {show(b)}"
    return "the start" if b[0] == BOUNDARY else f"state {show(b[0])}"


def _without_counts(step: TableStep, position: int) -> str:
    model, b = step.case.model, step.snapshots.event(position)[1]
    if isinstance(model, HMM) and (b[0], "E") in model.q.events.rows:
        visited = not np.isnan(step.expected.values[model.q.events.span((b[0], "E"))]).all()
        return f"{_owner(step, position)} is {'never left' if visited else 'never visited'}"
    return f"{_owner(step, position)} has no count"


def _improper(step: TableStep, first: int) -> str:
    row, got = step.snapshots.row_name(first), step.got[step.case.rows == step.case.rows[first]]
    found = "has a negative entry" if got.min() < 0 else f"sums to {got.sum():.10g}"
    return f"{_without_counts(step, first)}, so {row} may be any distribution, but it {found}"


def _unchanged(step: TableStep) -> str | None:
    first, wrong = int(step.wrong[0]), np.isin(step.case.rows, step.case.rows[step.wrong])
    if (step.got == step.case.values)[wrong].all():
        others = len(np.unique(step.case.rows[wrong])) - 1
        more = f" and {others:,} more" if others else ""
        return f"these rows are left unchanged: {step.snapshots.row_name(first)}{more}"
    return None


def _off_one(step: TableStep) -> str | None:
    sums = step.case.totals(step.got)
    at = int(np.argmax(abs(sums - 1)))
    if abs(sums[at] - 1) > 2 * step.trial.verdict.tolerance:
        return f"{step.snapshots.row_name(at)} sums to {sums[at]:.10g}, not 1"
    return None
