"""Writing proofs. Every step goes through the kernel, so a fault here cannot prove anything."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from emverify.proofs.hints import Hint as Hint
from emverify.proofs.hints import Scope, flatten
from emverify.proofs.hints import Step as Step
from emverify.proofs.kernel import rules
from emverify.proofs.kernel.printing import index_name
from emverify.proofs.kernel.rules import Fact
from emverify.proofs.kernel.terms import (
    BOOL,
    FOLDS,
    Operand,
    ProofError,
    Symbol,
    Term,
    body_at,
    index,
    make,
    substitute,
    term,
)
from emverify.proofs.lemmas import Lemma, bindings
from emverify.proofs.lemmas import Value as Value
from emverify.proofs.notation import show, subterms

_WRITTEN_OUT = 8  # a range of at most this numeral is read term by term


class Proof:
    """A proof under way. The hypotheses and open assumptions are known at every step.

    A ∀ is read at each open index that has its range, and at each index given as a hint.
    """

    def __init__(self, given: Sequence[Term], claim: Term, symbols: Iterable[Symbol] = ()) -> None:
        self.claim = claim
        self._symbols = set(symbols).union(claim.symbols, *(t.symbols for t in given))
        self.lines: list[str] = []
        self._given = tuple(given)
        self._scopes: tuple[Scope, ...] = ()
        self._unbound: dict[Symbol, str] = {}  # the lemma of each symbol that was given no value

    @contextmanager
    def each(self, n: Operand) -> Iterator[Term]:
        """Take any i < n."""
        with self._within(self._any_index(term(n))) as scope:
            self._note(f"for any {show(scope.formula)}:", outdent=1)
            yield scope.formula.args[0]

    @contextmanager
    def case(self, formula: Term) -> Iterator[None]:
        """Suppose a formula."""
        with self._within(Scope(formula)):
            self._note(f"if {show(formula)}:", outdent=1)
            yield

    def have(self, goal: Term, *hints: Hint) -> Step:
        """Show the goal by arithmetic."""
        return self._step(self.derive(goal, *hints), "arithmetic")

    def combine(self, goal: Term, *steps: Hint) -> Step:
        """Show the goal from these steps alone, which is easier on a solver than `have`."""
        facts = [self._here(step) for step in flatten(steps) if isinstance(step, Step)]
        return self._step(self._solve(_formula(goal), facts), "arithmetic")

    def use(self, lemma: Lemma, /, *hints: Hint, **values: Value) -> Step:
        """A lemma's claim, with values for its symbols. The hints must give its hypotheses.

        A symbol without a value stands for the one of that name in the theorem under proof.
        """
        if "fact" not in dir(lemma):
            raise ProofError(f"a lemma is a proved theorem or an axiom, and this is not: {lemma!r}")
        with noting(f"the lemma {lemma.name} is not proved"):
            fact = lemma.fact
        assumed = (symbol for scope in self._scopes for symbol in scope.formula.symbols)
        templates, missing = bindings(lemma, values, self._symbols, set(assumed))
        self._unbound |= dict.fromkeys(missing, lemma.name)
        fact = rules.instantiate(fact, templates)
        for hypothesis in lemma.given:
            with noting(f"{lemma.name} needs its hypothesis", hypothesis):
                fact = rules.cut(fact, self.derive(substitute(hypothesis, templates), *hints))
        return self._step(fact, lemma.name)

    def induct(
        self,
        n: Term,
        claim: Callable[[Term], Term],
        *hints: Hint,
        step: Callable[[Term, Step], Hint] = lambda m, hypothesis: (),
    ) -> Step:
        """Show claim(n) by induction. `step(m, hypothesis)` may add steps towards claim(m + 1)."""
        scope, m = self._any_index(n), index()
        base, rise, fact = rules.induction(claim(m()), m, n)
        with noting("in the base of the induction"):
            fact = rules.cut(fact, self.derive(base, *hints))
        i = scope.formula.args[0]
        before, after = body_at(rise, i).args
        with self._within(scope), self._within(Scope(before)):
            more = step(i, Step(rules.assume(before), self._scopes))
            with noting("in the step of the induction, from", before):
                risen = Step(self.derive(after, more, *hints), self._scopes)
        return self._step(rules.cut(fact, self._here(risen)), f"induction on {show(n)}")

    def termwise(self, goal: Term, *hints: Hint) -> Step:
        """Relate sums or products over one range by relating their terms: induction on the range.

        The range is that of the goal's first sum or product.
        """
        n = next((t.args[0] for t in subterms(_formula(goal)) if t.op in FOLDS - {"all"}), term(0))
        return self.induct(n, lambda m: _resized(goal, n, m), *hints)

    def derive(self, goal: Term, *hints: Hint) -> Fact:
        """The goal as a fact: take its ∀, → and "and" apart, and give the rest to z3."""
        goal = _formula(goal)
        facts, indices = self._known(hints)
        if known := [fact for fact in facts if fact.claim is goal]:
            return known[0]
        if goal.op == "all":
            with self._within(self._any_index(goal.args[0])) as scope:
                return scope.close(self.derive(body_at(goal, scope.formula.args[0]), *hints))
        if goal.op == "=>" and _quantified(goal.args[1]):
            with self._within(Scope(goal.args[0])) as scope:
                return scope.close(self.derive(goal.args[1], *hints))
        if goal.op == "and" and _quantified(goal):
            return rules.solve(goal, [self.derive(part, *hints) for part in goal.args])
        return self._solve(goal, [*facts, *self._instances(goal, facts, indices)])

    def _solve(self, goal: Term, facts: list[Fact]) -> Fact:
        try:
            return rules.solve(goal, facts)
        except ProofError as error:
            involved = goal.symbols.union(*(fact.claim.symbols for fact in facts))
            for symbol, lemma in self._unbound.items():
                if symbol in involved:
                    error.add_note(
                        f"{lemma} is used with no value for its {symbol}: add {symbol}=…"
                    )
            raise

    def _known(self, hints: Sequence[Hint]) -> tuple[list[Fact], list[Term]]:
        flat = list(flatten(hints))
        assumed = [*self._given, *(scope.formula for scope in self._scopes)]
        steps = [self._here(hint) for hint in flat if isinstance(hint, Step)]
        return [*map(rules.assume, assumed), *steps], [t for t in flat if isinstance(t, Term)]

    def _instances(self, goal: Term, facts: list[Fact], indices: list[Term]) -> list[Fact]:
        """The instances of each ∀ in sight, and the definition of each sum that unfolds."""
        found: dict[Term, list[Fact]] = {}
        formulas = [goal, *(fact.claim for fact in facts)]
        for formula in formulas:  # grows as instances are found
            for t in subterms(formula):
                if t.op in FOLDS and t not in found:
                    found[t] = self._readings(t, indices)
                    formulas += [fact.claim for fact in found[t]]
        return [fact for readings in found.values() for fact in readings]

    def _readings(self, fold: Term, indices: list[Term]) -> list[Fact]:
        n = fold.args[0]
        short = isinstance(n.op, int) and n.op <= _WRITTEN_OUT
        if fold.op == "all":
            opened = [s.i() for s in self._scopes if s.i and s.formula.args[1] is n]
            listed = map(term, range(n.op)) if isinstance(n.op, int) and short else ()
            return [rules.specialise(fold, i) for i in [*opened, *indices, *listed]]
        unfolds = short or (n.op == "+" and n.args[1] is term(1))
        return [rules.unfold(fold)] if unfolds else []

    def _here(self, step: Step) -> Fact:
        """The step's fact, closed over each scope that has ended since."""
        fact = step.fact
        for scope in reversed(step.scopes):
            fact = fact if scope in self._scopes else scope.close(fact)
        return fact

    def _any_index(self, n: Term) -> Scope:
        symbols = self._symbols.union(*(scope.formula.symbols for scope in self._scopes))
        i = index(index_name(n, {symbol.name for symbol in symbols}))
        return Scope(i() < n, i)

    @contextmanager
    def _within(self, scope: Scope) -> Iterator[Scope]:
        self._scopes += (scope,)
        try:
            yield scope
        finally:
            self._scopes = self._scopes[:-1]

    def _step(self, fact: Fact, reason: str) -> Step:
        self._note(f"{show(fact.claim)}   by {reason}")
        return Step(fact, self._scopes)

    def _note(self, line: str, outdent: int = 0) -> None:
        self.lines.append("  " * (len(self._scopes) - outdent) + line)


@contextmanager
def noting(*context: object) -> Iterator[None]:
    """Say, in a `ProofError` of the block, what was being shown."""
    try:
        yield
    except ProofError as error:
        error.add_note(" ".join(map(str, context)))
        raise


def _formula(goal: Term) -> Term:
    if not isinstance(goal, Term) or goal.sort is not BOOL:
        raise ProofError(f"a goal is a formula, such as a <= b, and “{goal}” is none")
    return goal


def _quantified(formula: Term) -> bool:
    return any(t.op == "all" for t in subterms(formula))


def _resized(t: Term, n: Term, m: Term) -> Term:
    """The term with its outermost folds over n cut short at m."""
    if t.op in FOLDS:
        return make(str(t.op), m, t.args[1]) if t.args[0] is n and t.op != "all" else t
    return make(t.op, *(_resized(arg, n, m) for arg in t.args)) if isinstance(t.op, str) else t
