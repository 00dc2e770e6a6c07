"""The statement of a `proved` theorem: how it is printed, and the check that it reads one way."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from emverify.proofs.evaluate import Structure, Values
from emverify.proofs.kernel import definitions
from emverify.proofs.kernel.printing import latex, latex_name, show
from emverify.proofs.kernel.smt import Obligation
from emverify.proofs.kernel.terms import BOOL, FOLDS, NAT, REAL, ProofError, Symbol, Term
from emverify.proofs.results import EVERY_SIZE

_RESERVED = {"ln", "exp", "max", "mod", "and", "or", "not", "if", "else"}
_SORTS = {
    NAT: ("ℕ", r"\mathbb{N}"),
    REAL: ("ℝ", r"\mathbb{R}"),
    BOOL: ("{true, false}", r"\{\text{true}, \text{false}\}"),
}
_PARTIAL = {"/": "x/0", "div": "⌊k/0⌋", "mod": "k mod 0", "ln": "ln(x) for x ≤ 0"}
_LARGE = 10**6  # a size that the hypotheses keep below this is not "every size"


@dataclass(frozen=True, eq=False, repr=False)
class Statement:
    """Hypotheses, equations that define further symbols from the others, and a claim."""

    hypotheses: Sequence[Term]
    where: Sequence[Term]
    claim: Term

    def __post_init__(self) -> None:
        for t in self._formulas:
            if not isinstance(t, Term) or t.sort is not BOOL:
                raise ProofError(f"a statement is made of formulas, and “{t}” is none")

    @property
    def _formulas(self) -> list[Term]:
        return [*self.hypotheses, *self.where, self.claim]

    @cached_property
    def _parts(self) -> list[Term]:
        return list(dict.fromkeys(part for t in self._formulas for part in t.parts()))

    @cached_property
    def symbols(self) -> list[Symbol]:
        """The symbols, in the order in which they first occur."""
        return list(dict.fromkeys(t.op for t in self._parts if isinstance(t.op, Symbol)))

    @cached_property
    def _defined(self) -> set[Symbol]:
        return {definitions.clause(line).symbol for line in self.where}

    def check_names(self) -> None:
        """Each symbol has a name of its own, which reads as a name."""
        for symbol in self.symbols:
            if not _is_name(symbol.name):
                raise ProofError(f"{symbol.name!r} cannot name a symbol: it reads as a formula")
        names = Counter(
            unicodedata.normalize("NFKC", s.name).replace("'", "′") for s in self.symbols
        )
        for name, count in names.items():
            if count > 1:
                raise ProofError(f"{count} different symbols are named {name}: make it only once")

    def holds_in(self, values: Values) -> bool | None:
        """The claim's truth for values that must meet the hypotheses."""
        structure = Structure(values, self.where)
        for hypothesis in self.hypotheses:
            if structure.truth(hypothesis) is not True:
                raise ProofError(f"the example does not meet {hypothesis}")
        return structure.truth(self.claim)

    def check_example(self, values: Values) -> None:
        """The values meet the hypotheses, and not because a range is empty."""
        if self.holds_in(values) is False:
            raise ProofError("the claim is false in its own example")
        structure = Structure(values, self.where)
        for hypothesis in self.hypotheses:
            if not any(structure.instances([hypothesis])):
                raise ProofError(f"the example meets {hypothesis} only because a range is empty")

    def sizes(self) -> list[Symbol]:
        """The free symbols that the ranges depend on, unless the statement bounds them."""
        found = {s for t in self._parts if t.op in FOLDS for s in t.args[0].symbols}
        for _ in self.where:
            lines = (line for line in self.where if definitions.clause(line).symbol in found)
            found = found.union(*(line.symbols for line in lines))
        free = [s for s in self.symbols if s in found - self._defined and s.sort is NAT]
        return [s for s in free if not self._bounded(s)]

    def _bounded(self, size: Symbol) -> bool:
        said = [t for t in (*self.hypotheses, *self.where) if t.op != "all"]
        if size.arity or not any(size in t.symbols for t in said):
            return False
        return Obligation(said, size() < _LARGE).answer() == "unsat"

    def scope(self) -> str:
        """What the statement ranges over, in words."""
        ranges = {t.args[0] for t in self._parts if t.op in FOLDS}
        sizes = self.sizes()
        varying = {*sizes, *self._defined}
        constant = (n for n in ranges if not n.loose and n.symbols.isdisjoint(varying))
        fixed = sorted(show(n) for n in constant if n.op not in (0, 1))
        if not sizes:
            return "all values, at the stated sizes" if ranges else "all values"
        but = f", but for the bounded ranges {', '.join(fixed)}" if fixed else ""
        return EVERY_SIZE + but

    def _conventions(self) -> Iterator[str]:
        """What a reader must know of the signs that are not defined everywhere."""
        used = {t.op for t in self._parts if t.op in _PARTIAL and not _is_positive(t.args[-1])}
        names = [name for op, name in _PARTIAL.items() if op in used]
        if names:
            yield f"any {' or '.join(names)} is some finite number, of which nothing is assumed"

    def _declarations(self, *, defined: bool, in_latex: bool) -> str:
        groups = defaultdict[tuple[str, int], list[str]](list)
        for s in self.symbols:
            if (s in self._defined) == defined:
                name = latex_name(s.name) if in_latex else s.name
                groups[_SORTS[s.sort][in_latex], s.arity].append(name)
        declare = _latex_declaration if in_latex else _declaration
        texts = (declare(", ".join(names), *kind) for kind, names in groups.items())
        return (r";\quad " if in_latex else "; ").join(texts)

    def _rows(self, *, in_latex: bool) -> list[tuple[str, str]]:
        taken = {symbol.name for symbol in self.symbols}
        write = latex if in_latex else show
        rows = [
            ("for", self._declarations(defined=False, in_latex=in_latex)),
            ("with", self._declarations(defined=True, in_latex=in_latex)),
            *(("given", write(t, taken)) for t in self.hypotheses),
            *(("where", write(t, taken)) for t in self.where),
            *(("then", write(t, taken)) for t in _conjuncts(self.claim)),
            *(("note", rf"\text{{{n}}}" if in_latex else n) for n in self._conventions()),
        ]
        return [(word, text) for word, text in rows if text]

    def lines(self) -> list[str]:
        """The sorts of the free and of the defined symbols, and then the formulas."""
        return [f"{word:<7}{text}" for word, text in self._rows(in_latex=False)]

    def latex(self) -> str:
        """The same in LaTeX, without the dollar signs."""
        rows = (rf"&\text{{{word}}} && {text}" for word, text in self._rows(in_latex=True))
        return r"\begin{aligned} " + r" \\ ".join(rows) + r" \end{aligned}"

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


def _declaration(names: str, sort: str, arity: int) -> str:
    return f"{names}: {'×'.join('ℕ' * arity)} → {sort}" if arity else f"{names} ∈ {sort}"


def _latex_declaration(names: str, sort: str, arity: int) -> str:
    domain = r" \times ".join([r"\mathbb{N}"] * arity)
    return rf"{names}\colon {domain} \to {sort}" if arity else rf"{names} \in {sort}"


def _is_name(name: str) -> bool:
    """A letter, and then letters, accents, digits, subscripts and primes. σ² would be a square."""
    signs = (c for c in name if not (c.isalpha() or c.isdecimal() or unicodedata.combining(c)))
    return name[:1].isalpha() and set(signs) <= set("_′″'₀₁₂₃₄₅₆₇₈₉") and name not in _RESERVED


def _is_positive(t: Term) -> bool:
    return isinstance(t.op, int) and t.op > 0


def _conjuncts(t: Term) -> list[Term]:
    return [part for arg in t.args for part in _conjuncts(arg)] if t.op == "and" else [t]
