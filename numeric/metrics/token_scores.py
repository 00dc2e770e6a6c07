"""ln p of each scored token, in float64 whatever the precision and the batching of the input."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.formal.metric_data.containers import is_tensor
from emverify.formal.metric_data.predictions import (
    Array,
    Nested,
    Predictions,
    check_rows,
    predictions,
    target_probabilities,
    token_values,
)
from emverify.formal.models.values import exact, to_float

Floats = NDArray[np.float64]

PROBABILITY_RULE = "probability must be from 0 to 1"
BLOCK = 2**16  # logits at a time, so that their exponentials stay in the processor's cache
SHARD = 2**20  # logits that are worth a thread
SMALLEST = 1e-290  # an exponential from which no digit is lost


class Exp(NamedTuple):
    """A library's exponential in float64, and whether it shares its work among threads itself."""

    of: Callable[[Array], Floats]
    has_threads: bool


def from_values(values: Nested, mask: "Nested | None", name: str) -> Floats:
    """ln p from each token's own number, where `mask` is true. `name` says which kind they are."""
    flat = _plain_sentences(values) if mask is None else None
    if flat is None:
        flat = _joined(token_values(values, mask, name))
    return _logs(flat, are_logs=name == "log_probs")


def from_rows(
    rows: Nested, targets: Nested, mask: "Nested | None", ignore_index: int | None, name: str
) -> Floats:
    """ln p of each token's target, from rows of "probs", "log_probs" or "logits"."""
    batches = predictions(rows, targets, mask, ignore_index, name)
    if name == "probs":
        return _joined(_logs(target_probabilities(batch), are_logs=False) for batch in batches)
    read, exp = _from_logits if name == "logits" else _from_log_probs, _exp_for(rows)
    return _joined(read(batch, exp) for batch in batches)


def _exp_for(rows: Nested) -> Exp:
    """Nearly all the time goes to exp. torch's is vectorised, and NumPy's only with AVX-512."""
    if not is_tensor(rows[0] if isinstance(rows, list | tuple) and rows else rows):
        return Exp(partial(np.exp, dtype=np.float64), has_threads=False)
    import torch

    def exp(x: Array) -> Floats:
        floats = x.astype(np.float64)
        torch.from_numpy(floats).exp_()
        return floats

    return Exp(exp, has_threads=torch.get_num_threads() > 1)


def _from_log_probs(batch: Predictions, exp: Exp) -> Floats:
    check_rows(_sums_of_exponentials(batch, exp))
    return _logs(batch.chosen(), are_logs=True)


@np.errstate(all="ignore")
def _from_logits(batch: Predictions, exp: Exp) -> Floats:
    """ln softmax(x)[target] = ln (exp x[target] / Σ exp x)."""
    sums, own = _sums_of_exponentials(batch, exp), exp.of(batch.chosen())
    logs: Floats = np.minimum(np.log(own / sums), 0)
    for k in np.flatnonzero(~((own > SMALLEST) & (own / sums > SMALLEST))):  # out of range
        row = batch.rows[tuple(axis[k] for axis in batch.tokens)].astype(np.float64)
        row -= row.max()
        logs[k] = row[batch.targets[k]] - np.log(exp.of(row).sum())
    if np.isnan(logs).any():
        raise ValueError("the logits of a scored token hold NaN or +∞, or are all −∞")
    return logs


def _sums_of_exponentials(batch: Predictions, exp: Exp) -> Floats:
    """Σ exp x over each token's row, a block at a time, so that the rows are never copied whole."""
    rows, tokens, targets = batch
    if rows.dtype.kind not in "fiu":
        raise ValueError(f"logits and log_probs must be real numbers, not {rows.dtype}")
    width = max(1, rows.shape[-1])

    @np.errstate(all="ignore")
    def sums(shard: range) -> Floats:
        found = []
        for block in _runs(shard, BLOCK // width):
            x = rows[tuple(axis[block.start : block.stop] for axis in tokens)]
            found.append(exp.of(x).sum(axis=1))
        return _joined(found)

    shards = _runs(range(len(targets)), SHARD // width)
    if len(shards) < 2 or exp.has_threads:
        return _joined(map(sums, shards))
    from emverify.numeric.threads import in_order  # it loads numba, which a small job need not

    return _joined(in_order(sums, shards))


def _runs(numbers: range, size: int) -> list[range]:
    size = max(1, size)
    return [numbers[i : i + size] for i in range(0, len(numbers), size)]


def _logs(flat: Array, *, are_logs: bool) -> Floats:
    if flat.dtype.kind not in "fiub":
        flat, are_logs = flat.astype(np.float64) if are_logs else _exact_logs(flat), True
    low, high = (-math.inf, 0) if are_logs else (0, 1)
    if flat.size and not low <= flat.min() <= flat.max() <= high:
        rule = "log-probability must be at most 0" if are_logs else PROBABILITY_RULE
        raise ValueError(f"a {rule}, not {flat[~((low <= flat) & (flat <= high))][0]}")
    with np.errstate(divide="ignore"):
        return flat.astype(np.float64, copy=False) if are_logs else np.log(flat, dtype=np.float64)


def _exact_logs(values: Array) -> Floats:
    """Logarithms of fractions and strings, which may be too small for a float."""
    logs = []
    for p in map(exact, values.tolist()):
        if not hasattr(p, "denominator"):
            p = exact(to_float(p))
        if p > 1:
            raise ValueError(f"a {PROBABILITY_RULE}, not {p}")
        shift = max(0, p.denominator.bit_length() - p.numerator.bit_length() - 1000)
        logs.append(math.log(p * 2**shift) - shift * math.log(2) if p else -math.inf)
    return np.array(logs)


def _joined(arrays: Iterable[Array]) -> Array:
    arrays = list(arrays) or [np.zeros(0)]
    if len(arrays) == 1:
        return arrays[0]
    has_text = any(array.dtype.kind == "U" for array in arrays)
    return np.concatenate(arrays, dtype=object if has_text else None)


def _plain_sentences(values: Nested) -> Floats | None:
    """A list of lists or arrays of floats as one array, with no Python step for each sentence."""
    if not isinstance(values, list | tuple):
        return None
    kinds = set(map(type, values))
    if kinds == {np.ndarray}:
        with suppress(TypeError):
            return np.concatenate(values, axis=None, dtype=np.float64)
    elif kinds <= {list, tuple}:
        flat = list(chain.from_iterable(values))
        if set(map(type, flat)) <= {float, int, np.float64}:
            with suppress(OverflowError):
                return np.fromiter(flat, np.float64, len(flat))
    return None
