"""What the instructions of a function tell, with those of the functions inside it."""

import dis
from collections.abc import Iterator
from types import CodeType


def _inner(code: CodeType) -> Iterator[CodeType]:
    return (x for x in code.co_consts if isinstance(x, CodeType))


def _operands(code: CodeType, operation: str) -> list[str]:
    if dis.opmap[operation] not in code.co_code[::2]:  # far quicker than to take it apart
        return []
    return [step.argval for step in dis.get_instructions(code) if step.opname == operation]


def names(code: CodeType) -> Iterator[str]:
    """Of the globals and attributes that it uses."""
    yield from code.co_names
    for inner in _inner(code):
        yield from names(inner)


def imported(code: CodeType) -> Iterator[str]:
    """The packages that it imports as it runs."""
    yield from (name.partition(".")[0] for name in _operands(code, "IMPORT_NAME"))
    for inner in _inner(code):
        yield from imported(inner)


def rebound(code: CodeType, outer: frozenset[str]) -> Iterator[tuple[CodeType, str]]:
    """Where it assigns to a global or to one of the `outer` variables, which outlive a call.

    Such a value may have settled in earlier calls, so that watching it would show nothing.
    """
    outer &= set(code.co_freevars)
    yield from ((code, name) for name in _operands(code, "STORE_GLOBAL"))
    yield from ((code, name) for name in _operands(code, "STORE_DEREF") if name in outer)
    for inner in _inner(code):
        yield from rebound(inner, outer)
