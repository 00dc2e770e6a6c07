"""The Gaussians' two sums over the points: squared distances, and scatters.

Both are taken of x − μ, so an offset in the data costs no digits. A matrix of one row stands for
a diagonal one. Each sum has three ways, because the fast loop is the long one: along a block of
points in few dimensions, along the coordinates for a diagonal, and BLAS for a wide matrix.
"""

import numpy as np

from emverify.numeric.compiling import kernel, part, summing
from emverify.numeric.components import Ints
from emverify.numeric.distributions.blocks import in_ranges
from emverify.numeric.em import Floats
from emverify.numeric.threads import in_order

NARROW = 4  # up to this dimension, a diagonal matrix is treated as a full one
WIDE = 44
BLOCK = 256  # points
PANEL = 32  # rows of a wide triangle
FAINT = 1e-250  # such a weight adds nothing, and its subnormal products would slow BLAS down


def log_densities(x: Floats, means: Floats, whiten: Floats, peaks: Floats, out: Floats) -> None:
    """out[k, t] = peaks[k] − |whiten[k] · (x[t] − means[k])|² / 2, for lower triangles `whiten`."""
    n, d = x.shape
    if whiten.shape[1] < d <= NARROW:
        whiten = whiten * np.eye(d)
    k, rows, _ = whiten.shape
    dense = _wide_distances if d >= WIDE else _narrow_distances
    distances = dense if rows == d else _diagonal_distances
    in_ranges(lambda i, j: distances(x, means, whiten, peaks, out, i, j), n, k * d * rows + k)


def scatters(x: Floats, r: Floats, centres: Floats, full: bool) -> tuple[Floats, Floats]:
    """Σ_t r[k, t] · u and Σ_t r[k, t] · u uᵀ for u = x[t] − centres[k], or its diagonal."""
    (n, d), k = x.shape, len(r)
    rows = d if full or d <= NARROW else 1

    def sums(first: int, last: int) -> tuple[Floats, Floats]:
        linear, square = np.zeros((k, d)), np.zeros((k, rows, d))
        add = _narrow_scatters if rows == d else _diagonal_scatters
        add(x, r, centres, linear, square, first, last)
        return linear, square

    if rows >= WIDE:
        each = in_order(lambda c: _wide_scatters(x, r[c], centres[c]), range(k))
        linear, square = map(np.array, zip(*each, strict=True))
        return linear, square
    parts = in_ranges(sums, n, k * d * rows + k)
    linear, square = (np.sum(terms, axis=0) for terms in zip(*parts, strict=True))
    if full:
        return linear, np.where(np.tri(d, dtype=bool), square, square.swapaxes(1, 2))
    return linear, square.diagonal(0, 1, 2)[:, None] if rows > 1 else square


@part
def _log(peak: float, squares: float) -> float:
    """A distance beyond float64 may have become NaN."""
    return peak - squares / 2 if squares < np.inf else -np.inf


@summing
def _dot(a: Floats, i: int, b: Floats, j: int, m: int) -> float:
    total = 0.0
    for t in range(m):
        total += a[i, t] * b[j, t]
    return total


# Few dimensions.


@part
def _transpose(x: Floats, first: int, m: int, columns: Floats) -> None:
    block = x[first : first + m]
    for i in range(x.shape[1]):
        for t in range(m):
            columns[i, t] = block[t, i]


@kernel
def _narrow_distances(
    x: Floats, means: Floats, whiten: Floats, peaks: Floats, out: Floats, first: int, last: int
) -> None:
    d = x.shape[1]
    columns, away = np.empty((d, BLOCK)), np.empty((d, BLOCK))
    z, squares = np.empty(BLOCK), np.empty(BLOCK)
    for start in range(first, last, BLOCK):
        m = min(BLOCK, last - start)
        _transpose(x, start, m, columns)
        for k in range(len(means)):
            squares[:] = 0.0
            for i in range(d):
                mean, w = means[k, i], whiten[k, i, i]
                for t in range(m):
                    away[i, t] = u = columns[i, t] - mean
                    z[t] = w * u
                for j in range(i):
                    w = whiten[k, i, j]
                    for t in range(m):
                        z[t] += w * away[j, t]
                for t in range(m):
                    squares[t] += z[t] * z[t]
            peak, logs = peaks[k], out[k, start : start + m]
            for t in range(m):
                logs[t] = _log(peak, squares[t])


