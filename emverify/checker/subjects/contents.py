"""What a file or a module offers to the checker."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from emverify.checker.signatures import SIGNATURES
from emverify.checker.subjects.outcome import raised

if TYPE_CHECKING:
    from emverify.formal.models import TreeGrammar

DECLARATIONS = ("CONVENTIONS", "DOMAIN", "EXPECTED_FAILURES", "SKIP")
OWN = [name for name, signature in SIGNATURES.items() if signature.family == "own"]
MOST_OBSERVATIONS = 100


@dataclass(frozen=True)
class OwnModel:
    """A user's model without the user's code: H(x) is written out for each observation."""

    q: dict[Any, dict[Any, float]]
    parts: Mapping[str, Any]
    observations: list[Any]
    grammars: list[TreeGrammar]


@dataclass(frozen=True)
class Contents:
    """The known functions, each with its optional parameters, and the declarations."""

    functions: dict[str, tuple[str, ...]]
    declared: dict[str, dict[str, Any]]
    notes: tuple[str, ...] = ()
    own: OwnModel | None = None


def survey(namespace: Mapping[str, Any]) -> Contents:
    """Find the known functions in `namespace`. To find none is an error."""
    has_model = "MODEL" in namespace or "CORPUS" in namespace
    known = [name for name in SIGNATURES if has_model or name not in OWN]
    found = {name: namespace[name] for name in known if callable(namespace.get(name))}
    others = [name for name, value in namespace.items() if _is_own(value) and name not in found]
    functions = {name: _options(name, function) for name, function in found.items()}
    contents, notes = listed(functions, others, known, namespace), list[str]()
    own = _own_model(namespace, notes) if found.keys() & OWN else None
    return replace(contents, notes=(*contents.notes, *notes), own=own)


def listed(
    functions: dict[str, tuple[str, ...]],
    others: Collection[str],
    known: Collection[str],
    declarations: Mapping[str, Any],
) -> Contents:
    """What code in any language offers: those of its functions that are `known`, and `others`."""
    if not functions:
        raise ValueError(f"there is no function to check.{suggestion(others, known)}")
    declared = {name: _declaration(name, declarations.get(name, {})) for name in DECLARATIONS}
    notes = near_misses(others, known, functions)
    if takers := ", ".join(name for name, options in functions.items() if "end" in options):
        notes.append(f"only models with `end` were given to {takers}.")
    return Contents(functions, declared, tuple(notes))


def suggestion(names: Collection[str], known: Collection[str]) -> str:
    """The known name that is nearest to one of `names`, and then all the known names."""
    listed = f" The known names are {', '.join(known)}."
    if set(names) & set(OWN):
        listed += " For a model of your own, also define MODEL and CORPUS."
    if not names:
        return listed
    _, name, meant = max((_likeness(a, b), a, b) for a in names for b in known)
    return f" The nearest to {name} is {meant}.{listed}"


def near_misses(others: Iterable[str], known: Collection[str], found: Collection[str]) -> list[str]:
    """A note for each function that is named like ours, and is not checked."""
    prefixes = tuple(f"{signature.family}_" for signature in SIGNATURES.values())
    notes = []
    for name in (name for name in others if not name.startswith("_")):
        meant = max(known, key=lambda known: _likeness(name, known))
        if meant not in found and _likeness(name, meant) >= 0.7:
            notes.append(f"{name} was not checked. Did you mean {meant}?")
        elif name.startswith(prefixes):
            notes.append(f"{name} was not checked: there is no contract of that name.")
    return notes


def _likeness(name: str, known: str) -> float:
    """A bare verb, such as `em_step`, is nearest to the first family that has it."""
    ratio = difflib.SequenceMatcher(None, name.lower(), known).ratio()
    return max(ratio, 0.7) if known in name.lower() else ratio


def _is_own(value: object) -> bool:
    """Whether `value` is a function of the user's, rather than a class or one of NumPy's."""
    home = str(getattr(value, "__module__", "")).partition(".")[0]
    return callable(value) and not inspect.isclass(value) and home not in ("numpy", "scipy", "math")


def _options(name: str, function: Callable[..., object]) -> tuple[str, ...]:
    wanted = SIGNATURES[name]
    try:
        signature = inspect.signature(function)
    except ValueError:  # a compiled function need not have one
        return ()
    options = tuple(option for option in wanted.optional if option in signature.parameters)
    try:
        signature.bind(*wanted.parameters, **dict.fromkeys(options))
    except TypeError:
        parameters = ", ".join(wanted.parameters)
        raise ValueError(f"{name} must take ({parameters}), not {signature}") from None
    return options


def _declaration(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must be a dictionary, not {type(value).__name__}")
    return dict(value)


def _own_model(namespace: Mapping[str, Any], notes: list[str]) -> OwnModel:
    from emverify.formal.models import Corpus, Model, TreeGrammar

    model, corpus = namespace.get("MODEL"), namespace.get("CORPUS")
    if not isinstance(model, Model):
        raise ValueError(f"MODEL must be an emverify.Model, not {type(model).__name__}")
    if model.distributions or model.q.symbols:
        raise ValueError("MODEL must be a table of numbers, with no symbols and no distributions")
    if isinstance(corpus, str) or not isinstance(corpus, Iterable) or not (every := list(corpus)):
        raise ValueError("CORPUS must be a list of some observations")
    observations = every[:: -(-len(every) // MOST_OBSERVATIONS)]
    if len(observations) < len(every):
        notes.append(f"{len(observations)} of the {len(every):,} observations were used.")
    model = model.covering(sentences := Corpus(observations))
    grammars = []
    for x in sentences:
        try:
            grammar = model.H(x)
        except Exception as error:
            raise ValueError(f"MODEL has no H(x) for {x!r:.60}: {raised(error).message}") from None
        number = {state: at for at, state in enumerate(grammar.by_state)}  # a state may be anything
        rules = (
            (number[s], event, [number[c] for c in children])
            for s, event, children in grammar.rules
        )
        grammars.append(TreeGrammar(0, rules))
    floats = model.with_values(model.q.floats).q
    return OwnModel(
        {b: floats.row(b) for b in floats.events.rows}, model.parts, observations, grammars
    )
