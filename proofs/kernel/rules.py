"""The rules of inference. Nothing else makes a `Fact`.

Every rule keeps one invariant: whatever values the symbols have, if a fact's hypotheses are true
then so is its claim.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from emverify.proofs.kernel import definitions
from emverify.proofs.kernel.smt import Obligation, Unproved
from emverify.proofs.kernel.syntax import fits
from emverify.proofs.kernel.terms import (
    BOOL,
    NAT,
    ProofError,
    Symbol,
    Template,
    Term,
    bind,
    body_at,
    index,
    make,
    substitute,
    term,
)


@dataclass(frozen=True, eq=False, init=False)
class Fact:
    """hypotheses ⊢ claim, with the rule and the facts that it came from."""

    hypotheses: frozenset[Term]
    claim: Term
    rule: str
    parents: tuple[Fact, ...]
    name: str  # of an axiom or a theorem
    obligations: tuple[Obligation, ...]  # what z3 checked for this rule

    def __init__(self) -> None:
        raise ProofError("only the kernel's rules make facts")


def _fact(
    rule: str,
    hypotheses: Iterable[Term],
    claim: Term,
    *parents: Fact,
    name: str = "",
    obligations: Iterable[Obligation] = (),
) -> Fact:
    fact, hypotheses = object.__new__(Fact), frozenset(hypotheses)
    if any(t.sort is not BOOL or t.loose for t in (claim, *hypotheses)):
        raise ProofError("a hypothesis or a claim must be a whole formula")
    vars(fact).update(hypotheses=hypotheses, claim=claim, rule=rule, parents=parents)
    vars(fact).update(name=name, obligations=tuple(obligations))
    return fact


_u, _v = Symbol("u")(), Symbol("v")()
_ln_u, _ln_v, _exp_u = make("ln", _u), make("ln", _v), make("exp", _u)
# All that is assumed. Only the natural logarithm and its inverse satisfy these four.
AXIOMS = {
    name: _fact("axiom", hypotheses, claim, name=name)
    for name, hypotheses, claim in [
        ("ln_bound", [_u > 0], _ln_u <= _u - 1),
        ("ln_product", [_u > 0, _v > 0], make("=", make("ln", _u * _v), _ln_u + _ln_v)),
        ("exp_positive", [], _exp_u > 0),
        ("ln_exp", [], make("=", make("ln", _exp_u), _u)),
    ]
}


def assume(formula: Term) -> Fact:
    """A ⊢ A."""
    return _fact("assume", [formula], formula)


def discharge(fact: Fact, formula: Term) -> Fact:
    """From Γ, A ⊢ B to Γ ⊢ A → B."""
    return _fact("discharge", fact.hypotheses - {formula}, make("=>", formula, fact.claim), fact)


def cut(fact: Fact, support: Fact) -> Fact:
    """From Γ, A ⊢ B and Δ ⊢ A to Γ, Δ ⊢ B."""
    hypotheses = (fact.hypotheses - {support.claim}) | support.hypotheses
    return _fact("cut", hypotheses, fact.claim, fact, support)


def generalise(fact: Fact, i: Symbol, size: Term) -> Fact:
    """From Γ, i < n ⊢ A(i) to Γ ⊢ ∀ i < n: A(i), if neither Γ nor n mentions i."""
    rest = fact.hypotheses - {i() < size}
    if i.sort is not NAT or any(i in t.symbols for t in (size, *rest)):
        raise ProofError(f"{i.name} is not an arbitrary index")
    return _fact("generalise", rest, bind("all", size, i, fact.claim), fact)


def specialise(formula: Term, i: Term) -> Fact:
    """⊢ (∀ j < n: A(j)) → i < n → A(i)."""
    if formula.op != "all":
        raise ProofError("only a ∀ can be specialised")
    instance = make("=>", i < formula.args[0], body_at(formula, i))
    return _fact("specialise", [], make("=>", formula, instance))


def instantiate(fact: Fact, templates: Mapping[Symbol, Template]) -> Fact:
    """Substitute for symbols, in the hypotheses and the claim alike."""
    for symbol, (parameters, body) in templates.items():
        distinct = {p for p in parameters if p.sort is NAT and p.arity == 0}
        shaped = len(parameters) == len(distinct) == symbol.arity
        if not shaped or body.loose or not fits(body.sort, symbol.sort):
            raise ProofError(f"{symbol.name} cannot stand for that")
    hypotheses = [substitute(t, templates) for t in fact.hypotheses]
    return _fact("instantiate", hypotheses, substitute(fact.claim, templates), fact)


def unfold(fold: Term) -> Fact:
    """The definition of a sum, a product or a maximum, over a numeral or a range n + 1."""
    if fold.op not in ("sum", "product", "max"):
        raise ProofError("only a sum, a product or a maximum can be unfolded")
    size, body = fold.args
    if size is term(0):
        return _fact("unfold", [], make("=", fold, 1 if fold.op == "product" else 0))
    if isinstance(size.op, int):
        before = term(size.op - 1)
    elif size.op == "+" and size.args[1] is term(1):
        before = size.args[0]
    else:
        raise ProofError("the range must be a numeral or n + 1")
    rest, last = make(str(fold.op), before, body), body_at(fold, before)
    whole = {"sum": rest + last, "product": rest * last}
    value = whole.get(str(fold.op), make("ite", rest < last, last, rest))
    return _fact("unfold", [], make("=", fold, value))


def induction(claim: Term, m: Symbol, n: Term) -> tuple[Term, Term, Fact]:
    """For A(m): the base A(0), the step ∀ m < n: A(m) → A(m + 1), and base, step ⊢ A(n)."""
    family, i = bind("all", n, m, claim), index()
    base = body_at(family, 0)
    step = bind("all", n, i, make("=>", body_at(family, i()), body_at(family, i() + 1)))
    return base, step, _fact("induction", [base, step], body_at(family, n))


def solve(goal: Term, facts: Sequence[Fact]) -> Fact:
    """The goal, if z3 finds that the facts' claims entail it."""
    hypotheses = [t for fact in facts for t in fact.hypotheses]
    obligation = Obligation([fact.claim for fact in facts], assume(goal).claim)
    if (answer := obligation.answer()) != "unsat":
        raise Unproved(obligation, answer)
    return _fact("solve", hypotheses, goal, *facts, obligations=[obligation])


def conclude(
    name: str, given: Sequence[Term], claim: Term, fact: Fact, where: Sequence[Term] = ()
) -> Fact:
    """The theorem given, where ⊢ claim, if the fact shows no less and `where` only defines."""
    hypotheses = {*given, *where}
    if fact.claim is not claim or not fact.hypotheses <= hypotheses:
        raise ProofError("the proof does not end in the statement")
    obligations = definitions.check(where)
    return _fact("theorem", hypotheses, claim, fact, name=name, obligations=obligations)
