"""Poisson and Bernoulli distributions, side by side."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from emverify.formal.models import Bernoulli, Poisson
from emverify.formal.models.distributions.base import Options
from emverify.numeric.compiling import kernel, part
from emverify.numeric.distributions.blocks import in_ranges
from emverify.numeric.distributions.weights import PointWeights
from emverify.numeric.em import Floats

LARGE = 100  # from this count on, the terms of x ln λ − λ − ln x! cancel too much
_LOG_FACTORIALS = gammaln(np.arange(1, LARGE + 1))
_NEVER = -1e200  # stands for ln 0 in a product with zeros and ones
BLOCK = 2**16  # coordinates


def poisson_logs(rows: Sequence[Poisson], x: Floats, out: Floats) -> None:
    """ln f(x) = x ln λ − λ − ln x!, summed over the coordinates."""
    rates = np.array([np.ravel(row.rate) for row in rows]).T.copy()
    with np.errstate(divide="ignore"):
        logs = np.log(rates)
    in_ranges(
        lambda i, j: _poisson(x, rates, logs, _LOG_FACTORIALS, out, i, j), len(x), 4 * rates.size
    )


@kernel
def _poisson(
    x: Floats,
    rates: Floats,
    logs: Floats,
    log_factorials: Floats,
    out: Floats,
    first: int,
    last: int,
) -> None:
    sums = np.empty(len(out))
    for t in range(first, last):
        sums[:], shared = 0.0, 0.0
        for i in range(len(rates)):
            count = x[t, i]
            if count >= LARGE:
                shared += _stirling(count)
                for k in range(len(sums)):
                    sums[k] -= _deviance(count, rates[i, k], logs[i, k])
                continue
            shared += log_factorials[int(count)]
            for k in range(len(sums)):
                sums[k] += (count * logs[i, k] if count > 0 else 0.0) - rates[i, k]
        for k in range(len(sums)):
            out[k, t] = sums[k] - shared


@part
def _stirling(x: float) -> float:
    """ln x! − (x ln x − x), for a large x."""
    series = (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x
    return (math.log(2 * math.pi) + math.log(x)) / 2 + series


@part
def _deviance(x: float, rate: float, log_rate: float) -> float:
    """x ln (x / λ) + λ − x. Near λ it is a series in v = (x − λ) / (x + λ), as Loader gives it."""
    v = (x - rate) / (x + rate)
    if abs(v) >= 0.1:
        return x * (math.log(x / rate) if rate > 1 else math.log(x) - log_rate) + rate - x
    series = 0.0
    for j in range(17, 1, -2):
        series = (series + 1 / j) * v * v
    return v * (x - rate + 2 * x * series)


def poissons(
    rows: Sequence[Poisson], weights: PointWeights, options: Sequence[Options]
) -> list[Poisson]:
    """λ' = Σ r x / Σ r."""
    rates = weights.r @ weights.x / weights.divisors
    return [
        row.updated({"rate": rate}, own) if fed else row
        for row, rate, own, fed in zip(rows, rates, options, weights.fed, strict=True)
    ]


def bernoulli_logs(rows: Sequence[Bernoulli], x: Floats, out: Floats) -> None:
    """ln f(x) = x ln p + (1 − x) ln (1 − p), summed over the coordinates."""
    p = np.array([np.ravel(row.p) for row in rows])
    with np.errstate(divide="ignore"):
        one, zero = np.maximum(np.log(p), _NEVER), np.maximum(np.log1p(-p), _NEVER)
    for block in _blocks(x):
        out[:, block] = one @ x[block].T + zero @ (1 - x[block]).T
    out[out <= _NEVER] = -np.inf


def bernoullis(
    rows: Sequence[Bernoulli], weights: PointWeights, options: Sequence[Options]
) -> list[Bernoulli]:
    """p' = ones / (ones + zeros), which is exactly 0 or 1 where the points agree."""
    x, r = weights.x, weights.r
    ones, zeros = r @ x, np.zeros((len(r), x.shape[1]))
    for block in _blocks(x):
        zeros += r[:, block] @ (1 - x[block])
    new = list(rows)
    for k, (row, own) in enumerate(zip(rows, options, strict=True)):
        extra = own.prior.get("probs", 0)
        if extra or weights.fed[k]:
            scale = np.exp(weights.log_scales[k]) if extra else 1
            yes, no = scale * ones[k] + extra, scale * zeros[k] + extra
            new[k] = row.updated({"p": yes / (yes + no)}, own)
    return new


def _blocks(x: Floats) -> list[slice]:
    size = max(64, BLOCK // x.shape[1])
    return [slice(first, first + size) for first in range(0, len(x), size)]
