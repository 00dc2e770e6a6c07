"""The types of the arguments that the constructors and the verbs of both layers share."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    import sympy
    from numpy.typing import ArrayLike

# A string is a fraction or a formula, such as "1/3" or "1 - p".
Value: TypeAlias = "float | Fraction | str | sympy.Expr"
ValueArray: TypeAlias = "Value | ArrayLike | Sequence[ValueArray]"

# A sentence or a point. A model of your own can observe anything.
Observation: TypeAlias = object
# A list, an array, a `Corpus`, or a mapping from observation to weight.
Observations: TypeAlias = Iterable[Observation]

# The keys of a mapping are invariant, so they stay open.
Row: TypeAlias = Mapping[Any, Value]
Assignment: TypeAlias = Mapping[Any, Value]  # to symbols, or to their names
Fixed: TypeAlias = Hashable | Iterable[Hashable]  # parts or conditions, or one of either
Prior: TypeAlias = "Value | Mapping[Any, ValueArray | Row] | None"
Labels: TypeAlias = int | Iterable[Hashable]  # the labels, or how many to number from 0
Seed: TypeAlias = "int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None"
