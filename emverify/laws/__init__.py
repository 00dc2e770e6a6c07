"""The laws that every model obeys, yours too. A broken one raises `LawError`.

They compute exactly, so give them a model of fractions and a few short sentences.
"""

from emverify.laws.checking import check_laws
from emverify.laws.densities import (
    a_mixture_is_an_hmm,
    certified_steps_never_fall,
    closed_forms_are_the_definition,
    moving_the_data_moves_the_step,
    numeric_is_certified,
    own_steps_are_maxima,
)
from emverify.laws.errors import LawError
from emverify.laws.tables import (
    chi_is_a_derivative,
    exact_step_never_falls,
    formal_is_the_definition,
    numeric_is_formal,
    numeric_steps_never_fall,
    rounding_bound,
    trees_are_unambiguous,
)

__all__ = [
    "LawError",
    "a_mixture_is_an_hmm",
    "certified_steps_never_fall",
    "check_laws",
    "chi_is_a_derivative",
    "closed_forms_are_the_definition",
    "exact_step_never_falls",
    "formal_is_the_definition",
    "moving_the_data_moves_the_step",
    "numeric_is_certified",
    "numeric_is_formal",
    "numeric_steps_never_fall",
    "own_steps_are_maxima",
    "rounding_bound",
    "trees_are_unambiguous",
]
