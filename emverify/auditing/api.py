"""`audit`: is each snapshot of a run the EM step from the one before it?"""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from emverify.auditing.floats import declared_type
from emverify.auditing.report import Audit
from emverify.auditing.reported import read_reported
from emverify.auditing.run import RecordedRun, audited
from emverify.auditing.tables.run import TableRun
from emverify.auditing.tables.snapshots import read_snapshots
from emverify.files.trace import PARTS, Trace, parts_among, read_trace
from emverify.formal.models import Corpus, Model


def audit(
    models: Any,
    corpus: Any,
    *,
    model: Model | None = None,
    words: Sequence[Any] | None = None,
    log_likelihoods: ArrayLike | None = None,
    fixed: Iterable[Any] = (),
    prior: Any = None,
    covariance: str | None = None,
    reg_covar: float = 0,
    min_covar: float = 0,
    dtype: DTypeLike | None = None,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Audit:
    """Judge a run's snapshots, given as a list or as the path of an .npz archive.

    A snapshot is a model, its arrays by name such as `{"weights": …, "means": …, "covs": …}`, an
    HMM's `(start, trans, emit[, end])`, or a raw table `{b: {a: probability}}` of a `model`.

    `words` names the columns of `emit`. `log_likelihoods` are the run's own, one for each
    snapshot. `fixed`, `prior`, `reg_covar` and `min_covar` are those of `em_step`. `covariance`
    and `dtype` are what the run computed with, if the snapshots do not show it. `tolerance`
    replaces the relative error that rounding excuses.
    """
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < 1):
        raise ValueError(f"tolerance must lie between 0 and 1, unlike {tolerance!r}")
    trace = _as_trace(models)
    snapshots, words = trace.snapshots, trace.words if words is None else list(words)
    if len(snapshots) < 2:
        raise ValueError(f"an audit needs at least two snapshots, but there are {len(snapshots)}")
    own = trace.log_likelihoods if log_likelihoods is None else log_likelihoods
    scores = None if own is None else read_reported(own, len(snapshots))
    dtype = None if dtype is None else declared_type(dtype)
    run: RecordedRun
    if _has_distributions(snapshots[0], model):
        from emverify.auditing.points.run import PointRun
        from emverify.auditing.points.snapshots import read_parts

        if words is not None:
            raise ValueError("words names the columns of emit, and these snapshots have none")
        declared = {"fixed": fixed, "prior": prior, "reg_covar": reg_covar, "min_covar": min_covar}
        parts = read_parts(snapshots, model, covariance, dtype)
        run = PointRun(parts, corpus, declared, tolerance, n_jobs)
    else:
        if covariance or reg_covar or min_covar:
            raise ValueError("covariance, reg_covar and min_covar are for a model with Gaussians")
        corpus = Corpus.of(corpus)
        tables = read_snapshots(list(map(_in_order, snapshots)), corpus, model, words, dtype)
        run = TableRun(tables, corpus, fixed, prior, tolerance, n_jobs)
    notes = [f"The archive's array {name!r} was not read." for name in trace.ignored[:10]]
    return audited(run, scores, notes, progress=progress)


def _as_trace(given: Any) -> Trace:
    """Arrays by name may also hold all the snapshots, as those of an archive do."""
    if isinstance(given, str | os.PathLike):
        return read_trace(given)
    if isinstance(given, Trace):
        return given
    if _is_named(given):
        return Trace.of({name: np.asarray(array) for name, array in given.items()})
    return Trace([given] if isinstance(given, Model | Mapping) else list(given), None, None, [])


def _is_named(snapshot: object) -> bool:
    """Whether these are arrays by the names of their parts, and not a raw table's rows."""
    if not isinstance(snapshot, Mapping) or PARTS.isdisjoint(snapshot):
        return False
    return not any(isinstance(row, Mapping) for row in snapshot.values())


def _has_distributions(snapshot: Any, model: Model | None) -> bool:
    if _is_named(snapshot):
        return "emit" not in parts_among(list(snapshot), "snapshot 0")
    return bool(getattr(snapshot if isinstance(snapshot, Model) else model, "distributions", None))


def _in_order(snapshot: Any) -> Any:
    """An HMM's arrays by name, as a tuple."""
    if not _is_named(snapshot):
        return snapshot
    return tuple(snapshot[name] for name in parts_among(list(snapshot), "a snapshot"))
