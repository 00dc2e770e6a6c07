"""ln p of each scored token, in float64 whatever the precision and the batching of the input."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models.values import exact, to_float

Floats = NDArray[np.float64]

PROBABILITY_RULE = "probability must be from 0 to 1"
BLOCK = 2**19  # logits at a time, so that their copy stays in the processor's cache
PARALLEL = 2**21  # logits from which threads pay


def from_values(values: Any, mask: Any, *, are_logs: bool) -> Floats:
    """ln p from probabilities or their logarithms, where `mask` is true."""
    flat = _flat(values) if mask is None else _joined(_masked(values, mask))
    if flat.dtype.kind not in "fiub":
        flat, are_logs = flat.astype(np.float64) if are_logs else _exact_logs(flat), True
    low, high = (-math.inf, 0) if are_logs else (0, 1)
    if flat.size and not low <= flat.min() <= flat.max() <= high:
        rule = "log-probability must be at most 0" if are_logs else PROBABILITY_RULE
        raise ValueError(f"a {rule}, not {flat[~((low <= flat) & (flat <= high))][0]}")
    with np.errstate(divide="ignore"):
        return flat.astype(np.float64, copy=False) if are_logs else np.log(flat, dtype=np.float64)


def from_logits(logits: Any, targets: Any, mask: Any, ignore_index: int | None) -> Floats:
    """ln softmax(logits)[target] over the last axis, for the tokens that count."""
    batches = _batches(targets, logits, mask)
    return _joined(_batch_logs(ids, scores, keep, ignore_index) for ids, scores, keep in batches)


def _array(values: Any) -> NDArray[Any]:
    if hasattr(values, "detach"):  # a torch tensor, perhaps with a gradient or in bfloat16
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
    if np.ma.is_masked(values):
        raise ValueError("a masked array hides its padding: pass a.data, and mask=~a.mask")
    return np.asarray(values)


def _joined(arrays: Iterable[NDArray[Any]]) -> NDArray[Any]:
    arrays = list(arrays) or [np.zeros(0)]
    if len(arrays) == 1:
        return arrays[0].ravel()
    has_text = any(array.dtype.kind == "U" for array in arrays)
    return np.concatenate(arrays, axis=None, dtype=object if has_text else None)


def _is_nested(values: Any) -> bool:
    return isinstance(values, Iterable) and not isinstance(values, str) and _has_axes(values)


def _has_axes(values: Any) -> bool:
    return bool(getattr(values, "ndim", 1))


def _batches(first: Any, *others: Any) -> Iterator[tuple[Any, ...]]:
    """Take lists apart in step, down to where `first` is an array or a list of numbers."""
    if isinstance(first, str | bytes | Mapping):
        raise ValueError(f"expected lists or arrays of numbers, not a {type(first).__name__}")
    is_array = hasattr(first, "__array__") and getattr(first, "dtype", None) != np.dtype(object)
    if is_array or not _is_nested(first) or not any(map(_is_nested, first := list(first))):
        yield _array(first), *(None if other is None else _array(other) for other in others)
        return
    columns = [[None] * len(first) if other is None else list(other) for other in others]
    if sizes := {len(column) for column in columns} - {len(first)}:
        raise ValueError(f"the inputs list {len(first)} and {sizes.pop()} sentences or batches")
    for row in zip(first, *columns, strict=True):
        yield from _batches(*row)


def _flat(values: Any) -> NDArray[Any]:
    """All numbers in one array. Plain lists of sentences take no Python step per sentence."""
    kinds = set(map(type, values)) if isinstance(values, list | tuple) else None
    if kinds == {np.ndarray}:
        with suppress(TypeError):
            return np.concatenate(values, axis=None, dtype=np.float64)
    elif kinds and kinds <= {list, tuple}:
        flat = list(chain.from_iterable(values))
        if set(map(type, flat)) <= {float, int, np.float64}:
            with suppress(OverflowError):
                return np.fromiter(flat, np.float64, len(flat))
    return _joined(batch for (batch,) in _batches(values))


def _masked(values: Any, mask: Any) -> Iterator[NDArray[Any]]:
    return (batch[_kept(keep, batch.shape)] for batch, keep in _batches(values, mask))


def _kept(mask: NDArray[Any] | None, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    if mask is None:
        return np.ones(shape, bool)
    if mask.shape != shape:
        raise ValueError(f"the mask has shape {mask.shape}, but the tokens have shape {shape}")
    if mask.dtype != bool and not ((mask == 0) | (mask == 1)).all():
        raise ValueError("the mask must be 1 or True for a token, and 0 or False for padding")
    return mask.astype(bool)


def _exact_logs(values: NDArray[Any]) -> Floats:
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


def _batch_logs(targets: Any, logits: Any, mask: Any, ignore_index: int | None) -> Floats:
    if targets.size == 0 and logits.size == 0:
        return np.zeros(0)
    if logits.ndim == 0 or logits.shape[:-1] != targets.shape:
        raise ValueError(
            f"logits of shape {logits.shape} do not fit targets of shape {targets.shape}: "
            "they need the same axes and then one for the vocabulary"
        )
    if logits.dtype.kind not in "fiu":
        raise ValueError(f"logits must be real numbers, not {logits.dtype}")
    kept = _kept(mask, targets.shape)
    kept = kept if ignore_index is None else kept & (targets != ignore_index)
    logits, targets, kept = logits[None], targets[None], kept[None]  # a lone token has no axis
    chosen = _checked_targets(targets[kept], logits.shape[-1])
    logs = _log_softmax(logits, kept.nonzero(), chosen)
    if np.isnan(logs).any():
        raise ValueError("the logits of a scored token hold NaN or +∞, or are all −∞")
    return logs


def _checked_targets(targets: NDArray[Any], size: int) -> NDArray[Any]:
    if targets.dtype.kind not in "iu":
        raise ValueError(f"targets must be integers, not {targets.dtype}")
    if len(wrong := targets[(targets < 0) | (targets >= size)]):
        raise ValueError(
            f"the target {wrong[0]} is outside the vocabulary of {size} words; "
            "leave padding out with mask or ignore_index"
        )
    return targets


def _log_softmax(logits: NDArray[Any], tokens: tuple[Any, ...], targets: NDArray[Any]) -> Floats:
    """ln p of these tokens, a block at a time, so that the logits are never copied whole."""
    from emverify.numeric.metrics.softmax import log_softmax_at  # probabilities alone need no numba
    from emverify.numeric.threads import in_order

    dtype = np.float32 if logits.itemsize <= 4 and logits.dtype.kind == "f" else np.float64

    def score(block: slice) -> Any:
        rows = np.ascontiguousarray(logits[tuple(axis[block] for axis in tokens)], dtype)
        return log_softmax_at(rows, targets[block].astype(np.intp))

    step = max(1, BLOCK // max(1, logits.shape[-1]))
    blocks = [slice(i, i + step) for i in range(0, len(targets), step)]
    is_large = len(targets) * logits.shape[-1] >= PARALLEL
    return _joined(in_order(score, blocks) if is_large else map(score, blocks))
