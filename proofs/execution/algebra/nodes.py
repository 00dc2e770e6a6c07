"""Real-valued operations, recorded and not yet expanded. Equal operations are one node.

A logarithm or an inverse is built only where the path has shown it to be defined, and all that is
said of a node holds wherever it is defined.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from itertools import product
from operator import attrgetter
from typing import Any

from flint import arb, fmpq

from emverify.proofs.execution.context import current, refuse

# A set of signs is a sum of these.
NEGATIVE, ZERO, POSITIVE = 1, 2, 4
ANY = NEGATIVE | ZERO | POSITIVE
_SIGNS = {NEGATIVE: -1, ZERO: 0, POSITIVE: 1}


def sign_of(x: Any) -> int:
    return POSITIVE if x > 0 else NEGATIVE if x < 0 else ZERO


def _table(operation: Callable[[int, int], int]) -> list[list[int]]:
    """The signs that the operation can give, for each two sets of signs."""

    def results(a: int, b: int) -> int:
        xs, ys = ([k * x for s, x in _SIGNS.items() if s & m for k in (1, 2)] for m in (a, b))
        return sum({sign_of(operation(x, y)) for x, y in product(xs, ys)})

    return [[results(a, b) for b in range(8)] for a in range(8)]


PLUS, TIMES, LARGER = _table(int.__add__), _table(int.__mul__), _table(max)


class Node:
    """`value` is a constant's rational or a variable's name. `fixed`: no variable is below it."""

    __slots__ = ("args", "fixed", "number", "op", "signs", "value")

    def __init__(self, op: str, args: tuple["Node", ...], signs: int, value: Any, number: int):
        self.op, self.args, self.signs, self.value, self.number = op, args, signs, value, number
        self.fixed: bool = args[0].fixed and args[-1].fixed if args else op != "variable"


def _node(op: str, args: tuple[Node, ...], signs: int, value: Any = None, name: Any = None) -> Node:
    execution = current.get()
    execution.spend(4)
    key = op, args, signs, name
    node = execution.nodes.get(key)
    if node is None:
        node = execution.nodes[key] = Node(op, args, signs, value, len(execution.nodes))
    return node


def constant(x: int | fmpq) -> Node:
    if isinstance(x, int):
        return _node("constant", (), sign_of(x), fmpq(x), (x, 1))
    return _node("constant", (), sign_of(x), x, (int(x.p), int(x.q)))


def variable(name: str, signs: int) -> Node:
    return _node("variable", (), signs, name, name)


def pi() -> Node:
    return _node("pi", (), POSITIVE)


def add(a: Node, b: Node) -> Node:
    if a.signs == ZERO or b.signs == ZERO:
        return b if a.signs == ZERO else a
    if a.op == b.op == "constant":
        return constant(a.value + b.value)
    return _node("add", (a, b) if a.number < b.number else (b, a), PLUS[a.signs][b.signs])


def multiply(a: Node, b: Node) -> Node:
    if a.op == "constant":
        a, b = b, a
    if b.op == "constant":
        if b.signs == ZERO or b.value == 1:
            return b if b.signs == ZERO else a
        if a.op == "constant":
            return constant(a.value * b.value)
    signs = TIMES[a.signs][b.signs] & (ZERO | POSITIVE if a is b else ANY)
    return _node("multiply", (a, b) if a.number < b.number else (b, a), signs)


def negate(a: Node) -> Node:
    return multiply(a, constant(-1))


def subtract(a: Node, b: Node) -> Node:
    if b.signs == ZERO:
        return a
    return constant(0) if a is b else add(a, negate(b))


def inverse(a: Node) -> Node:
    if a.signs == ZERO:
        refuse("a branch that could not be ruled out divides by zero")
    return constant(1 / a.value) if a.op == "constant" else _node("inverse", (a,), a.signs & ~ZERO)


def log(a: Node) -> Node:
    if not a.signs & POSITIVE:
        refuse("a branch that could not be ruled out has an undefined logarithm")
    if a.op == "constant":
        return constant(0) if a.value == 1 else _node("log", (a,), sign_of(a.value - 1))
    return a.args[0] if a.op == "exp" else _node("log", (a,), ANY)


def exp(a: Node) -> Node:
    if a.signs == ZERO:
        return constant(1)
    return _node("exp", (a,), POSITIVE)


def maximum(a: Node, b: Node) -> Node:
    """It stays unopened for as long as it may cancel, as the shift in log-sum-exp does."""
    if a is b:
        return a
    if a.op == b.op == "constant":
        return a if a.value > b.value else b
    node = _node("maximum", (a, b), LARGER[a.signs][b.signs])
    places = current.get().places
    if node not in places:
        places[node] = current.get().place()
    return node


def absolute(a: Node) -> Node:
    if not a.signs & NEGATIVE:
        return a
    return maximum(a, negate(a)) if a.signs & POSITIVE else negate(a)


def below(root: Node, done: Container[Node], *, maxima: bool = True) -> list[Node]:
    """The nodes that `root` needs and that are not done, each after its arguments."""
    found, pending = set[Node](), [root]
    while pending:
        node = pending.pop()
        if node not in found and node not in done:
            found.add(node)
            if maxima or node.op != "maximum":
                pending += node.args
    current.get().spend(2 * len(found))
    return sorted(found, key=attrgetter("number"))


_BUILD: dict[str, Callable[..., Node]] = {
    build.__name__: build for build in (add, multiply, inverse, log, exp, maximum)
}


def replaced(root: Node, old: Node, new: Node) -> Node:
    """`root`, with `new` in the place of `old`."""
    images = {old: new}
    for node in below(root, images):
        if not images.keys().isdisjoint(node.args):
            images[node] = _BUILD[node.op](*(images.get(a, a) for a in node.args))
    return images.get(root, root)


_ON_BALLS: dict[str, Callable[..., arb]] = {
    "add": arb.__add__,
    "multiply": arb.__mul__,
    "inverse": lambda x: 1 / x,
    "log": arb.log,
    "exp": arb.exp,
    "maximum": arb.max,
    "pi": arb.pi,
}


class NodeValues:
    """An interval around each node's value, given the variables'."""

    def __init__(self, variables: Mapping[Node, arb] | Iterable[tuple[Node, arb]] = ()) -> None:
        self.balls = dict(variables)

    def __call__(self, root: Node) -> arb:
        balls = self.balls
        if root not in balls:
            for node in below(root, balls):
                if node.op == "constant":
                    balls[node] = arb(node.value)
                else:
                    balls[node] = _ON_BALLS[node.op](*map(balls.__getitem__, node.args))
        return balls[root]
