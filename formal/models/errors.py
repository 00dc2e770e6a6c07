"""What the package raises for input that it cannot use. Each is a `ValueError`."""


class ModelError(ValueError):
    """The numbers or the text do not describe a model."""


class RowSumError(ModelError):
    """The row named `row` does not sum to 1."""

    def __init__(self, row: str, total: str) -> None:
        super().__init__(row, total)
        self.row, self.total = row, total

    def __str__(self) -> str:
        return f"{self.row} sums to {self.total}, not 1"


class ImpossibleError(ValueError):
    """A sentence has probability 0, so it has no posterior, no counts and no best tree."""


class TooLargeError(ValueError):
    """The request is past a stated limit. The message gives the estimate and the way forward."""


class CollapseError(ValueError):
    """An EM step would give a Gaussian a singular covariance."""
