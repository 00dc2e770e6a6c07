"""An HMM's start probabilities as an array, where the empty sentence has a share too."""

from typing import Self

import numpy as np

from emverify.formal.models.rows import TOLERANCE
from emverify.formal.models.table import Array


class StartArray(np.ndarray):
    """t(q|#) for each state q, with t(#|#) as `empty`.

    An HMM's four arrays have no place for t(#|#). Nor can `from_arrays` take it to be what any
    start lacks of 1, for a mistyped start would then pass.
    """

    empty = 0.0

    @classmethod
    def of(cls, start: Array, empty: float) -> Self:
        """A view of `start`."""
        view = start.view(cls)
        view.empty = empty
        return view

    def rest(self) -> float | None:
        """t(#|#), unless the entries have been changed so that it no longer completes them."""
        return self.empty if self.empty and abs(self.sum() + self.empty - 1) <= TOLERANCE else None

    def __array_wrap__(  # type: ignore[override]
        self, array: Array, context: object = None, return_scalar: bool = False
    ) -> Array:
        """What is computed from this array is a plain array or number."""
        return array[()] if return_scalar else array
