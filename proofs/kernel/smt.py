"""Obligations: quantifier-free SMT-LIB scripts. z3 checks the very text that is exported."""

import re
from collections.abc import Sequence

import z3

from emverify.proofs.kernel.terms import FOLDS, NAT, REAL, Sort, Symbol, Term, signature

RESOURCE_LIMIT = 2_000_000  # in z3's own steps, so that a run repeats on any machine


class Obligation:
    """A script that is `unsat` only if the premises entail the goal.

    Each fold becomes a constant, and ln and exp become unknown functions. That only forgets:
    the true values are one model among the script's, so `unsat` carries over to them.
    """

    def __init__(self, premises: Sequence[Term], goal: Term) -> None:
        self.goal = goal
        self.names: dict[object, str] = {}
        self._lines = dict.fromkeys(["(set-logic QF_UFNIRA)"])
        for premise in premises:
            self._add(f"(assert {self._text(premise, premise.sort)})")
        self._add(f"(assert (not {self._text(goal, goal.sort)}))")
        self.script = "\n".join([*self._lines, "(check-sat)", ""])

    def answer(self) -> str:
        """z3's answer: `unsat`, `sat` or `unknown`. A new context keeps it free of history."""
        solver = z3.SimpleSolver(ctx=z3.Context())
        solver.set("rlimit", RESOURCE_LIMIT)
        solver.from_string(self.script)
        return str(solver.check())

    def _add(self, line: str) -> None:
        self._lines[line] = None

    def _text(self, t: Term, wanted: Sort) -> str:
        if isinstance(t.op, int):
            return f"{t.op}.0" if wanted is REAL else str(t.op)
        if t.sort is NAT and wanted is REAL:
            return f"(to_real {self._text(t, NAT)})"
        if t.op in FOLDS:
            return self._declared(t, str(t.op), (t.sort,))
        sorts, head = signature(t.op, t.args), str(t.op)
        if isinstance(t.op, Symbol) or t.op in ("ln", "exp"):
            head = self._declared(t.op, getattr(t.op, "name", head), sorts)
        args = " ".join(map(self._text, t.args, sorts))
        text = f"({head} {args})" if args else head
        if isinstance(t.op, Symbol) and t.sort is NAT:
            self._add(f"(assert (<= 0 {text}))")
        return text

    def _declared(self, thing: object, hint: str, sorts: Sequence[Sort]) -> str:
        """The name of an unknown. Its number keeps it apart from all others and from SMT-LIB's."""
        if thing not in self.names:
            self.names[thing] = f"{re.sub('[^A-Za-z]', '', hint) or 'x'}_{len(self.names)}"
            domain = " ".join(sort.value for sort in sorts[:-1])
            self._add(f"(declare-fun {self.names[thing]} ({domain}) {sorts[-1].value})")
        return self.names[thing]
