"""What one step of a proof hands to another: facts with their scopes, and indices."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from emverify.proofs.kernel import rules
from emverify.proofs.kernel.rules import Fact
from emverify.proofs.kernel.terms import NAT, ProofError, Symbol, Term, term


@dataclass(frozen=True, eq=False)
class Scope:
    """An open assumption. With an index i, the assumption is i < n."""

    formula: Term
    i: Symbol | None = None

    def close(self, fact: Fact) -> Fact:
        if self.i is None:
            return rules.discharge(fact, self.formula)
        return rules.generalise(fact, self.i, self.formula.args[1])


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """A fact and the scopes that it was shown in. Outside them it reads ∀ i < n: …, or A → …."""

    fact: Fact
    scopes: tuple[Scope, ...]

    @property
    def claim(self) -> Term:
        return self.fact.claim

    def __repr__(self) -> str:
        return repr(self.claim)

    def _repr_latex_(self) -> str:
        return self.claim._repr_latex_()


# A step; or an index, at which to read every ∀ in sight; or several of them.
Hint = Step | Term | int | Sequence["Hint"]


def flatten(hints: Iterable[Hint]) -> Iterator[Step | Term]:
    """The steps and the indices among the hints."""
    for hint in hints:
        if isinstance(hint, Step):
            yield hint
        elif isinstance(hint, Term | int) and term(hint).sort is NAT:
            yield term(hint)
        elif isinstance(hint, Iterable) and not isinstance(hint, str):
            yield from flatten(hint)
        else:
            how = "`have` makes a step of a formula, and `use` of a lemma"
            raise ProofError(f"a hint is a step or an index, and “{hint}” is neither: {how}")
