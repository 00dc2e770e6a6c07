"""All the laws that apply to a model, on one corpus."""

from typing import Any

from emverify.formal.models import Model
from emverify.laws.densities import check_point_laws
from emverify.laws.tables import check_table_laws, trees_are_unambiguous


def check_laws(model: Model, corpus: Any, **options: Any) -> list[str]:
    """Check each law, and return the names of those that could have failed.

    `options` are `fixed` and `prior`. It is a `ValueError` if a step has nothing to choose.
    """
    corpus = model.read(corpus)
    if not corpus:
        raise ValueError("the corpus is empty, so there is nothing to check")
    had_a_choice = [trees_are_unambiguous(model, x) for x in corpus]
    names = [trees_are_unambiguous.__name__] if any(had_a_choice) else []
    check_others = check_point_laws if model.distributions else check_table_laws
    return names + check_others(model, corpus, **options)
