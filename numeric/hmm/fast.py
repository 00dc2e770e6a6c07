"""The fast path: scaled forward-backward, with a bound on what underflow has cost.

    a_t = (a_{t−1} · trans) ∘ emit[x_t] · r_t          r_t rescales
    b_{t−1} = trans · (emit[x_t] ∘ b_t · r_t)          so that a_t · b_t = WHOLE at every t

Nothing is subtracted, so rounding errors stay relative, and only underflow can lose a path. An
operation that underflows loses less than 2^−1022, so one step loses less than slip_t from any
entry of a or b. The backward pass adds slip_t back. Then b is never too small, even for a state
that both passes would have lost. The forward pass is linear, so a loss from a_t[j] takes just
b_t[j] times as much from WHOLE. Together, the lost paths have at most the posterior probability

    doubt = Σ_t slip_t · Σ_j b_t[j] / WHOLE.

What the backward pass adds is smaller still, for Σ_j a_t[j] < Σ_j b_t[j], and so is what the
products in the counts lose. A count is a sum over the positions, so it is within
4 · (length + 1) · doubt of the truth. Overflow makes the doubt infinite or NaN.

A density can be below float64's range, and is then raised to a floor. That leaves b large enough,
and adds less than BLUR to an entry of a. So the same bound holds with BLUR added to slip_t.

`single` runs this on one sentence and `batch` on many. The weights sit high in float64's range,
with Σ a near 2^330, which puts an ordinary sentence's doubt near 2^−1280: far below the smallest
float, however small some parameters are.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.numeric.compiling import inner
from emverify.numeric.em import Floats

Ids = NDArray[np.uint32]  # unsigned, so that indexing need not test the sign
Indices = NDArray[np.intp]

LIFT = 2.0**52  # the parameters are multiplied by this, so that none is subnormal
TOP = 2.0**330
WHOLE_BITS = 690
WHOLE = 2.0**WHOLE_BITS
LOST = TOP * 2.0**-600  # a forward pass whose sum falls to this gives up
LOG_FLOOR = -705.0
BLUR = 2 * TOP * math.exp(LOG_FLOOR)
HARMLESS = WHOLE * 2.0**-60  # an error that does not show in ln p
FAINT = WHOLE * 2.0**-900  # one that is allowed in a large corpus with densities below the floor
INVISIBLE = math.ldexp(WHOLE, -1100)  # one that rounds to 0 in a count
LINE = 8  # floats in a cache line


class FastChain(NamedTuple):
    """An HMM's weights, times LIFT."""

    start: Floats
    trans: Floats  # padded with zeros to a multiple of four states
    back: Floats  # its transpose
    end: Floats
    emit: Floats  # a row for each word or position, and a last row of zeros
    mixing: float  # the least probability of a transition or an end
    blur: float  # BLUR if some emission weight was raised to the floor, or else 0


class Sentences(NamedTuple):
    """Sentence k is `ids[offsets[k] : offsets[k + 1]]`. A sweep sets its log and its error."""

    ids: Ids
    offsets: Indices
    weights: Floats
    logs: Floats
    errors: Floats  # times WHOLE


class Tally(NamedTuple):
    """Where a sweep adds up the weighted counts, times WHOLE. What is not wanted is empty."""

    start: Floats
    trans: Floats  # padded, and without the factor `chain.trans`
    end: Floats
    emit: Floats
    posteriors: Floats  # weighted, for each position, and not times WHOLE
    cut: float  # a posterior up to cut / WHOLE is within the error of 0, and is given as 0


def aligned(*shape: int) -> Floats:
    """An array of zeros. A large one starts on a cache line."""
    size = math.prod(shape)
    if size <= 64 * LINE:
        return np.zeros(shape)
    flat = np.zeros(size + LINE)
    skip = -flat.ctypes.data // flat.itemsize % LINE
    return flat[skip : skip + size].reshape(shape)


@inner
def rescale(weight: float) -> float:
    """r_t, from Σ a_{t−1}."""
    return TOP / LIFT**2 / weight


@inner
def slip(n: int, r: float, blur: float) -> float:
    """More than underflow and the floor can change one entry of a_t or b_{t−1}."""
    return 4 * LIFT * 2.0**-1022 * n * (r if r > 1 else 1.0) + blur


@inner
def posterior(through: float, weight: float, cut: float) -> float:
    """An entry of `Tally.posteriors`, from a_t[j] · b_t[j]."""
    return (through if through > cut else 0.0) * weight / WHOLE


@inner
def mixed_doubt(n: int, length: int, least: float, mixing: float, blur: float) -> float:
    """A bound on doubt · WHOLE with no backward pass, from the least Σ a_t.

    If every transition and end has at least the probability `mixing`, then no b_t[j] is over
    1 / mixing times another, so that b_t[j] ≤ WHOLE / (mixing · Σ a_t).
    """
    return length * slip(n, rescale(least), blur) * n * (WHOLE / (mixing * least))


@inner
def error(doubt: float, length: int) -> float:
    """The most that underflow has changed a count. NaN comes from overflow."""
    return 4 * (length + 1) * doubt if doubt < math.inf else math.inf
