"""What the symbols of a lemma stand for where it is used."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Protocol

from emverify.proofs.kernel.rules import Fact
from emverify.proofs.kernel.syntax import SORT_NAMES, fits
from emverify.proofs.kernel.terms import Operand, ProofError, Symbol, Template, Term, index, term

Value = Operand | Callable[..., Operand]


class Lemma(Protocol):
    """An axiom or a theorem: whatever has a checked fact."""

    @property
    def name(self) -> str: ...
    @property
    def given(self) -> Sequence[Term]: ...
    @property
    def fact(self) -> Fact: ...


def bindings(
    lemma: Lemma, values: Mapping[str, Value], stated: Set[Symbol], assumed: Set[Symbol]
) -> tuple[dict[Symbol, Template], list[Symbol]]:
    """Each symbol stands for its value, or for itself if it is in use, or else for its namesake.

    `stated` are the symbols of the theorem under proof, and `assumed` those of its open blocks.
    Also returned are the symbols that are left with nothing to stand for.
    """
    symbols = {s.name: s for t in [*lemma.given, lemma.fact.claim] for s in t.symbols}
    if unknown := sorted(values.keys() - symbols.keys()):
        known = ", ".join(sorted(symbols))
        raise ProofError(f"{lemma.name} has no symbol {unknown[0]}, only {known}")
    namesakes = {(s.name, s.arity): s for s in stated}
    chosen, missing = dict(values), []
    for name, symbol in symbols.items():
        if name in values or symbol in stated or symbol in assumed:
            continue
        namesake = namesakes.get((name, symbol.arity))
        if namesake is not None and fits(namesake.sort, symbol.sort):
            chosen[name] = namesake
        else:
            missing.append(symbol)
    templates = {symbols[name]: _template(symbols[name], value) for name, value in chosen.items()}
    return templates, missing


def _template(symbol: Symbol, value: Value) -> Template:
    parameters = tuple(index() for _ in range(symbol.arity))
    body = term(value(*(p() for p in parameters)) if callable(value) else value)
    if not fits(body.sort, symbol.sort):
        raise ProofError(f"{symbol} is {SORT_NAMES[symbol.sort]}, and {body} need not be")
    return parameters, body
