"""The search for parameters that lead down a path and show a difference. It is not trusted."""

import math
from collections.abc import Iterator, Sequence
from random import Random

from flint import arb

from emverify.proofs.execution.algebra import nodes
from emverify.proofs.execution.algebra.nodes import POSITIVE, ZERO, Node, NodeValues, sign_of
from emverify.proofs.execution.algebra.paths import Decision
from emverify.proofs.execution.tasks import Demand, Variables

Point = dict[Node, float]
SMALLEST = 1e-307
_FACTORS = (0.5, 0.1, 1e-3, 1e-7, 1e-13, 1e-20, 1e-40, 1e-110, 1e-160, 1e-240, 1e-305)


def sample(variables: Variables, seed: int = 0) -> Point:
    """Ordinary values without ties. Each row sums to 1 in floats too."""
    random, point = Random(seed), Point()
    for row in variables.rows:
        weights = [random.uniform(1, 4) for _ in row]
        shares = [round(w / sum(weights) * 2**16) / 2**16 for w in weights[1:]]
        point |= dict(zip(row, [1 - sum(shares), *shares], strict=True))
    for x in variables.others:
        point[x] = round(
            random.uniform(0.75, 1.75) if x.signs == POSITIVE else random.uniform(-1.5, 1.5), 3
        )
    return point


def enclosures(variables: Variables, point: Point) -> NodeValues:
    """A short float is its decimal. The largest entry of a row takes up what it lacks of 1."""
    balls = {x: arb(repr(v) if float(f"{v:.12g}") == v else v) for x, v in point.items()}
    for row in variables.rows:
        largest = max(row, key=point.__getitem__)
        balls[largest] = 1 - sum(balls[x] for x in row if x is not largest)
    return NodeValues(balls)


def shortfall(demands: Sequence[Demand], tolerance: float) -> Node:
    """It is positive where some demand is missed by more than the tolerance."""
    worst, share = nodes.constant(-1), nodes.inverse(nodes.constant(round(1 / tolerance)))
    for _, got, want, signs, floor in demands:
        miss = nodes.subtract(want, got)
        scale = nodes.add(nodes.absolute(want), nodes.constant(floor))
        miss = nodes.absolute(miss) if signs == ZERO else miss
        worst = nodes.maximum(worst, nodes.subtract(miss, nodes.multiply(share, scale)))
    return worst


class WitnessSearch:
    """Meets one condition after another, by moving along lines and bisecting them."""

    def __init__(self, variables: Variables) -> None:
        self.variables, self.random = variables, Random(0)

    def find(self, point: Point, conditions: Sequence[Decision], met: int = 0) -> Point | None:
        """A point that meets all the conditions, from one that meets the first `met`."""
        while met < len(conditions):
            values = enclosures(self.variables, point)
            while met < len(conditions) and meets(values, conditions[met]):
                met += 1
            if met < len(conditions):
                moved = next(self._moves(point, conditions[:met], conditions[met]), None)
                if moved is None:
                    return None
                point, met = moved, met + 1
        return point

    def simplest(self, point: Point, conditions: Sequence[Decision]) -> Point:
        """The same with as few digits as still meet the conditions."""
        rounded = (self._rounded(point, digits) for digits in (1, 2, 4, 8, 12))
        return next((p for p in rounded if self._all(p, conditions)), point)

    def scattered(self, point: Point) -> Iterator[Point]:
        """Points with several small entries, whose products floats can still hold."""
        for factor in _FACTORS[2:] * 40:
            least = self.random.choice([0.2, 0.98])
            chosen = [x for x in point if self.random.random() < 0.5]
            yield self._changed(point, {x: factor ** self.random.uniform(least, 1) for x in chosen})

    def _all(self, point: Point, conditions: Sequence[Decision]) -> bool:
        values = enclosures(self.variables, point)
        return all(meets(values, condition) for condition in reversed(conditions))

    def _moves(self, point: Point, kept: Sequence[Decision], goal: Decision) -> Iterator[Point]:
        here = sign_of(enclosures(self.variables, point)(goal.node))
        leaves = Decision(goal.node, nodes.ANY & ~here)
        beyond = []
        for target in self._targets(point):
            if self._all(target, [leaves]):
                if self._all(target, [*kept, goal]):
                    yield target
                beyond.append(target)
        for target in beyond[:6]:
            crossing = [goal] if self._all(target, [goal]) else [leaves]
            first = self._edge(point, target, 0, 1, crossing)
            edge = self._between(point, target, first)
            for near in edge, self._rounded(edge, 12), self._rounded(edge, 2):
                if self._all(near, [*kept, goal]):
                    yield self._inside(point, target, first, near, [*kept, goal])

    def _inside(
        self, a: Point, b: Point, first: float, edge: Point, conditions: Sequence[Decision]
    ) -> Point:
        """Away from the edge, where floats might fall on either side."""
        last = self._edge(a, b, 1, first, conditions)
        middle = self._between(a, b, (first + last) / 2)
        return middle if self._all(middle, conditions) else edge

    def _edge(
        self, a: Point, b: Point, out: float, within: float, conditions: Sequence[Decision]
    ) -> float:
        for _ in range(54):
            middle = (out + within) / 2
            if self._all(self._between(a, b, middle), conditions):
                within = middle
            else:
                out = middle
        return within

    def _targets(self, point: Point) -> Iterator[Point]:
        """Mild changes first: of one variable, of a few, and of all."""
        for factor in _FACTORS:
            for x in point:
                yield self._changed(point, {x: factor})
                if x in self.variables.others and factor > 1e-20:
                    yield self._changed(point, {x: 1 / factor})
        for factor in _FACTORS:
            for share in 0.3, 0.3, 0.3, 0.6, 0.6, 1, 1, 1:
                chosen = (x for x in point if self.random.random() < share)
                yield self._changed(
                    point, {x: factor ** self.random.uniform(0, 1.5) for x in chosen}
                )
            if factor < 0.5:  # everything close together
                yield {x: v if x.signs == POSITIVE else v * factor for x, v in point.items()}

    def _changed(self, point: Point, factors: dict[Node, float]) -> Point:
        def moved(x: Node, value: float, factor: float) -> float:
            if x.signs == POSITIVE:
                return max(value * factor, 1e-100 if x in self.variables.others else SMALLEST)
            return value + math.log(max(factor, SMALLEST))

        return self._normalised(point | {x: moved(x, point[x], f) for x, f in factors.items()})

    def _between(self, a: Point, b: Point, t: float) -> Point:
        def value(x: Node) -> float:
            return a[x] ** (1 - t) * b[x] ** t if x.signs == POSITIVE else a[x] + t * (b[x] - a[x])

        return self._normalised({x: value(x) for x in a})

    def _normalised(self, point: Point) -> Point:
        for row in self.variables.rows:
            whole = sum(point[x] for x in row)
            point |= {x: max(point[x] / whole, SMALLEST) for x in row}
        return point

    def _rounded(self, point: Point, digits: int) -> Point:
        rounded = {x: float(f"{value:.{digits}g}") for x, value in point.items()}
        for row in self.variables.rows:
            largest = max(row, key=point.__getitem__)
            rounded[largest] = 1 - sum(rounded[x] for x in row if x is not largest)
            if rounded[largest] <= 0:
                return point
        return rounded


def meets(values: NodeValues, condition: Decision) -> bool:
    ball = values(condition.node)
    return bool(ball.is_finite() and sign_of(ball) & condition.signs)
