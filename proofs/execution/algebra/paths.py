"""One way through the branches of a function, and what is known along it.

A branch is left out only if its condition is shown to be impossible. Every other one is taken in
some run, whether or not an input is known that leads there.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flint import fmpq

from emverify.proofs.execution.algebra import linear, nodes, ties
from emverify.proofs.execution.algebra.factors import FactorTable, Monomial, monomial, power_signs
from emverify.proofs.execution.algebra.forms import ClosedForms
from emverify.proofs.execution.algebra.nodes import (
    ANY,
    NEGATIVE,
    POSITIVE,
    TIMES,
    ZERO,
    Node,
    NodeValues,
    sign_of,
)
from emverify.proofs.execution.context import SourceLine, TooMuchWork, current, refuse, untraced

NEGLIGIBLE = fmpq(1, 10**290)  # a count that the checker lets underflow


class Decision(NamedTuple):
    """The node has one of these signs. `usual`: that is so at the sample point."""

    node: Node
    signs: int
    usual: bool = True
    place: SourceLine | None = None


class SignTest(NamedTuple):
    """A node has the sign of `sign` times the product `key`, whose exponents are 1 or 2."""

    sign: int
    key: Monomial


class SignTests:
    """The part of each node's closed form whose sign is not evident."""

    def __init__(self, rows: Sequence[Sequence[Node]]) -> None:
        self.factors = FactorTable(rows)
        self.forms = ClosedForms(self.factors)
        self._tests: dict[tuple[Node, bool], SignTest] = {}

    def __call__(self, node: Node, *, needed: bool) -> SignTest:
        """Unless it is `needed`, a form that is too large is left as an atom of unknown sign."""
        if (node, needed) not in self._tests:
            try:
                self._tests[node, needed] = self._expanded(node)
            except TooMuchWork:
                if needed or current.get().doubt:
                    raise
                atom = self.factors.atom(("unexpanded", node), ANY)
                self._tests[node, needed] = SignTest(POSITIVE, ((atom, 1),))
        return self._tests[node, needed]

    def _expanded(self, node: Node) -> SignTest:
        if node.fixed and (sign := sign_of(NodeValues()(node))) != ZERO:
            return SignTest(sign, ())
        for m, c in self.forms.signed(node).items():
            powers = []
            for f, e in m:
                if power_signs(self.factors[f].signs, e) != POSITIVE:
                    sign, pieces = self.factors.irreducible(f)
                    c *= sign ** int(e % 2)
                    powers += [(g, k * e) for g, k in pieces]
            unsure = (
                p
                for p in monomial(powers)
                if power_signs(self.factors[p[0]].signs, p[1]) != POSITIVE
            )
            return SignTest(sign_of(c), tuple((f, 1 if e % 2 else 2) for f, e in unsure))
        return SignTest(ZERO, ())


