"""Why a theorem failed, for its author: the line, the step, and values that break it."""

import linecache
import traceback
from pathlib import Path
from types import CodeType

from emverify.proofs.kernel import smt
from emverify.proofs.kernel.smt import Obligation, Unproved
from emverify.proofs.kernel.terms import BOOL, ProofError, Symbol, Term

_MOST_VALUES = 12
_OPAQUE_FOLDS = "sum", "product", "max"


def explained(error: BaseException, code: CodeType | None) -> str:
    """What went wrong in the theorem whose function has this code, in a few lines."""
    lines = list(reversed(getattr(error, "__notes__", [])))
    if isinstance(error, Unproved):
        lines += _unproved(error)
    else:
        lines.append(described(error))
    if code is not None:
        last = max(line or 0 for *_, line in code.co_lines())
        # Outside the function are its claim, shown after its last line, and its statement.
        fallback = last if isinstance(error, Unproved) else code.co_firstlineno
        lines.insert(0, place(error, code.co_filename, fallback))
    return "\n".join(filter(None, lines))


def described(error: BaseException) -> str:
    return str(error) if isinstance(error, ProofError) else f"{type(error).__name__}: {error}"


def place(error: BaseException, file: str, fallback: int | None = None) -> str:
    """The last line of the file that the error passed through, with its text."""
    frames = traceback.walk_tb(error.__traceback__)
    passed = [line for frame, line in frames if frame.f_code.co_filename == file]
    line = passed[-1] if passed else fallback
    if line is None:
        return ""
    return f"{Path(file).name}:{line}: {linecache.getline(file, line).strip()}"


def _unproved(error: Unproved) -> list[str]:
    goal = error.obligation.goal
    if error.answer != "sat":
        advice = "split it into smaller steps, or give `combine` only the steps that it needs"
        return [f"no answer from z3, within its limits, for {goal}", advice]
    lines = [f"this does not follow: {goal}"]
    if values := _countermodel(error.obligation):
        lines.append(f"for all that the step knows, it can be that {values}")
    operators = {t.op for t in goal.parts(inside_folds=False)}
    if not operators.isdisjoint(_OPAQUE_FOLDS):
        lines.append("a step sees into a sum, a product or a maximum only by induction or by hints")
    if not operators.isdisjoint(("ln", "exp")):
        lines.append(
            "a step knows of ln and exp only what its hints say: `use` an axiom or a lemma"
        )
    return lines


def _countermodel(obligation: Obligation) -> str:
    """z3's values for the unknowns of the goal, and for some more of the step's."""
    own = [t for t in obligation.goal.parts(inside_folds=False) if _is_unknown(t)]
    known = (t for premise in obligation.premises for t in premise.parts(inside_folds=False))
    more = sorted(filter(_is_unknown, known), key=_size)
    terms = sorted(list(dict.fromkeys(own + more))[:_MOST_VALUES], key=_size)
    _, values = smt.run(obligation.script, [obligation.text(t, t.sort) for t in terms])
    return ", ".join(map(_valued, terms, values))


def _is_unknown(t: Term) -> bool:
    return isinstance(t.op, Symbol) or t.op in (*_OPAQUE_FOLDS, "ln", "exp")


def _size(t: Term) -> int:
    return len(list(t.parts()))


def _valued(t: Term, value: str) -> str:
    if t.sort is BOOL:
        return f"“{t}” {value.lower()}"
    sign = "≈" if value.endswith("?") else "="  # as z3 marks a rounded root
    return f"{t} {sign} {value.rstrip('?').replace('-', '−')}"
