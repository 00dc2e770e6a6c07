"""The run's own log-likelihoods beside the certified ones."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from emverify.auditing.report import Reported
from emverify.auditing.steps import CAP
from emverify.checker.precision import PRECISIONS


class Scores(NamedTuple):
    """A run's own log-likelihoods, and their type."""

    values: list[float]
    dtype: str


class Truth(NamedTuple):
    """A snapshot's ln p(c), what rounding may add to it, and its values with the prior's term."""

    value: float
    tolerance: float
    penalised: tuple[float, ...] = ()

    def distance(self, value: float) -> float:
        """From the nearest form that a run may report, in tolerances."""
        return min(_apart(value, form) for form in (self.value, *self.penalised)) / self.tolerance


def _apart(x: float, y: float) -> float:
    return 0 if x == y else math.inf if math.isnan(x - y) else abs(x - y)


def rounding_of(
    forms: Iterable[float], terms: int, events: float, types: Iterable[str], declared: float | None
) -> float:
    """What a sum of so many logarithms may be off by, in the coarsest of these types.

    `events` rounded parameters go into it. A `declared` tolerance replaces that of the sum.
    """
    precision = max((PRECISIONS[name] for name in types), key=lambda one: one.epsilon)
    size = max((abs(value) for value in forms if math.isfinite(value)), default=0)
    summing = min(float(precision.summing(size, terms)), CAP * max(size, 1))
    return (summing if declared is None else declared * size) + 2 * events * precision.epsilon


def read_reported(values: Any, count: int) -> Scores:
    """One value for each of `count` snapshots."""
    array = np.asarray(values if isinstance(values, np.ndarray) else list(values))
    if array.shape != (count,):
        raise ValueError(
            f"there are {count} snapshots, but the log-likelihoods have the shape {array.shape};"
            " give NaN for a first or last snapshot that was not scored"
        )
    is_single = array.dtype.kind == "f" and array.dtype.itemsize < 8
    return Scores(array.astype(float).tolist(), "float32" if is_single else "float64")


def judge_reported(
    values: Sequence[float], truths: Sequence[Truth | None], sizes: Mapping[str, float]
) -> tuple[Reported, ...]:
    """A value is right, belongs to the snapshot before, or is wrong."""

    def distance(k: int, snapshot: int) -> float:
        truth = truths[snapshot] if 0 <= snapshot < len(truths) else None
        return math.inf if truth is None else truth.distance(values[k])

    # Near convergence a value fits both snapshots, and then the run's habit decides.
    distances = np.array([(distance(k, k), distance(k, k - 1)) for k in range(1, len(values))])
    fits, misses = (distances <= 1).sum(0), distances.clip(max=1).sum(0)
    lags = fits[1] > fits[0] or (fits[1] == fits[0] and 10 * misses[1] < misses[0])

    def judge(k: int, value: float) -> Reported:
        own, before = distance(k, k) <= 1, distance(k, k - 1) <= 1
        if own or before:
            return Reported(value, "previous" if before and (lags or not own) else "right")
        if (k == 0 and lags) or (math.isnan(value) and k in (0, len(values) - 1)):
            return Reported(value, "missing")
        if (truth := truths[k]) is None:
            return Reported(value, "unchecked")
        early = "it belongs to the next snapshot" if distance(k, k + 1) <= 1 else None
        return Reported(value, "wrong", early or _cause(value, truth, sizes))

    return tuple(map(judge, range(len(values)), values))


def _cause(value: float, truth: Truth, sizes: Mapping[str, float]) -> str | None:
    scales = {
        "": 1,
        "a logarithm to base 2": math.log(2),
        "a logarithm to base 10": math.log(10),
        **{f"the mean over the {name}": size for name, size in sizes.items()},
    }
    for name, scale in scales.items():
        for sign, prefix in ((1, ""), (-1, "the negative")):
            if truth.distance(sign * value * float(scale)) <= 1:
                return "it is " + " of ".join(filter(None, (prefix, name)))
    return "the data is impossible, so it must be −inf" if truth.value == -math.inf else None
