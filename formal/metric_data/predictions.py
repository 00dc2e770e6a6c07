"""The input of perplexity: numbers for each token, in arrays or in lists of batches."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emverify.formal.metric_data.containers import check_ordered, is_frame, is_tensor, listed
from emverify.formal.models.arguments import Value
from emverify.formal.models.values import exact

Array = NDArray[Any]
Nested: TypeAlias = "ArrayLike | Value | Iterable[Nested]"

ROW_SLACK = 0.02  # how far from 1 a row may sum: bfloat16 and printed decimals stay within this


class Predictions(NamedTuple):
    """A batch. `rows[tokens]` has a row for each token that counts, and `targets` its word."""

    rows: Array
    tokens: tuple[NDArray[np.intp], ...]
    targets: NDArray[np.intp]

    def chosen(self) -> Array:
        """Each token's number for its target."""
        return np.asarray(self.rows[(*self.tokens, self.targets)])


def token_values(values: Nested, mask: "Nested | None", name: str) -> Iterator[Array]:
    """For each batch, the numbers of the tokens that count."""
    for batch, keep in _batches({name: values, "mask": mask}):
        yield batch.ravel() if keep is None else batch[_kept(keep, batch.shape)]


def predictions(
    rows: Nested, targets: Nested, mask: "Nested | None", ignore_index: int | None, name: str
) -> Iterator[Predictions]:
    """The batches of `rows`, whose last axis is the vocabulary, that have any tokens."""
    for words, scores, keep in _batches({"targets": targets, name: rows, "mask": mask}):
        if words.size == 0 and scores.size == 0:
            continue
        shape = scores.shape[:-1]
        if scores.ndim == 0 or words.shape not in (shape, (*shape, 1), scores.shape):
            raise ValueError(
                f"{name} of shape {scores.shape} do not fit targets of shape {words.shape}: "
                "they need the same axes and then one for the vocabulary"
            )
        kept = np.ones(shape, bool) if keep is None else _kept(keep, shape)
        tokens = kept[None].nonzero()  # a lone token has no axis
        found = _word_numbers(words[None][tokens], name)
        if ignore_index is not None:
            counts = found != ignore_index
            tokens, found = tuple(axis[counts] for axis in tokens), found[counts]
        yield Predictions(scores[None], tokens, _in_vocabulary(found, scores.shape[-1]))


def target_probabilities(batch: Predictions) -> Array:
    """Each token's probability of its target. Its row must be a distribution."""
    if batch.rows.dtype.kind in "fiub":
        with np.errstate(all="ignore"):  # padding may hold anything
            sums, least = batch.rows.sum(axis=-1, dtype=np.float64), batch.rows.min(axis=-1)
        check_rows(sums[batch.tokens], least[batch.tokens])
    else:
        totals = [sum(map(exact, row)) for row in batch.rows[batch.tokens].tolist()]
        check_rows(np.array([float(t) for t in totals if not getattr(t, "free_symbols", None)]))
    return batch.chosen()


def check_rows(sums: Array, least: Array | None = None) -> None:
    """Refuse rows of probabilities with these sums and least entries, unless distributions."""
    advice = "Scores from before the softmax go to `numeric` as logits=…"
    if least is not None and (least < 0).any():
        raise ValueError(f"a row of probabilities holds {least.min():.6g}. {advice}")
    if len(wrong := sums[~(abs(sums - 1) <= ROW_SLACK)]):
        raise ValueError(f"a row of probabilities sums to {wrong[0]:.6g}, not 1. {advice}")


def check_targets_given(targets: object, ignore_index: int | None) -> None:
    """`ignore_index` alone would leave the padding in."""
    if targets is None and ignore_index is not None:
        raise ValueError("ignore_index needs targets; without them, mark the padding with mask")


def _batches(inputs: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """Take lists apart in step, down to where the first is an array or a list of numbers."""
    inputs = {name: _unwrapped(values, name) for name, values in inputs.items()}
    first = next(iter(inputs.values()))
    if first is None:
        raise ValueError(f"{next(iter(inputs))} must hold numbers, not None")
    if not isinstance(first, list) or not any(map(_is_nested, first)):
        yield tuple(None if values is None else _array(values) for values in inputs.values())
        return
    columns = [[None] * len(first) if v is None else _parts(v, name) for name, v in inputs.items()]
    if sizes := {len(column) for column in columns} - {len(first)}:
        raise ValueError(f"the inputs list {len(first)} and {sizes.pop()} sentences or batches")
    for row in zip(*columns, strict=True):
        yield from _batches(dict(zip(inputs, row, strict=True)))


def _unwrapped(values: Any, name: str) -> Any:
    """An array of numbers, a list, or one number."""
    if values is None or type(values) is list:
        return values
    check_ordered(values, name)
    if isinstance(values, str):
        raise ValueError(f"{name} must be lists or arrays of numbers, not a string")
    if is_tensor(values):  # perhaps with a gradient or in bfloat16
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
    if hasattr(values, "__array__") or is_frame(values):
        has_columns, values = is_frame(values), np.asarray(values)
        if has_columns and values.dtype == object and str in set(map(type, values.flat)):
            raise ValueError(f"{name} is a DataFrame with text in it: pass the numbers' columns")
        return list(values) if values.dtype == object and values.ndim else values
    return list(values) if isinstance(values, Iterable) else values


def _parts(values: Any, name: str) -> list[Any]:
    return list(values) if getattr(values, "ndim", 0) else listed(values, name)


def _array(values: Any) -> Array:
    try:
        return np.asarray(values)
    except ValueError:
        raise ValueError("the rows of one batch must be equally long") from None


def _is_nested(values: object) -> bool:
    has_axes = bool(getattr(values, "ndim", 1))
    return isinstance(values, Iterable) and not isinstance(values, str) and has_axes


def _kept(mask: Array, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    if mask.shape != shape:
        raise ValueError(f"the mask has shape {mask.shape}, but the tokens have shape {shape}")
    if mask.dtype != bool and not ((mask == 0) | (mask == 1)).all():
        raise ValueError("the mask must be 1 or True for a token, and 0 or False for padding")
    return mask.astype(bool)


def _word_numbers(targets: Array, name: str) -> Array:
    """One number for each token, from that, from a column of them or from one-hot rows."""
    if targets.ndim == 1 or targets.shape[1] == 1:
        return targets.ravel()
    if not ((np.count_nonzero(targets, axis=1) == 1) & (targets == 1).any(axis=1)).all():
        raise ValueError(
            f"targets of the same shape as {name} must be one-hot rows; leave padding out with mask"
        )
    return np.asarray(targets.argmax(axis=1))


def _in_vocabulary(targets: Array, size: int) -> NDArray[np.intp]:
    is_whole = targets.dtype.kind == "f" and (targets == np.floor(targets)).all()
    if not (is_whole or targets.dtype.kind in "iu"):
        raise ValueError(f"targets must be integers, not {targets.dtype}")
    if len(wrong := targets[(targets < 0) | (targets >= size)]):
        raise ValueError(
            f"the target {wrong[0]} is outside the vocabulary of {size} words; "
            "leave padding out with mask or ignore_index"
        )
    return targets.astype(np.intp)
