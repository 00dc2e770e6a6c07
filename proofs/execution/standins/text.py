"""The text of a value holds its digits. So there is none, but a blank where it is only shown."""

import ast
import linecache
from collections.abc import Callable
from typing import Any

from emverify.proofs.execution.context import current

_SHOWING = {"print", "debug", "info", "warning", "warn"}
_WRITING = {"str", "repr", "format", "join", "map", "float"}


def as_text(write: Callable[..., str]) -> Callable[..., str]:
    """`calls.py` sees to it that no function or handler of the code's own gets the blank."""

    def method(self: Any, *options: Any) -> str:
        if not _only_shown():
            return write(self.concrete("text"), *options)
        current.get().blank_text = True
        return "?"

    return method


def _only_shown() -> bool:
    """Whether the running line is one `raise`, or one call of `print` or a logger."""
    place = current.get().place()
    try:
        body = ast.parse(linecache.getline(*place).strip() if place else "").body
    except (SyntaxError, ValueError):
        return False
    match body:
        case [ast.Raise(exc=ast.Call() as shown)]:
            pass
        case [ast.Expr(value=ast.Call() as shown)] if _name(shown) in _SHOWING:
            pass
        case _:
            return False
    return not any(_may_read_text(part) for part in ast.walk(shown) if part is not shown)


def _may_read_text(part: ast.AST) -> bool:
    if isinstance(part, ast.Call) and _name(part) not in _WRITING:
        given = (x for argument in [*part.args, *part.keywords] for x in ast.walk(argument))
        return any(isinstance(x, ast.Call | ast.JoinedStr | ast.Mod) for x in given)
    return isinstance(part, ast.NamedExpr | ast.IfExp | ast.BoolOp)


def _name(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]
