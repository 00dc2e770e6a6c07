"""`numeric`'s modules as plain Python, and as they are where floats have no limit to their range.

Each is loaded again from its source. Only what is listed here differs from what numba compiles.
"""

import ast
import builtins
from collections.abc import Mapping, Sequence
from importlib.resources import files
from types import ModuleType
from typing import Any

PACKAGE = "emverify.numeric"

# Definitions that take the place of a module's own.
WITHOUT_LIMITS = {
    "threads": "def in_order(work, parts): return map(work, parts)",
    # Nothing underflows, so nothing is added back to the backward weights.
    "hmm.fast": "def slip(n, r, blur): return 0.0",
    # A wide number m · 2^e is a real one: its mantissa, with the exponent 0.
    "wide": """
def power(e): return 2.0**e
def normal(a): return a
def widened(floats, shift=0): return np.ldexp(floats, shift)
def narrowed(wide, shift=0): return np.ldexp(wide, -shift)
""",
    "pcfg.dense": "_CLEAR = -math.inf",
}
_LARGEST = {1.7e308, 746}  # float64's largest number, and the −ln of its smallest: now ∞
_HELPERS = """
import numpy as np
def _as_written(function): return function
def _real(m, e=0): return m * 2.0**e if e > -1000 else 0.0
def _split(x):
    e = np.arange(np.size(x)).reshape(np.shape(x)) % 3 + 1  # any exponents must do
    return np.ldexp(x, -e), e
"""


class _OnReals(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        if name := {"complex": "_real", "np.frexp": "_split"}.get(ast.unparse(node.func)):
            node.func = ast.Name(name, ast.Load())
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name("float", ast.Load()) if node.id == "complex" else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_wide = ast.unparse(node) == "np.complex128"
        return ast.Name("float", ast.Load()) if is_wide else self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant(float("inf")) if node.value in _LARGEST else node


def _defines(statement: ast.stmt) -> str | None:
    if isinstance(statement, ast.Assign):
        return ast.unparse(statement.targets[0])
    return statement.name if isinstance(statement, ast.FunctionDef) else None


class Uncompiled:
    """`settings` are more definitions, and `edits` pairs of texts, each for a module."""

    def __init__(
        self,
        settings: Mapping[str, str] | None = None,
        edits: Mapping[str, tuple[str, str]] | None = None,
    ) -> None:
        self.settings, self.edits = settings or {}, edits or {}
        self._modules: dict[str, ModuleType] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._modules:
            module = self._modules[name] = ModuleType(f"uncompiled.{name}")
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(_HELPERS, vars(module))
            if name == "compiling":
                vars(module)["__getattr__"] = lambda _: module._as_written
            else:
                exec(compile(self._tree(name), str(_file(name)), "exec"), vars(module))
        return self._modules[name]

    def _tree(self, name: str) -> ast.Module:
        source = _file(name).read_text(encoding="utf-8")
        old, new = self.edits.get(name, ("", ""))
        if old not in source:
            raise ValueError(f"{name} has no {old!r}")
        tree = ast.parse(source.replace(old, new))
        for text in WITHOUT_LIMITS.get(name, ""), self.settings.get(name, ""):
            for statement in ast.parse(text).body:
                tree.body[list(map(_defines, tree.body)).index(_defines(statement))] = statement
        return ast.fix_missing_locations(_OnReals().visit(tree))  # type: ignore[no-any-return]

    def _import(self, name: str, scope: Any, local: Any, names: Sequence[str], level: int) -> Any:
        if not name.startswith(PACKAGE):
            return builtins.__import__(name, scope, local, names, level)
        own = name.removeprefix(PACKAGE).lstrip(".")
        if _file(own).is_file():
            return self[own]
        package = ModuleType(name)
        vars(package).update({part: self[f"{own}.{part}".lstrip(".")] for part in names})
        return package


def _file(name: str) -> Any:
    return files(PACKAGE).joinpath(*f"{name.replace('.', '/')}.py".split("/"))
