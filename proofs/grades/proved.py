"""Theorems of the grade `proved`: for every size and all values, through the kernel."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from emverify.proofs.evaluate import Value, Values
from emverify.proofs.grades.statement import Statement
from emverify.proofs.kernel import definitions, rules
from emverify.proofs.kernel.rules import Fact
from emverify.proofs.kernel.smt import Obligation
from emverify.proofs.kernel.terms import ProofError, Term
from emverify.proofs.notation import And, Implies, show
from emverify.proofs.results import Theorem
from emverify.proofs.tactics import Hint, Proof, noting


class Axiom:
    """One of the kernel's facts about ln and exp, ready for `Proof.use`."""

    def __init__(self, name: str) -> None:
        if name not in rules.AXIOMS:
            raise ProofError(f"there is no axiom {name!r}, only {', '.join(rules.AXIOMS)}")
        self.name, self.fact = name, rules.AXIOMS[name]
        self.given = sorted(self.fact.hypotheses, key=show)
        claim = self.fact.claim
        self.formula = Implies(And(*self.given), claim) if self.given else claim

    def __repr__(self) -> str:
        return repr(self.formula)

    def _repr_latex_(self) -> str:
        return self.formula._repr_latex_()


ln_bound, ln_product = Axiom("ln_bound"), Axiom("ln_product")
exp_positive, ln_exp = Axiom("exp_positive"), Axiom("ln_exp")


class Twin:
    """A false variant of a theorem: another claim, or the same one without a hypothesis.

    It must be false in the theorem's example, with `changes` made to the values.
    """

    def __init__(self, claim: Term | None = None, *, without: Term | None = None, **changes: Value):
        self.claim, self.without, self.changes = claim, without, changes

    def __repr__(self) -> str:
        claim = "the claim" if self.claim is None else f"“{self.claim}”"
        return claim if self.without is None else f"without “{self.without}”, {claim}"


class Proved(Theorem):
    """A statement, its proof, values that meet its hypotheses, and a false twin."""

    grade = "proved"

    def __init__(
        self,
        script: Callable[[Proof], Hint],
        formulas: Statement,
        example: Values,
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
        given, where, claim = formulas.hypotheses, formulas.where, formulas.claim
        proof = Proof([*given, *where], claim, self.formulas.symbols)
        steps = self.script(proof)
        with noting("the steps that the proof returns must give its claim"):
            fact = proof.derive(claim, () if steps is None else steps)
        return rules.conclude(self.name, given, claim, fact, where), proof.lines

    def __repr__(self) -> str:
        return "\n  ".join([super().__repr__(), *self.formulas.lines()])

    def _repr_latex_(self) -> str:
        return self.formulas._repr_latex_()

    def _stated(self) -> dict[str, Any]:
        return {"formulas": tuple(self.formulas.lines()), "latex": self.formulas.latex()}

    def _evidence(self, deep: bool) -> dict[str, Any]:
        own, used = (_ancestors(self.fact, through_lemmas=far) for far in (False, True))
        self.formulas.check_example(self.example)
        return {
            "scope": self.formulas.scope(),
            "assumes": tuple(sorted({f.name for f in used if f.rule == "axiom"})),
            "steps": tuple(self._proof[1]) or ("by arithmetic",),
            "lemmas": tuple(fact.name for fact in own if fact.rule == "theorem"),
            "obligations": len(_obligations(self.fact)),
            "example": _listed(self.example),
            "twin": self._rejected_twin(),
        }

    def _rejected_twin(self) -> str:
        """The twin must have a countermodel, and the same proof must not get it past the kernel."""
        twin, true = self.twin, self.formulas
        if twin.without is not None and twin.without not in set(true.hypotheses):
            raise ProofError(f"the twin is without {twin.without}, which is no hypothesis")
        hypotheses = [t for t in true.hypotheses if t is not twin.without]
        false = Statement(hypotheses, true.where, true.claim if twin.claim is None else twin.claim)
        values = {**self.example, **twin.changes}
        with noting("the twin must be false at the example's values, with its changes to them"):
            if false.holds_in(values) is not False:
                raise ProofError(f"the twin is not false at {_listed(values)}")
        try:
            self._run(false)
        except ProofError:
            return f"{twin} is false at {_listed(values)}"
        raise ProofError("the kernel accepted the false twin")


def proved(
    *,
    given: Sequence[Term] = (),
    where: Sequence[Term] = (),
    claim: Term,
    example: Values,
    twin: Twin,
) -> Callable[[Callable[[Proof], Hint]], Proved]:
    """Decorate a proof: a function that takes a `Proof` and returns its last steps."""
    if not isinstance(twin, Twin):
        raise ProofError("`twin` must be Twin(a false claim) or Twin(without=a hypothesis)")
    if isinstance(given, Term) or isinstance(where, Term):
        raise ProofError("`given` and `where` are lists of formulas")
    statement = Statement(list(given), list(where), claim)
    return lambda script: Proved(script, statement, example, twin)


def all_obligations(theorems: Sequence[Fact]) -> list[tuple[str, list[Obligation]]]:
    """What z3 checked for each of the theorems and of the lemmas below them, by name."""
    facts = [fact for t in theorems for fact in [*_ancestors(t, through_lemmas=True), t]]
    return [(f.name, _obligations(f)) for f in dict.fromkeys(facts) if f.rule == "theorem"]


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


def _listed(values: Values) -> str:
    return ", ".join(f"{name} = {repr(v).replace(chr(39), '')}" for name, v in values.items())
