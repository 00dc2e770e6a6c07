"""A helper such as `log_add(a, b)` branches, and gives the same value either way.

Each call would double the paths. So its own paths are followed at once, and joined if they agree.
"""

import dis
from collections.abc import Callable
from functools import wraps
from types import FunctionType, ModuleType
from typing import Any

from emverify.proofs.execution.algebra import nodes
from emverify.proofs.execution.algebra.nodes import POSITIVE, ZERO, Node
from emverify.proofs.execution.algebra.paths import Decision, Route
from emverify.proofs.execution.context import current
from emverify.proofs.execution.standins.libraries import home, is_constant
from emverify.proofs.execution.standins.scalars import NUMBERS, Symbolic

MAX_PATHS = 6
_EFFECTS = ("STORE_", "DELETE_", "IMPORT_", "YIELD", "RETURN_GEN", "MAKE_FUNCTION")


def is_branching_formula(function: FunctionType) -> bool:
    """Whether it compares, changes nothing but its own variables, and calls only libraries."""
    operations = {step.opname for step in dis.get_instructions(function)}
    effects = [op for op in operations if op.startswith(_EFFECTS) and "_FAST" not in op]
    used = (function.__globals__.get(name) for name in function.__code__.co_names)
    return (
        "COMPARE_OP" in operations
        and not (effects or function.__closure__ or vars(function))
        and is_constant((*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()))
        and all(is_constant(x) or _is_mathematics(x) for x in used)
    )


def _is_mathematics(x: object) -> bool:
    return (callable(x) or isinstance(x, ModuleType)) and home(x) in ("math", "numpy")


def merged(function: FunctionType) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        execution = current.get()
        route, start = execution.route, len(execution.steps)
        if options or not all(isinstance(x, NUMBERS) for x in args):
            return function(*args, **options)
        try:
            found = _agreed(function, args, route)
        finally:
            execution.route = route
        if found is not None:
            return found
        del execution.steps[start:]
        return function(*args)

    return call


def _agreed(function: FunctionType, args: tuple[Any, ...], route: Any) -> Any:
    """The value of all paths, or None. The steps that stay recorded are the sample point's."""
    execution, values = current.get(), []
    scripts: list[list[Decision]] = [[]]
    for script in scripts:
        execution.route = inner = Route.fork(route, script)
        recorded = len(execution.steps)
        try:
            values.append(function(*args))
        except Exception:
            return None
        if script:
            del execution.steps[recorded:]
        scripts += inner.others
        if len(scripts) > MAX_PATHS:
            return None
    first, *others = values
    if not others:
        return first
    if not all(isinstance(x, Symbolic) and isinstance(x.exact, Node) for x in values):
        return None
    given: set[Any] = {x.exact for x in args if isinstance(x, Symbolic)}
    if not all(map(_is_defined, nodes.below(first.exact, given))):
        return None
    differences = (route.tests(nodes.subtract(first.exact, x.exact), needed=False) for x in others)
    same = all(type(x) is type(first) for x in others) and all(d.sign == ZERO for d in differences)
    return first if same else None


def _is_defined(node: Node) -> bool:
    """Whether that is so without what a branch has told."""
    if node.op == "log":
        return node.args[0].signs == POSITIVE
    return node.op != "inverse" or not node.args[0].signs & ZERO
