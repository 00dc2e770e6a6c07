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
_unsat: set[str] = set()  # scripts that z3 has refuted: a false twin repeats most of its theorem's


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
        if self.script in _unsat:
            return "unsat"
        answer, _ = run(self.script)
        if answer == "unsat":
            _unsat.add(self.script)
        return answer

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


def run(script: str, terms: Sequence[str] = ()) -> tuple[str, list[str]]:
    """z3's answer and, if that is `sat`, its values for the terms.

    z3 can be slow to obey its own time limit, so it works in a thread that is not waited for then.
    That also keeps Ctrl-C out of z3's code, where it could be lost.
    """
    outcome: Future[tuple[str, list[str]]] = Future()

    def work() -> None:
        try:
            outcome.set_result(_checked(script, terms))
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=work, daemon=True).start()
    try:
        return outcome.result(TIME_LIMIT)
    except TimeoutError:
        return "unknown", []


def _checked(script: str, terms: Sequence[str]) -> tuple[str, list[str]]:
    solver = z3.SimpleSolver(ctx=z3.Context())  # a new context keeps the answer free of history
    solver.set("rlimit", RESOURCE_LIMIT)
    solver.set("timeout", int(1000 * TIME_LIMIT))
    solver.set("ctrl_c", False)  # or z3 would take Ctrl-C for itself, and answer `unknown`
    solver.from_string(script)
    answer = str(solver.check())
    if answer != "sat" or not terms:
        return answer, []
    probes = "".join(f"(assert (= {text} {text}))" for text in terms)
    parsed = list(z3.parse_smt2_string(script + probes, ctx=solver.ctx))[-len(terms) :]
    return answer, [str(solver.model().eval(p.arg(0), model_completion=True)) for p in parsed]
