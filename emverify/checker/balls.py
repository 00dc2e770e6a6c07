"""From the exact layer's balls to floats. The balls are far narrower than a float's spacing."""

from typing import Any

import flint
import numpy as np

from emverify.checker.cases import Floats

BITS = 120


def precisely() -> Any:
    """The context in which to compute with balls."""
    return flint.ctx.workprec(BITS)


def floats(values: Any) -> Floats:
    return np.asarray(values, dtype=object).astype(float)


def logarithms(values: Any) -> Floats:
    """ln of each ball, which a float can hold however small the ball's own value is."""
    return floats(np.frompyfunc(lambda x: -np.inf if x.is_zero() else x.log(), 1, 1)(values))
