"""Name the cause of a wrong step: a state or sentence for NaN, else a variant that reproduces it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

import numeric
from emverify.auditing.snapshots import is_single
from emverify.auditing.steps import Comparison
from emverify.checker.conventions import PARTS, Conventions
from emverify.checker.hmm.snapshots import diagnose_step
from emverify.checker.step import M_STEPS
from formal.models import BOUNDARY, HMM, Corpus
from formal.models.labels import show
from formal.models.table import Array

MAX_SKIPPED = 10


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
    own = (message for message, values in _variants(seen, corpus) if _gives(seen, values))
    return _by_checker(seen, corpus) or next(own, None) or _of_size(seen)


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
        return (
            f"{appears}: {corpus.name(deepest)} has the probability 1e-{depth / math.log(10):.0f}, which"
            f" {snapshots.dtype} cannot hold, so a pass without scaling divides 0 by 0"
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


def _by_checker(seen: Comparison, corpus: Corpus) -> str | None:
    """The checker knows HMMs on plain sentences, with a prior and `fixed` for whole tables."""
    model, step = seen.snapshots.model, seen.step
    if not isinstance(model, HMM) or len(model.split(step.old)[4]) or set(corpus.weights) != {1}:
        return None
    priors = {part: np.unique(step.prior[step.parts == part]) for part in PARTS}
    fixed = {part: np.unique(step.fixed[step.parts == part]) for part in PARTS}
    if any(len(values) > 1 for values in (*priors.values(), *fixed.values())):
        return None
    conventions = Conventions(
        dtype=seen.snapshots.dtype.name,
        prior={part: float(values[0]) for part, values in priors.items()},
        fixed=[part for part, values in fixed.items() if values[0]],
    )
    before, after = (
        [part for part in model.split(values)[:4] if part is not None]
        for values in (step.old, seen.got)
    )
    sentences = np.split(corpus.numbered(model.word_index), corpus.encoded.offsets[1:-1])
    with suppress(ValueError):  # a variant that does not suit this input must not cost the verdict
        return diagnose_step(before, after, sentences, conventions)
    return None


def _gives(seen: Comparison, values: Array) -> bool:
    """Whether `values` are the run's in every row that is wrong."""
    rows = seen.step.totals(seen.wrong * 1.0) > 0
    return not (seen.differs(values) & rows).any()


def _variants(seen: Comparison, corpus: Corpus) -> Iterator[tuple[str, Array]]:
    """What can go wrong in any kind of model."""
    step = seen.step
    rows = np.unique(step.rows[seen.wrong])
    more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
    yield (
        f"{seen.snapshots.row_name(rows[0])}{more} did not change, though not declared fixed",
        step.old,
    )
    yield from _pseudo_counts(seen)
    yield from ((message, m_step(step)) for message, m_step in M_STEPS.items())
    with suppress(ValueError):
        yield from _later(seen, corpus)


def _pseudo_counts(seen: Comparison) -> Iterator[tuple[str, Array]]:
    """got · (total + size · k) = count + k, solved where k shows most; the roundest k first."""
    step = seen.step
    counts, at = step.counts + step.prior, np.argmin(np.where(seen.wrong, seen.exact, np.inf))
    ones = np.broadcast_to(seen.snapshots.model.pseudo_counts(1), counts.shape).astype(float)
    total, size = step.totals(counts)[at], step.totals(ones)[at]
    k = (seen.got[at] * total - counts[at]) / (ones[at] - size * seen.got[at])
    for count in (float(f"{k:.{digits}e}") for digits in range(12) if k > 0):
        yield f"a pseudo-count of {count:g} is added", step.after(step.counts + count * ones)


def _later(seen: Comparison, corpus: Corpus) -> Iterator[tuple[str, Array]]:
    model, step = seen.snapshots.model.with_values(seen.exact), seen.step
    events: Any = model.q.events
    fixed = [b for b in events.rows if step.fixed[events.span(b)].all()]
    prior = dict(zip(events, step.prior.tolist(), strict=True)) if step.prior.any() else None
    for steps in range(2, MAX_SKIPPED + 1):
        model = numeric.em_step(model, corpus, fixed=fixed, prior=prior)
        yield f"this snapshot is {steps} EM steps after the one before, not one", model.q.floats
