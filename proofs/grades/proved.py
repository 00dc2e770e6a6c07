"""Theorems of the grade `proved`: for every size and all values, through the kernel."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from emverify.proofs.grades.statement import Statement
from emverify.proofs.kernel import definitions, rules
from emverify.proofs.kernel.rules import Fact
from emverify.proofs.kernel.smt import Obligation
from emverify.proofs.kernel.terms import ProofError, Term
from emverify.proofs.notation import show
from emverify.proofs.results import Theorem
from emverify.proofs.tactics import Hint, Proof


class Axiom:
    """One of the kernel's facts about ln and exp, ready for `Proof.use`."""

    def __init__(self, name: str) -> None:
        self.name, self.fact = name, rules.AXIOMS[name]
        self.given = sorted(self.fact.hypotheses, key=show)


ln_bound, ln_product = Axiom("ln_bound"), Axiom("ln_product")
exp_positive, ln_exp = Axiom("exp_positive"), Axiom("ln_exp")


class Twin:
    """A false variant of a theorem: another claim, or the same one without a hypothesis.

    It must be false in the theorem's example, with `changes` made to the values.
    """

    def __init__(self, claim: Term | None = None, *, without: Term | None = None, **changes: Any):
        self.claim, self.without, self.changes = claim, without, changes


class Proved(Theorem):
    """A statement, its proof, values that meet its hypotheses, and a false twin."""

    grade = "proved"

    def __init__(
        self,
        script: Callable[[Proof], Hint],
        formulas: Statement,
        example: Mapping[str, Any],
        twin: Twin,
    ) -> None:
        super().__init__(script)
        self.script, self.formulas, self.example, self.twin = script, formulas, example, twin
        self.given = [*formulas.hypotheses, *formulas.where]

    @property
    def fact(self) -> Fact:
        """The checked statement. Asking for it runs the proof, once."""
        return self._proof[0]

    @cached_property
    def _proof(self) -> tuple[Fact, list[str]]:
        self.formulas.check_names()
        definitions.check(self.formulas.where)  # as the kernel does at the end, to fail early
        return self._run(self.formulas)

    def _run(self, formulas: Statement) -> tuple[Fact, list[str]]:
        given = [*formulas.hypotheses, *formulas.where]
        proof = Proof(given, formulas.claim)
        try:
            fact = proof.derive(formulas.claim, self.script(proof))
        except ProofError as error:
            raise ProofError(f"{self.name}: {error}") from None
        return rules.conclude(
            self.name, formulas.hypotheses, formulas.claim, fact, formulas.where
        ), proof.lines

    def all_obligations(self) -> list[tuple[str, list[Obligation]]]:
        """What z3 checked for each lemma below this theorem, and for the theorem, by name."""
        facts = [*_ancestors(self.fact, through_lemmas=True), self.fact]
        return [(fact.name, _obligations(fact)) for fact in facts if fact.rule == "theorem"]

    def _evidence(self, deep: bool) -> dict[str, Any]:
        own, used = (_ancestors(self.fact, through_lemmas=far) for far in (False, True))
        self.formulas.check_example(self.example)
        return {
            "scope": self.formulas.scope(),
            "assumes": tuple(sorted({f.name for f in used if f.rule == "axiom"})),
            "formulas": tuple(self.formulas.lines()),
            "steps": tuple(self._proof[1]) or ("by arithmetic",),
            "lemmas": tuple(fact.name for fact in own if fact.rule == "theorem"),
            "obligations": len(_obligations(self.fact)),
            "example": _listed(self.example),
            "twin": self._rejected_twin(),
        }

    def _rejected_twin(self) -> str:
        """The twin must have a countermodel, and the same proof must not get it past the kernel."""
        twin, true = self.twin, self.formulas
        hypotheses = [t for t in true.hypotheses if t is not twin.without]
        false = Statement(hypotheses, true.where, true.claim if twin.claim is None else twin.claim)
        values = {**self.example, **twin.changes}
        if false.holds_in(values) is not False:
            raise ProofError("the twin is not false at its countermodel")
        try:
            self._run(false)
        except ProofError:
            return f"{_described(twin)} is false at {_listed(values)}"
        raise ProofError("the kernel accepted the false twin")


def proved(
    *,
    given: Sequence[Term] = (),
    where: Sequence[Term] = (),
    claim: Term,
    example: Mapping[str, Any],
    twin: Twin,
) -> Callable[[Callable[[Proof], Hint]], Proved]:
    """Decorate a proof: a function that takes a `Proof` and returns its last steps."""
    return lambda script: Proved(script, Statement(given, where, claim), example, twin)


def _ancestors(theorem: Fact, *, through_lemmas: bool) -> list[Fact]:
    """The facts that a theorem rests on, each after its parents."""
    found: dict[Fact, None] = {}

    def visit(fact: Fact) -> None:
        for parent in fact.parents:
            if parent not in found:
                if through_lemmas or parent.rule != "theorem":
                    visit(parent)
                found[parent] = None

    visit(theorem)
    return list(found)


def _obligations(theorem: Fact) -> list[Obligation]:
    facts = [theorem, *_ancestors(theorem, through_lemmas=False)]
    own = (fact for fact in facts if fact is theorem or fact.rule != "theorem")
    return list({o.script: o for fact in own for o in fact.obligations}.values())


def _described(twin: Twin) -> str:
    claim = "the claim" if twin.claim is None else f"“{show(twin.claim)}”"
    return claim if twin.without is None else f"without “{show(twin.without)}”, {claim}"


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {repr(v).replace(chr(39), '')}" for name, v in values.items())
