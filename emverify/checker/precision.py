"""What honest code in a floating-point type may lose."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Precision:
    """A floating-point type."""

    epsilon: float  # its spacing at 1
    floor: float  # a little above its smallest normal number
    decades: int  # code must cope with weights this many powers of 10 apart
    multiple: int  # code may lose this many times what the textbook algorithm loses

    @property
    def depth(self) -> float:
        """`decades` as a natural logarithm."""
        return self.decades * math.log(10)

    def rounding(self, magnitude: ArrayLike) -> Floats:
        """The relative error allowed to a number that went through logarithms of this size."""
        return np.asarray(self.multiple * self.epsilon * (16 + np.abs(magnitude)) / 4)

    def summing(self, total: ArrayLike, terms: ArrayLike) -> Floats:
        """The absolute error allowed to a running sum of logarithms, which may all round alike."""
        size = np.nan_to_num(np.abs(total), posinf=0)
        return np.asarray(self.rounding(size) + self.epsilon * np.multiply(terms, 2 + size / 4))

    def worst(self, magnitude: float, terms: int) -> float:
        """A relative error that rounding cannot reach, so that no measurement will excuse it."""
        return self.multiple * self.epsilon * (16 + terms) * (16 + magnitude)


PRECISIONS = {
    "float64": Precision(2.0**-52, 1e-290, 250, 64),
    "float32": Precision(2.0**-23, 1e-36, 28, 16),
}
