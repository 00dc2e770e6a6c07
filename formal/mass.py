"""Whether a model's finite trees have total probability 1."""

import sympy

from emverify.formal.models import Model, ModelError, Rule
from emverify.formal.numbers.system import NoClosedFormError
from emverify.formal.request import exactly
from emverify.formal.sentences import Forest


def total_mass(model: Model) -> sympy.Expr:
    """The probability of all finite trees: the inside weight of K's start state."""
    x = Forest(*model.finite_trees())
    return exactly(lambda system, values: system.result(x.likelihood(system, values)), x.model, [x])


def is_tight(model: Model) -> bool:
    """Whether the finite trees have total probability 1. Exact, with any number of unknowns."""
    if model.q.symbols:
        raise ModelError("tightness depends on the symbols: use total_mass, or model.subs(…)")
    try:
        return bool(total_mass(model) == 1)
    except NoClosedFormError:
        # A cycle whose least solution is all ones is always solved, so this one's is not.
        if all(map(_spends_one_row, model.K.by_state.values())):
            return False  # and no state has a mass above 1 to make up for it
        raise


def _spends_one_row(rules: list[Rule]) -> bool:
    events = {rule.event for rule in rules}
    return len(events) == len(rules) and len({event and event[1] for event in events}) <= 1