class Route:
    """Follows `script`, and then the sample point. `others` are the scripts that it passed by."""

    def __init__(self, tests: SignTests, sample: NodeValues, script: Sequence[Decision]) -> None:
        self.tests, self.sample, self.script = tests, sample, script
        self.decisions: list[Decision] = []
        self.others: list[list[Decision]] = []
        self.large: Sequence[Node] = ()  # taken to be above `NEGLIGIBLE`
        self._known: dict[Monomial, int] = {}
        self._assumed: list[Node] = []

    def fork(self, script: Sequence[Decision]) -> "Route":
        """A new route that starts from what is known here."""
        other = Route(self.tests, self.sample, script)
        other._known, other._assumed = dict(self._known), list(self._assumed)
        other.large = self.large
        return other

    def assume_positive(self, assumed: Iterable[Node]) -> None:
        self._assumed += assumed

    def turn(self) -> SourceLine | None:
        """The last branch at which the path left the sample point's."""
        return next((d.place for d in reversed(self.decisions) if not d.usual), None)

    def holds(self, node: Node, signs: int) -> bool:
        """Whether the node has one of these signs. If it may or may not, this is a branch."""
        if _settles(node.signs, signs):
            return bool(node.signs & signs)
        return self._decide(node, signs, current.get().place())

    @untraced
    def _decide(
        self, node: Node, signs: int, place: SourceLine | None, inner: bool = False
    ) -> bool:
        if sign := self._guard_sign(node):
            return bool(sign & signs)
        node, test, possible = self._opened(node, signs, needed=False)
        if possible == ZERO and not inner:
            current.get().steps.append(None)
        if _settles(possible, signs):
            return bool(possible & signs)
        sides = possible & signs, possible & ~signs
        if len(self.decisions) < len(self.script):
            decision = self.script[len(self.decisions)]
            if decision.node is not node or decision.signs not in sides:
                refuse("it does not do the same when it is called again")
        else:
            taken, other = sides if sign_of(self.sample(node)) & signs else sides[::-1]
            decision = Decision(node, taken, True, place)
            self.others.append([*self.decisions, Decision(node, other, False, place)])
        self.decisions.append(decision)
        self._known[test.key] = TIMES[test.sign][decision.signs]
        return bool(decision.signs & signs)

    def _guard_sign(self, node: Node) -> int | None:
        """The sign of ±x + c, if x is one of the `large` and the constant c is negligible."""
        if not self.large or node.op != "add":
            return None
        c, rest = sorted(node.args, key=lambda part: part.op != "constant")
        if c.op != "constant" or abs(c.value) > NEGLIGIBLE:
            return None
        for x in self.large:
            for sign, gap in (POSITIVE, nodes.subtract(rest, x)), (NEGATIVE, nodes.add(rest, x)):
                if self.sample(gap).contains(0) and self.tests(gap, needed=False).sign == ZERO:
                    return sign
        return None

    def _opened(self, node: Node, signs: int, *, needed: bool) -> tuple[Node, SignTest, int]:
        """The node with the maxima opened that its sign depends on, and its possible signs."""
        while True:
            current.get().spend(15)
            test = self.tests(node, needed=needed)
            possible = self._possible(test) & node.signs
            if not _settles(possible, signs) and self._assumed:
                assumed = self.tests(self._assumed.pop(), needed=False)
                if assumed.key:
                    self._known[assumed.key] = assumed.sign
                continue
            maxima = self.tests.factors.maxima(f for f, _ in test.key)
            if maxima and not _settles(possible, signs):
                maxima &= set(nodes.below(node, ()))
            if _settles(possible, signs) or not maxima:
                return node, test, possible
            last = max(maxima, key=lambda m: m.number)
            a, b = last.args
            second = self._decide(
                nodes.subtract(b, a), POSITIVE, current.get().places[last], inner=True
            )
            node = nodes.replaced(node, last, b if second else a)

    def _possible(self, test: SignTest) -> int:
        signs = POSITIVE
        for f, e in test.key:
            own = self.tests.factors[f].signs & self._known.get(((f, 1),), ANY)
            signs = TIMES[signs][power_signs(own, e)]
        return TIMES[test.sign][signs & self._known.get(test.key, ANY)]

    def unproved(self, claims: Sequence[tuple[Node, int]]) -> list[int]:
        """Which of the claims, each that a node has one of some signs, may fail here."""
        left, failures = [], []
        for k, (node, signs) in enumerate(claims):
            if node.signs & ~signs:
                _, test, possible = self._opened(node, signs, needed=True)
                if possible & ~signs and not (signs & ZERO and self._is_tied(test)):
                    left.append(k)
                    failures.append((test.key, TIMES[test.sign][possible & ~signs]))
        return [] if left and self.excludes(failures) else left

    def _is_tied(self, test: SignTest) -> bool:
        """Whether it is 0 because of the equalities that hold on this path."""
        keys = [key for key, signs in self._known.items() if signs == ZERO]
        for node in (decision.node for decision in self.decisions if decision.signs == ZERO):
            if any(f in self.tests.forms.exponents for f in self.tests.factors.generators):
                exponential = nodes.subtract(nodes.exp(node), nodes.constant(1))
                keys.append(self.tests(exponential, needed=False).key)
        zeros = list(dict.fromkeys(key[0][0] for key in keys if len(key) == 1))
        return bool(zeros) and any(
            ties.vanishes_with(self.tests.factors, f, zeros) for f, _ in test.key
        )

    def excludes(self, one_of: Sequence[linear.Product] = ()) -> bool:
        """Whether no parameters lead down this path, or none that also meet one of these."""
        if linear.in_logarithms(self.tests.factors, self._known.items(), one_of):
            return True
        return linear.in_sums([(d.node, d.signs) for d in self.decisions])


def _settles(possible: int, signs: int) -> bool:
    return not possible & signs or not possible & ~signs
