"""What the package raises for input that it cannot use. Each is a `ValueError`."""

import numbers
from typing import Any


class ModelError(ValueError):
    """The numbers or the text do not describe a model."""


class RowSumError(ModelError):
    """A row does not sum to 1. `condition` tells which, if the row is one of a table's."""

    condition: Any = None


class ImpossibleError(ValueError):
    """A sentence has probability 0, so it has no posterior, no counts and no best tree."""


class TooLargeError(ValueError):
    """The request is past a stated limit. The message gives the estimate and the way forward."""


class CollapseError(ValueError):
    """An EM step would give a Gaussian a singular covariance."""


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """An option that counts something."""
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)
