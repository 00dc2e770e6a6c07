"""Obligations: quantifier-free SMT-LIB scripts. z3 checks the very text that is exported."""

import re
from collections.abc import Sequence
from concurrent.futures import Future
from threading import Thread

import z3

from emverify.proofs.kernel.syntax import Sort, signature
from emverify.proofs.kernel.terms import FOLDS, NAT, REAL, ProofError, Symbol, Term

RESOURCE_LIMIT = 2_000_000  # in z3's own steps, so that a run repeats on any machine
TIME_LIMIT = 20.0  # in seconds, for the arithmetic on huge numbers that z3 does not count


class Obligation:
    """A script that is `unsat` only if the premises entail the goal.

    Each fold becomes a constant, and ln and exp become unknown functions. That only forgets:
    the true values are one model among the script's, so `unsat` carries over to them.
    """

    def __init__(self, premises: Sequence[Term], goal: Term) -> None:
        self.premises, self.goal = premises, goal
        self.names: dict[object, str] = {}
        self._lines = dict.fromkeys(["(set-logic QF_UFNIRA)"])
        for premise in premises:
            self._add(f"(assert {self.text(premise, premise.sort)})")
        self._add(f"(assert (not {self.text(goal, goal.sort)}))")
        self.script = "\n".join([*self._lines, "(check-sat)", ""])

    def answer(self) -> str:
        """z3's answer: `unsat`, `sat` or `unknown`."""
        return run(self.script)[0]

    def _add(self, line: str) -> None:
        self._lines[line] = None

    def text(self, t: Term, wanted: Sort) -> str:
        """The term in SMT-LIB, as a value of the wanted sort."""
        if isinstance(t.op, int):
            return f"{t.op}.0" if wanted is REAL else str(t.op)
        if t.sort is NAT and wanted is REAL:
            return f"(to_real {self.text(t, NAT)})"
        if t.op in FOLDS:
            return self._declared(t, str(t.op), (t.sort,))
        sorts, head = signature(t.op, t.args), str(t.op)
        if isinstance(t.op, Symbol) or t.op in ("ln", "exp"):
            head = self._declared(t.op, getattr(t.op, "name", head), sorts)
        args = " ".join(map(self.text, t.args, sorts))
        text = f"({head} {args})" if args else head
        if t.sort is NAT and (isinstance(t.op, Symbol) or t.op in ("div", "mod")):
            self._add(f"(assert (<= 0 {text}))")
        return text

    def _declared(self, thing: object, hint: str, sorts: Sequence[Sort]) -> str:
        """The name of an unknown. Its number keeps it apart from all others and from SMT-LIB's."""
        if thing not in self.names:
            self.names[thing] = f"{re.sub('[^A-Za-z]', '', hint) or 'x'}_{len(self.names)}"
            domain = " ".join(sort.value for sort in sorts[:-1])
            self._add(f"(declare-fun {self.names[thing]} ({domain}) {sorts[-1].value})")
        return self.names[thing]


class Unproved(ProofError):
    """z3 found values against an obligation (`sat`), or gave no answer (`unknown`)."""

    def __init__(self, obligation: Obligation, answer: str) -> None:
        super().__init__(f"z3 answers {answer} for {obligation.goal}")
        self.obligation, self.answer = obligation, answer


def run(script: str) -> tuple[str, z3.Solver]:
    """z3's answer and its solver. A new context keeps the answer free of history.

    z3 can be slow to obey an interruption, so it works in a thread that is not waited for then.
    """
    solver = z3.SimpleSolver(ctx=z3.Context())
    solver.set("rlimit", RESOURCE_LIMIT)
    solver.set("ctrl_c", False)  # or z3 would take Ctrl-C for itself, and answer `unknown`
    solver.from_string(script)
    answer: Future[str] = Future()

    def check() -> None:
        try:
            answer.set_result(str(solver.check()))
        except z3.Z3Exception as error:
            answer.set_exception(error)

    Thread(target=check, daemon=True).start()
    try:
        return answer.result(TIME_LIMIT), solver
    except TimeoutError:
        return "unknown", solver
    finally:
        if not answer.done():
            solver.ctx.interrupt()
