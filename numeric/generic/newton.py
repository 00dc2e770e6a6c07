"""Newton's method for the least solution of a cycle, y_s = Σ c · Π y_u."""

import numpy as np
from scipy.sparse import coo_array, eye_array
from scipy.sparse.linalg import splu

from emverify.numeric.components import Ints
from emverify.numeric.em import Floats

EPSILON = float(np.finfo(float).eps)
MAX_ERROR = 1e-6
MAX_STEPS = 200  # each step gains at least about a bit


def diverges() -> ValueError:
    """The error for a cycle that has no finite solution that float64 can find."""
    return ValueError(
        "a sum over the hidden trees of a cycle diverges, or is too near to that for float64"
        f" to give it within {MAX_ERROR:g}: use `formal`"
    )


def newton(c: Floats, head: Ints, term: Ints, factor: Ints, noise: float) -> tuple[Floats, float]:
    """The least solution, which is at least 1, and its relative error if that of c is `noise`.

    From below, y ← y + (I − J)⁻¹ (F(y) − y) rises to the least solution. A linear system
    takes one step, and one more to confirm it.
    """
    y = np.ones(head.max() + 1)
    rounding = 8 * EPSILON * (1 + np.bincount(head))
    for _ in range(MAX_STEPS):
        weights = c.copy()
        np.multiply.at(weights, term, y[factor])
        residual = np.bincount(head, weights) - y
        jacobian = coo_array((weights[term] / y[factor], (head[term], factor)), (len(y), len(y)))
        try:
            solve = splu((eye_array(len(y)) - jacobian).tocsc()).solve
        except RuntimeError:  # singular
            break
        gain = solve(y) / y  # positive if and only if J's spectral radius is below 1
        if not (gain.min() > 0 and gain.max() * noise < MAX_ERROR):
            break
        settled = (abs(residual) <= rounding * y).all()
        y = y + solve(residual)
        if settled:
            return y, float(gain.max() * noise)
    raise diverges()
