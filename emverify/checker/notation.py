"""Write inputs and answers as Python, in small fractions where they are such."""

import itertools
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from emverify.formal import display


def fraction(value: float, ulps: int = 0) -> Fraction | None:
    """The small fraction that `value` is the rounding of, or lies within so many `ulps` of."""
    if not math.isfinite(value):
        return None
    near = Fraction(value).limit_denominator(10_000)
    return near if abs(float(near) - value) <= ulps * math.ulp(value) * bool(near) else None


def number(value: float, ulps: int = 0) -> str:
    near = fraction(value, ulps)
    return repr(float(value)) if near is None or near.denominator == 1 else str(near)


def source(value: object, *, arrays: bool = True) -> str:
    """An expression for an argument. Long runs of one item are written as repetitions."""
    if isinstance(value, np.ndarray):
        return ("np.array({})" if arrays else "{}").format(source(value.tolist()))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {source(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        nested = bool(value) and isinstance(value[0], list | np.ndarray)
        return _listed([source(item, arrays=arrays) for item in value], nested)
    return number(value) if isinstance(value, float) else repr(value)


def _listed(items: list[str], nested: bool) -> str:
    runs = [(item, len(list(run))) for item, run in itertools.groupby(items)]
    repeat = "[{} for _ in range({})]" if nested else "[{}] * {}"
    pieces = []
    for is_long, group in itertools.groupby(runs, key=lambda run: run[1] > 6):
        if is_long:
            pieces += [repeat.format(*run) for run in group]
        else:
            pieces.append("[" + ", ".join(item for item, n in group for _ in range(n)) + "]")
    return " + ".join(pieces) or "[]"


def data(value: object, *, fractions: bool = True) -> Any:
    """An argument or an answer as JSON data. With `fractions`, a float is a string such as 1/3."""
    if isinstance(value, dict):
        return {label(key): data(item, fractions=fractions) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return data(value.tolist(), fractions=fractions)
    if isinstance(value, list | tuple):
        return [data(item, fractions=fractions) for item in value]
    if isinstance(value, float):
        return number(value) if fractions else value
    return value if isinstance(value, int | str | None) else repr(value)


def label(key: object) -> str:
    """A dictionary's key as text. A grammar's rule gets an arrow."""
    match key:
        case (str() as left, tuple() as right):
            return " ".join([left, "->", *map(str, right)])
    return str(key)


def table(rows: Iterable[Sequence[object]]) -> str:
    """Rows in aligned columns."""
    return display.as_text([[str(cell) for cell in row] for row in rows])


def power(logarithm: float) -> str:
    """e^x as a small fraction, or in six digits however far below the smallest float it lies."""
    near = fraction(math.exp(min(logarithm, 700)), ulps=256) if logarithm > -700 else None
    return f"{Decimal(logarithm).exp():.6g}" if near is None else str(near)
