"""Run the checked code line by line, and record the numbers that it writes."""

import contextlib
import dis
import functools
import linecache
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from emverify.checker.locating.recording import Recording, Site, Variable, entries, is_record
from emverify.checker.subjects.outcome import Outcome, attempt, is_installed

MOST_LINES = 150_000
RETURNED = "return"  # the name of a function's result
INLINE = "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"
NAMING = {*dis.hasname, *dis.haslocal, *dis.hasfree}
Tracer = Callable[[FrameType, str, Any], Any]


def watch(
    function: Callable[..., object], arguments: dict[str, Any], options: tuple[str, ...]
) -> Outcome:
    """A task for `Subject.run`, whose value is a `Recording` of the call."""
    watcher, previous = _Watcher(), sys.gettrace()

    def watched(*positional: Any, **named: Any) -> object:
        sys.settrace(watcher.enter)
        try:
            return function(*positional, **named)
        except Exception as error:
            watcher.note(error)
            raise
        finally:
            sys.settrace(previous)

    for name, value in arguments.items():
        Variable(name, watcher.recording).update(value, None, None)
    try:
        with _no_leftovers():
            watcher.recording.outcome = attempt(watched, arguments, options)
    except _TooLong:
        return Outcome()
    for variable in watcher.variables.values():
        variable.close()
    return Outcome(watcher.recording)


@contextlib.contextmanager
def _no_leftovers() -> Iterator[None]:
    """An `empty` array may hold the tables of an earlier call, so it gets zeros for a while."""
    own = {"empty": np.empty, "empty_like": np.empty_like}
    vars(np).update(empty=np.zeros, empty_like=np.zeros_like)
    try:
        yield
    finally:
        vars(np).update(own)


class _TooLong(BaseException):
    """No `except Exception` of the checked code may catch it."""


class _Line(NamedTuple):
    """The names that a line may change, and all that it mentions."""

    changed: tuple[str, ...]
    names: tuple[str, ...]


class _Watcher:
    def __init__(self) -> None:
        self.recording, self.lines_run = Recording(), 0
        self.caller: Site | None = None
        self.lines = functools.cache(_lines)
        self.variables: dict[tuple[int, str], Variable] = {}
        self.owners: list[object] = []  # kept alive, so that their ids stay their own

    def enter(self, frame: FrameType, _event: str, _argument: object) -> Tracer | None:
        code = frame.f_code
        if not _is_users(code.co_filename) or code.co_name in (*INLINE, "<module>"):
            return None
        self.owners.append(code)
        caller, lines = frame.f_back, self.lines(code)
        while caller and not _is_users(caller.f_code.co_filename):
            caller = caller.f_back
        outer = _site(caller, caller.f_lineno) if caller and self.lines_run else None
        self.caller = None
        for name in code.co_varnames[: code.co_argcount]:
            self._read(code, name, frame.f_locals.get(name), outer, ())
        last = frame.f_lineno

        def step(frame: FrameType, event: str, value: object) -> Tracer:
            nonlocal last
            self.lines_run += 1
            self.caller = outer
            if self.lines_run > MOST_LINES:
                raise _TooLong
            site, line = _site(frame, last), lines.get(last, _Line((), ()))
            self._look(frame, line.changed, site, line.names)
            if event == "return":  # a table may have been changed under another name
                self._look(frame, code.co_varnames, site, ())
                self._read(code, RETURNED, value, site, ())
            last = frame.f_lineno or last
            return step

        return step

    def _look(
        self, frame: FrameType, names: tuple[str, ...], site: Site, mentioned: tuple[str, ...]
    ) -> None:
        local: Mapping[str, object] = frame.f_locals if names else {}
        for name in names:
            if name in local:
                self._read(frame.f_code, name, local[name], site, mentioned)
            elif name in frame.f_globals:
                self._read(frame.f_globals, name, frame.f_globals[name], site, mentioned)

    def _read(
        self, owner: object, name: str, value: object, site: Site | None, mentioned: tuple[str, ...]
    ) -> None:
        """Bring one variable up to date or, of an object, the attributes that are `mentioned`."""
        if is_record(value) or (isinstance(value, ModuleType) and _is_users_module(value)):
            self.owners.append(value)
            for attribute in (a for a in mentioned if a in vars(value)):
                others = tuple(other for other in mentioned if other != attribute)
                self._read(value, f"{name}.{attribute}", vars(value)[attribute], site, others)
            return
        key = id(owner), name.rpartition(".")[2]
        if key not in self.variables:
            if not entries(value):
                return
            self.variables[key] = Variable(name, self.recording)
        self.variables[key].update(value, site, self.caller)

    def note(self, error: Exception) -> None:
        """The last line of the user's own that an exception passed through."""
        step = error.__traceback__
        while step:
            if _is_users(step.tb_frame.f_code.co_filename):
                self.recording.raised_at = _site(step.tb_frame, step.tb_lineno)
            step = step.tb_next


_is_users = functools.cache(lambda file: not is_installed(file))


def _is_users_module(module: ModuleType) -> bool:
    return _is_users(vars(module).get("__file__") or "<frozen>")


def _site(frame: FrameType, line: int) -> Site:
    code = frame.f_code
    source = linecache.getline(code.co_filename, line).strip()
    return Site(code.co_filename, line, code.co_name, source)


def _lines(code: CodeType) -> dict[int, _Line]:
    by_line: dict[int, list[dis.Instruction]] = {}
    for instruction in dis.get_instructions(code):
        if instruction.positions and instruction.positions.lineno:
            by_line.setdefault(instruction.positions.lineno, []).append(instruction)
    return {number: _line(instructions) for number, instructions in by_line.items()}


def _line(instructions: list[dis.Instruction]) -> _Line:
    def names(chosen: list[dis.Instruction]) -> tuple[str, ...]:
        values = (i.argval for i in chosen if i.opcode in NAMING)
        return tuple(dict.fromkeys(n for v in values for n in (v if type(v) is tuple else (v,))))

    reaching = "CALL", "STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR"
    if any(i.opname.startswith(reaching) for i in instructions):
        return _Line(names(instructions), names(instructions))
    return _Line(names([i for i in instructions if "STORE" in i.opname]), names(instructions))
