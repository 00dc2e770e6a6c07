"""Which containers can stand for a list. Iterating over the others would misread them."""

import math
from collections.abc import Iterable, Mapping, Set
from typing import Any


def listed(items: object, name: str) -> list[Any]:
    """The items of a list, an array, a tensor, a Series or an iterator, in order."""
    if type(items) is list:
        return items
    check_ordered(items, name)
    if is_frame(items):
        raise ValueError(
            f"{name} must be a list, not a {type(items).__name__}: pass one column, as in"
            " frame['text'], or the rows of several, as in frame[['a', 'b']].to_numpy()"
        )
    items = items.tolist() if hasattr(items, "tolist") else items  # tensors hash by identity
    if isinstance(items, str) or not isinstance(items, Iterable):
        found = f"is missing ({items})" if is_missing(items) else f"is of type {_kind(items)}"
        raise ValueError(f"{name} must be a list, but {found}")
    return list(items)


def check_ordered(items: Any, name: str) -> None:
    """Refuse what has no order, gives its keys or bytes in place of its values, or hides some."""
    if isinstance(items, Mapping):
        raise ValueError(f"{name} must be a list, not a {_kind(items)}: pass its values in order")
    if isinstance(items, Set):
        raise ValueError(f"{name} must be a list, not a {_kind(items)}: it drops order and repeats")
    if isinstance(items, bytes | bytearray):
        raise ValueError(f"{name} must be a list, not {_kind(items)}: decode it first")
    if hasattr(type(items), "compressed") and items.count() < items.size:
        raise ValueError(
            f"{name} is a masked array, which hides its padding: pass a.compressed(), or for"
            " perplexity a.data and mask=~a.mask"
        )


def is_frame(items: object) -> bool:
    """Whether it is a table of pandas, polars or Arrow."""
    return hasattr(type(items), "columns")


def is_tensor(items: object) -> bool:
    """Whether it is a torch tensor."""
    return hasattr(type(items), "detach")


def is_missing(value: object) -> bool:
    """Whether it is what a table holds for an empty cell."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return is_nan or value is None or _kind(value) == "NAType"


def _kind(value: object) -> str:
    return type(value).__name__
