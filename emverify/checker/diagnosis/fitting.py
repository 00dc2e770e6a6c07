"""Find the constant of a variant, such as a pseudo-count or a floor, from a wrong answer."""

from collections.abc import Callable, Iterator

import numpy as np

from emverify.checker.precision import Floats

LEAST, MOST = -320.0, 4.0  # powers of 10
COARSE, FINE = 16, 32  # halvings
USUAL = [
    float(factor * value)
    for info in (np.finfo(float), np.finfo(np.float32))
    for factor, value in ((1, info.eps), (10, info.eps), (1, info.tiny))
]


def constants(predict: Callable[[float], Floats | None], got: Floats, at: int) -> Iterator[float]:
    """Constants for which `predict` may give `got`, the roundest first. Entry `at` is wrong."""

    def answer(power: float) -> Floats:
        found = predict(10.0**power)
        return np.full(len(got), np.nan) if found is None else found

    def narrowed(low: float, high: float, halvings: int) -> tuple[float, float]:
        for _ in range(halvings):
            middle = (low + high) / 2
            low, high = (middle, high) if (answer(middle)[at] > got[at]) == above else (low, middle)
        return low, high

    without = answer(LEAST)
    above = without[at] > got[at]
    if not np.isfinite(got[at]) or np.isnan(without[at]) or (answer(MOST)[at] > got[at]) == above:
        return
    low, high = narrowed(LEAST, MOST, COARSE)
    remaining, whole = (np.nanmax(abs(x - got)) for x in (answer(high), without))
    if len(got) > 1 and remaining > whole / 10:
        return
    near = 10.0 ** narrowed(low, high, FINE)[1]
    yield float(f"{near:.0e}")
    yield from (value for value in USUAL if abs(value / near - 1) < 0.1)
    yield from (float(f"{near:.{digits}e}") for digits in (1, 2, 3, 5, 8, 11))
