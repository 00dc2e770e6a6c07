"""What a file or a module offers to the checker."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

PARAMETERS = {
    "hmm_log_likelihood": ("start", "trans", "emit", "obs"),
    "hmm_posteriors": ("start", "trans", "emit", "obs"),
    "hmm_viterbi": ("start", "trans", "emit", "obs"),
    "hmm_em_step": ("start", "trans", "emit", "sequences"),
    "pcfg_log_likelihood": ("rules", "start", "words"),
    "pcfg_em_step": ("rules", "start", "sentences"),
    "bleu": ("hypotheses", "references", "max_order"),
    "perplexity": ("probs",),
}
DECLARATIONS = ("CONVENTIONS", "EXPECTED_FAILURES", "SKIP")


@dataclass(frozen=True)
class Contents:
    """The known functions with the parameters that each gets, and the file's declarations."""

    functions: dict[str, tuple[str, ...]]
    declared: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def survey(namespace: Mapping[str, Any]) -> Contents:
    """Find the known functions in `namespace`. To find none is an error."""
    found = {name: namespace[name] for name in PARAMETERS if callable(namespace.get(name))}
    others = [name for name, value in namespace.items() if _is_own(value)]
    others = [name for name in others if name not in PARAMETERS]
    if not found:
        raise ValueError(f"there is no function to check.{suggestion(others)}")
    functions = {name: _parameters(name, function) for name, function in found.items()}
    declared = {name: _declaration(name, namespace.get(name, {})) for name in DECLARATIONS}
    ending = ", ".join(name for name, parameters in functions.items() if "end" in parameters)
    notes = [f"only models with an end state were given to {ending}."] if ending else []
    return Contents(functions, declared, (*_near_misses(others, found), *notes))


def suggestion(names: list[str]) -> str:
    """The known name that is nearest to one of `names`, and then all the known names."""
    known = f" The known names are {', '.join(PARAMETERS)}."
    if not names:
        return known
    _, name, meant = max((_likeness(a, b), a, b) for a in names for b in PARAMETERS)
    return f" The nearest to {name} is {meant}.{known}"


def _near_misses(others: list[str], found: Mapping[str, object]) -> tuple[str, ...]:
    public = [name for name in others if not name.startswith("_")]
    nearest = {name: max(PARAMETERS, key=lambda known: _likeness(name, known)) for name in public}
    return tuple(
        f"{name} was not checked. Did you mean {meant}?"
        for name, meant in nearest.items()
        if meant not in found and _likeness(name, meant) >= 0.7
    )


def _likeness(name: str, known: str) -> float:
    ratio = difflib.SequenceMatcher(None, name.lower(), known).ratio()
    return max(ratio, 0.7) if known in name.lower() else ratio


def _is_own(value: object) -> bool:
    """Whether `value` is a function of the user's, rather than a class or one of NumPy's."""
    home = str(getattr(value, "__module__", "")).partition(".")[0]
    return callable(value) and not inspect.isclass(value) and home not in ("numpy", "scipy", "math")


def _parameters(name: str, function: Callable[..., object]) -> tuple[str, ...]:
    wanted: tuple[str, ...] = PARAMETERS[name]
    try:
        signature = inspect.signature(function)
    except ValueError:  # a compiled function need not have one
        return wanted
    end = {"end": None} if name.startswith("hmm") and "end" in signature.parameters else {}
    try:
        signature.bind(*wanted, **end)
    except TypeError:
        raise ValueError(f"{name} must take ({', '.join(wanted)}), not {signature}") from None
    return (*wanted, *end)


def _declaration(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must be a dictionary, not {type(value).__name__}")
    return dict(value)
