"""Terms as a mathematician would write them, in plain text and in LaTeX.

A sum reaches to the next + or −, and a ∀ to the end. Brackets settle everything else.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from emverify.proofs.kernel.syntax import BOOL, FOLDS, Bound, Declaration, Syntax

# How tightly a form binds.
LOOSE, IMPLIES, OR, AND, RELATION, PLUS, FOLD, QUOTIENT, TIMES, POWER, ATOM = range(11)


class Spelling(NamedTuple):
    """A way of writing, how tightly it binds, and how tightly each of its parts must."""

    text: str
    latex: str
    strength: int
    needs: tuple[int, ...]


_SIDES = PLUS, PLUS
_FORMS = {
    "=>": Spelling("{} ⟹ {}", r"{} \Longrightarrow {}", IMPLIES, (OR, OR)),
    "iff": Spelling("{} ⟺ {}", r"{} \Longleftrightarrow {}", IMPLIES, (RELATION, RELATION)),
    "or": Spelling("{} or {}", r"{} \;\text{{or}}\; {}", OR, (RELATION, RELATION)),
    "and": Spelling("{} and {}", r"{} \;\text{{and}}\; {}", AND, (AND, RELATION)),
    "not": Spelling("not({})", r"\text{{not}}\left({}\right)", ATOM, (LOOSE,)),
    "=": Spelling("{} = {}", "{} = {}", RELATION, _SIDES),
    "!=": Spelling("{} ≠ {}", r"{} \ne {}", RELATION, _SIDES),
    "<": Spelling("{} < {}", r"{} \lt {}", RELATION, _SIDES),
    ">": Spelling("{} > {}", r"{} \gt {}", RELATION, _SIDES),
    "<=": Spelling("{} ≤ {}", r"{} \le {}", RELATION, _SIDES),
    ">=": Spelling("{} ≥ {}", r"{} \ge {}", RELATION, _SIDES),
    "+": Spelling("{} + {}", "{} + {}", PLUS, (PLUS, FOLD)),
    "-": Spelling("{} − {}", "{} - {}", PLUS, (PLUS, FOLD)),
    "negative": Spelling("−{}", "-{}", PLUS, (FOLD,)),
    "*": Spelling("{}·{}", r"{} \cdot {}", TIMES, (TIMES, POWER)),
    "/": Spelling("{}/{}", r"\frac{{{}}}{{{}}}", QUOTIENT, (TIMES, POWER)),
    "div": Spelling("⌊{}/{}⌋", r"\left\lfloor {} / {} \right\rfloor", ATOM, (TIMES, POWER)),
    "mod": Spelling("({} mod {})", r"\left({} \bmod {}\right)", ATOM, (POWER, POWER)),
    "square": Spelling("{}²", "{{{}}}^2", POWER, (ATOM,)),
    "ln": Spelling("ln({})", r"\ln\left({}\right)", ATOM, (LOOSE,)),
    "exp": Spelling("exp({})", r"\exp\left({}\right)", ATOM, (LOOSE,)),
    "ite": Spelling(
        "({1} if {0}, else {2})",
        r"\left({1} \;\text{{if}}\; {0}, \;\text{{else}}\; {2}\right)",
        ATOM,
        (IMPLIES, PLUS, PLUS),
    ),
    "indicator": Spelling("[{}]", r"\left[{}\right]", ATOM, (IMPLIES,)),
    "guarded": Spelling("[{}]·{}", r"\left[{}\right] \cdot {}", TIMES, (IMPLIES, TIMES)),
    # The parts of a fold are its index, its range and its body.
    "all": Spelling("∀{}<{}: {}", r"\forall {} \lt {}:\; {}", LOOSE, (PLUS, LOOSE)),
    "sum": Spelling("Σ_{{{}<{}}} {}", r"\sum_{{{} \lt {}}} {}", FOLD, (PLUS, FOLD)),
    "product": Spelling("Π_{{{}<{}}} {}", r"\prod_{{{} \lt {}}} {}", FOLD, (PLUS, FOLD)),
    "max": Spelling(
        "max(0, max_{{{}<{}}} {})",
        r"\max\left(0, \max_{{{} \lt {}}} {}\right)",
        ATOM,
        (PLUS, FOLD),
    ),
}
_LATEX_FORMS = _FORMS | {"/": _FORMS["/"]._replace(strength=POWER, needs=(LOOSE, LOOSE))}


def _form(t: Syntax) -> tuple[str, tuple[Syntax, ...]]:
    """The name of the form that a term with an operator takes, and that form's parts."""
    first, last = t.args[0], t.args[-1]
    match t.op:
        case "=" if first.sort is BOOL:
            return "iff", t.args
        case "not" if first.op == "=" and first.args[0].sort is not BOOL:
            return "!=", first.args
        case "<" | "<=" if isinstance(first.op, int):
            return (">" if t.op == "<" else ">="), (last, first)
        case "-" if first.op == 0:
            return "negative", (last,)
        case "*" if first is last:
            return "square", (first,)
        case "ite" if last.op == 0:
            return ("indicator", (first,)) if t.args[1].op == 1 else ("guarded", t.args[:2])
    return str(t.op), t.args


