"""Write inputs and answers as Python, in small fractions where they are such."""

import itertools
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np


def fraction(value: float) -> Fraction | None:
    """The small fraction that `value` is the rounding of, if there is one."""
    near = Fraction(value).limit_denominator(10_000) if np.isfinite(value) else None
    return near if near is not None and float(near) == value else None


def number(value: float) -> str:
    near = fraction(value)
    return repr(float(value)) if near is None or near.denominator == 1 else str(near)


def source(value: Any, *, arrays: bool = True) -> str:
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


def data(value: Any) -> Any:
    """An argument as JSON data, with each probability as a string that `Fraction` reads."""
    if isinstance(value, dict):
        return {rule(key) if isinstance(key, tuple) else key: data(v) for key, v in value.items()}
    if isinstance(value, np.ndarray):
        return data(value.tolist())
    if isinstance(value, list):
        return [data(item) for item in value]
    return number(value) if isinstance(value, float) else value


def rule(key: tuple[str, tuple[str, ...]]) -> str:
    return " ".join([key[0], "->", *key[1]])


def table(rows: Iterable[Sequence[Any]]) -> str:
    """Rows in aligned columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def powers(logarithms: Any) -> Any:
    """Each e^x in six digits, however far below the smallest float it lies."""
    return np.frompyfunc(lambda x: f"{Decimal(x).exp():.6g}", 1, 1)(logarithms)
