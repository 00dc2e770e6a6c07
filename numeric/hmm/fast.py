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

`single` runs this on one sentence and `batch` on many. The weights sit high in float64's range,
with Σ a near 2^330, which puts an ordinary sentence's doubt near 2^−1280: far below the smallest
float, however small some parameters are.
"""

import math

from emverify.numeric.compiling import inner
from emverify.numeric.hmm.layout import LIFT

TOP = 2.0**330
WHOLE_BITS = 690
WHOLE = 2.0**WHOLE_BITS
LOST = TOP * 2.0**-600  # a forward pass whose sum falls to this gives up
HARMLESS = WHOLE * 2.0**-60  # an error that does not show in ln p
INVISIBLE = math.ldexp(WHOLE, -1100)  # one that rounds to 0 in a count
SCORES, COUNTS, POSTERIORS = range(3)  # what a sweep is for


@inner
def rescale(weight: float) -> float:
    """r_t, from Σ a_{t−1}."""
    return TOP / LIFT**2 / weight


@inner
def slip(n: int, r: float) -> float:
    """More than underflow can take from one entry of a_t or b_{t−1}."""
    return 4 * LIFT * 2.0**-1022 * n * (r if r > 1 else 1.0)


@inner
def mixed_doubt(n: int, length: int, least: float, mixing: float) -> float:
    """A bound on doubt · WHOLE with no backward pass, from the least Σ a_t.

    If every transition and end has at least the probability `mixing`, then no b_t[j] is over
    1 / mixing times another, so that b_t[j] ≤ WHOLE / (mixing · Σ a_t).
    """
    return length * slip(n, rescale(least)) * n * (WHOLE / (mixing * least))


@inner
def error(doubt: float, length: int) -> float:
    """The most that underflow has changed a count. NaN comes from overflow."""
    return 4 * (length + 1) * doubt if doubt < math.inf else math.inf
