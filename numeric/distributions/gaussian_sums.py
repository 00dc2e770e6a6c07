"""The Gaussians' two sums over the points: squared distances, and scatters.

Both are taken of x − μ, so an offset in the data costs no digits. The compiled loops run along
a block of points. From `WIDE` dimensions on, BLAS is faster for a full covariance.
"""

import numpy as np
from scipy.linalg.blas import dsyrk, dtrmm

from emverify.numeric.compiling import kernel, part, summing
from emverify.numeric.distributions.blocks import in_ranges
from emverify.numeric.em import Floats

WIDE = 24
BLOCK = 2048  # coordinates of a block of the compiled loops
WIDE_BLOCK = 512  # points of a block for BLAS


def log_densities(x: Floats, means: Floats, whiten: Floats, peaks: Floats, out: Floats) -> None:
    """out[k, t] = peaks[k] − |whiten[k] · (x[t] − means[k])|² / 2.

    `whiten[k]` is a lower triangle, or one row that stands for a diagonal.
    """
    (n, d), (k, rows, _) = x.shape, whiten.shape
    if rows < WIDE:
        in_ranges(lambda i, j: _distances(x, means, whiten, peaks, out, i, j), n, k * d * rows + k)
        return
    for first in range(0, n, WIDE_BLOCK):
        block = x[first : first + WIDE_BLOCK]
        for c in range(k):
            z = dtrmm(1.0, whiten[c].T, (block - means[c]).T, trans_a=True, overwrite_b=True).T
            out[c, first : first + WIDE_BLOCK] = peaks[c] - np.vecdot(z, z) / 2
    out[np.isnan(out)] = -np.inf  # a distance beyond float64


def scatters(x: Floats, r: Floats, centres: Floats, full: bool) -> tuple[Floats, Floats]:
    """Σ_t r[k, t] · u and Σ_t r[k, t] · u uᵀ, for u = x[t] − centres[k].

    The latter is a matrix if `full`, and otherwise one row with its diagonal.
    """
    (n, d), k = x.shape, len(r)
    rows = d if full else 1

    def sums(first: int, last: int) -> tuple[Floats, Floats]:
        linear, square = np.zeros((k, d)), np.zeros((k, rows, d))
        (_scatters if rows < WIDE else _wide_scatters)(x, r, centres, linear, square, first, last)
        return linear, square

    parts = in_ranges(sums, n, k * d * rows + k) if rows < WIDE else [sums(0, n)]
    linear, square = (np.sum(terms, axis=0) for terms in zip(*parts, strict=True))
    return linear, square + np.tril(square, -1).swapaxes(1, 2) if full else square


def _wide_scatters(
    x: Floats, r: Floats, centres: Floats, linear: Floats, square: Floats, first: int, last: int
) -> None:
    for c in range(len(r)):
        used = first + np.flatnonzero(r[c, first:last])
        for start in range(0, len(used), WIDE_BLOCK):
            which = used[start : start + WIDE_BLOCK]
            roots = np.sqrt(r[c, which])
            away = _rooted(x, which, centres[c], roots)
            linear[c] += roots @ away
            square[c] += dsyrk(1.0, away.T, lower=True)


@kernel
def _rooted(x: Floats, which: np.ndarray, centre: Floats, roots: Floats) -> Floats:
    away = np.empty((len(which), len(centre)))
    for t in range(len(which)):
        point, root = x[which[t]], roots[t]
        for i in range(len(centre)):
            away[t, i] = (point[i] - centre[i]) * root
    return away


@part
def _block_size(d: int) -> int:
    return min(256, max(32, BLOCK // d // 16 * 16))


@part
def _transpose(x: Floats, first: int, m: int, columns: Floats) -> None:
    for i in range(x.shape[1]):
        for t in range(m):
            columns[i, t] = x[first + t, i]


@kernel
def _distances(
    x: Floats, means: Floats, whiten: Floats, peaks: Floats, out: Floats, first: int, last: int
) -> None:
    d, full = x.shape[1], whiten.shape[1] > 1
    size = _block_size(d)
    columns, away = np.empty((d, size)), np.empty((d, size))
    z, squares = np.empty(size), np.empty(size)
    for start in range(first, last, size):
        m = min(size, last - start)
        _transpose(x, start, m, columns)
        for k in range(len(means)):
            squares[:] = 0.0
            for i in range(d):
                mean, own = means[k, i], whiten[k, i if full else 0, i]
                if not full:
                    for t in range(m):
                        squares[t] += ((columns[i, t] - mean) * own) ** 2
                    continue
                for t in range(m):
                    away[i, t] = columns[i, t] - mean
                    z[t] = away[i, t] * own
                for j in range(i):
                    w = whiten[k, i, j]
                    for t in range(m):
                        z[t] += w * away[j, t]
                for t in range(m):
                    squares[t] += z[t] * z[t]
            peak, logs = peaks[k], out[k, start : start + m]
            for t in range(m):
                logs[t] = peak - squares[t] / 2 if squares[t] < np.inf else -np.inf


@summing
def _dot(a: Floats, i: int, b: Floats, j: int, m: int) -> float:
    total = 0.0
    for t in range(m):
        total += a[i, t] * b[j, t]
    return total


@summing
def _sum(a: Floats, i: int, m: int) -> float:
    total = 0.0
    for t in range(m):
        total += a[i, t]
    return total


@kernel
def _scatters(
    x: Floats, r: Floats, centres: Floats, linear: Floats, square: Floats, first: int, last: int
) -> None:
    d, full = x.shape[1], square.shape[1] > 1
    size = _block_size(d)
    columns, away, weighted = np.empty((d, size)), np.empty((d, size)), np.empty((1, size))
    for start in range(first, last, size):
        m = min(size, last - start)
        _transpose(x, start, m, columns)
        for k in range(len(centres)):
            weights = r[k, start : start + m]
            for i in range(d):
                centre, row = centres[k, i], i if full else 0
                for t in range(m):
                    away[row, t] = columns[i, t] - centre
                    weighted[0, t] = weights[t] * away[row, t]
                linear[k, i] += _sum(weighted, 0, m)
                square[k, row, i] += _dot(weighted, 0, away, row, m)
                for j in range(row):
                    square[k, i, j] += _dot(weighted, 0, away, j, m)