def index_name(n: Syntax, taken: Collection[str]) -> str:
    """A name for an index below `n` that is not taken."""
    sizes = (t.op for t in n.parts(inside_folds=False) if isinstance(t.op, Declaration))
    letters = [letter for letter in next(sizes, Declaration("")).letters if letter.isalpha()]
    names = (letter + "′" * primes for primes in count() for letter in letters or "ijkl")
    return next(name for name in names if name not in taken)


@dataclass(frozen=True)
class _Printer:
    forms: Mapping[str, Spelling]
    template: Callable[[Spelling], str]
    name: Callable[[str], str]
    brackets: str

    def whole(self, t: Syntax, taken: Collection[str]) -> str:
        own = {part.op.name for part in t.parts() if isinstance(part.op, Declaration)}
        return self._part(t, LOOSE, (), own.union(taken))

    def _part(self, t: Syntax, needed: int, indices: tuple[str, ...], taken: set[str]) -> str:
        """`indices` names the index of each fold around the term, the innermost first."""
        if isinstance(t.op, int):
            return str(t.op)
        if isinstance(t.op, Bound):
            return self.name(indices[t.op.depth] if t.op.depth < len(indices) else "?")
        if isinstance(t.op, Declaration):
            args = ", ".join(self._part(arg, LOOSE, indices, taken) for arg in t.args)
            return self.name(t.op.name) + (f"({args})" if args else "")
        key, parts = _form(t)
        form = self.forms[key]
        if key in FOLDS:
            i = index_name(parts[0], taken.union(indices))
            size = self._part(parts[0], form.needs[0], indices, taken)
            body = self._part(parts[1], form.needs[1], (i, *indices), taken)
            texts = [self.name(i), size.replace(" + ", "+").replace(", ", ","), body]
        else:
            pairs = zip(parts, form.needs, strict=True)
            texts = [self._part(part, need, indices, taken) for part, need in pairs]
        text = self.template(form).format(*texts)
        return text if form.strength >= needed else self.brackets.format(text)


def latex_name(name: str) -> str:
    """A symbol's name in LaTeX. A sign that LaTeX would obey is escaped, or else shown as ?."""
    stem = name.rstrip("′'")
    safe = re.sub(r"[\\^~<>`]", "?", stem)
    safe = re.sub(r"[_#$%&{}]", r"\\\g<0>", safe)
    return (safe if len(stem) == 1 else rf"\mathit{{{safe}}}") + "'" * (len(name) - len(stem))


_TEXT = _Printer(_FORMS, lambda form: form.text, str, "({})")
_LATEX = _Printer(_LATEX_FORMS, lambda form: form.latex, latex_name, r"\left({}\right)")


def show(t: Syntax, taken: Collection[str] = ()) -> str:
    """The term as plain text. No index gets the name of one of its symbols, or one in `taken`."""
    return _TEXT.whole(t, taken)


def latex(t: Syntax, taken: Collection[str] = ()) -> str:
    """The term in LaTeX, without the dollar signs."""
    return _LATEX.whole(t, taken)