@kernel
def _narrow_scatters(
    x: Floats, r: Floats, centres: Floats, linear: Floats, square: Floats, first: int, last: int
) -> None:
    d = x.shape[1]
    columns, away = np.empty((d, BLOCK)), np.ones((d + 1, BLOCK))  # the last row stays
    weighted = np.empty((1, BLOCK))
    for start in range(first, last, BLOCK):
        m = min(BLOCK, last - start)
        _transpose(x, start, m, columns)
        for k in range(len(centres)):
            weights = r[k, start : start + m]
            for i in range(d):
                centre = centres[k, i]
                for t in range(m):
                    away[i, t] = u = columns[i, t] - centre
                    weighted[0, t] = weights[t] * u
                linear[k, i] += _dot(weighted, 0, away, d, m)
                for j in range(i + 1):
                    square[k, i, j] += _dot(weighted, 0, away, j, m)


# Diagonal matrices.


@summing
def _squares(x: Floats, t: int, means: Floats, whiten: Floats, k: int) -> float:
    total = 0.0
    for i in range(x.shape[1]):
        z = _whitened(x[t, i], means[k, i], whiten[k, 0, i])
        total += z * z
    return total


@part
def _whitened(x: float, mean: float, w: float) -> float:
    """Outside `summing`, which would be free to multiply the bracket out."""
    return (x - mean) * w


@kernel
def _diagonal_distances(
    x: Floats, means: Floats, whiten: Floats, peaks: Floats, out: Floats, first: int, last: int
) -> None:
    points = x[first:last]
    for t in range(len(points)):
        for k in range(len(means)):
            out[k, first + t] = _log(peaks[k], _squares(points, t, means, whiten, k))


@kernel
def _diagonal_scatters(
    x: Floats, r: Floats, centres: Floats, linear: Floats, square: Floats, first: int, last: int
) -> None:
    points = x[first:last]
    for t in range(len(points)):
        for k in range(len(centres)):
            weight = r[k, first + t]
            if weight > 0:
                for i in range(x.shape[1]):
                    u = points[t, i] - centres[k, i]
                    linear[k, i] += weight * u
                    square[k, 0, i] += weight * u * u


# Wide matrices. The callers keep BLAS to one thread, and NumPy lets ours run meanwhile.


def _wide_distances(
    x: Floats, means: Floats, whiten: Floats, peaks: Floats, out: Floats, first: int, last: int
) -> None:
    """A panel of a triangle's rows needs only the coordinates up to its last."""
    d = x.shape[1]
    buffers = np.empty((2, BLOCK, d))
    for start in range(first, last, BLOCK):
        block = x[start : min(start + BLOCK, last)]
        away, z = buffers[:, : len(block)]
        for k in range(len(means)):
            _centre(block, means[k], away)
            for i in range(0, d, PANEL):
                end = i + PANEL
                np.matmul(away[:, :end], whiten[k, i:end, :end].T, out=z[:, i:end])
            _logs(z, peaks[k], out[k, start : start + len(block)])


@kernel
def _centre(block: Floats, mean: Floats, away: Floats) -> None:
    for t in range(len(block)):
        for i in range(len(mean)):
            away[t, i] = block[t, i] - mean[i]


@kernel
def _logs(z: Floats, peak: float, out: Floats) -> None:
    for t in range(len(z)):
        out[t] = _log(peak, _dot(z, t, z, t, z.shape[1]))


def _wide_scatters(x: Floats, r: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """For one Gaussian. NumPy sees that uᵀ u is symmetric, and computes half of it."""
    d, used = len(centre), np.flatnonzero(r > FAINT)
    size = max(2 * BLOCK, 4 * d)
    linear, square, buffer = np.zeros(d), np.zeros((d, d)), np.empty((min(size, len(used)), d))
    for first in range(0, len(used), size):
        which = used[first : first + size]
        away = buffer[: len(which)]
        _centre_and_weigh(x, r, which, centre, away, linear)
        square += away.T @ away
    return linear, square


@kernel
def _centre_and_weigh(
    x: Floats, r: Floats, which: Ints, centre: Floats, away: Floats, linear: Floats
) -> None:
    """away = √r · (x − centre), and linear += r · (x − centre), for the points `which`."""
    for t in range(len(which)):
        point, root = x[which[t]], np.sqrt(r[which[t]])
        for i in range(len(centre)):
            away[t, i] = u = (point[i] - centre[i]) * root
            linear[i] += u * root
