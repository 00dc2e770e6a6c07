"""One call of the code, on symbols or on floats, with the instructions that it went through."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import zip_longest
from traceback import walk_tb
from types import FrameType, TracebackType
from typing import Any

import numpy as np

from emverify.proofs.execution.context import SourceLine, Step, Undecided, current
from emverify.proofs.execution.standins import arithmetic, python
from emverify.proofs.execution.standins.arrays import SymbolicArray
from emverify.proofs.execution.standins.scalars import Symbolic
from emverify.proofs.execution.surroundings import Surroundings

KEYWORDS = "end", "covariance_type"  # the other arguments go by position
# These are how a gap in the stand-ins shows. The code must not be left to catch one.
_GAPS = TypeError, AttributeError, NotImplementedError, RecursionError, MemoryError
# The stand-ins raise these where floats do, and so do the modules below with any error.
_AS_ON_FLOATS = ZeroDivisionError, FloatingPointError, IndexError, np.linalg.LinAlgError, Warning
_FAITHFUL = arithmetic.__name__, python.__name__
_COMPREHENSIONS = "<genexpr>", "<listcomp>"


@dataclass
class Call:
    result: Any = None
    error: BaseException | None = None
    place: SourceLine | None = None  # of the error
    steps: list[Step] = field(default_factory=list)
    if_caught: Undecided | None = None  # for an error that may be another on floats


def mapped(x: Any, number: Callable[[Symbolic], Any], array: Callable[[SymbolicArray], Any]) -> Any:
    """A fresh copy of some arguments, with their symbols converted."""
    if isinstance(x, Symbolic):
        return number(x)
    if isinstance(x, SymbolicArray):
        return array(x)
    if type(x) is dict:
        return {key: mapped(value, number, array) for key, value in x.items()}
    if type(x) in (list, tuple):
        return type(x)(mapped(part, number, array) for part in x)
    return x.copy() if isinstance(x, np.ndarray) else x


def call(code: Surroundings, arguments: Mapping[str, Any], *, symbols: bool, steps: bool) -> Call:
    """Raises `Undecided` if a value escaped, or if the call left any state behind."""
    execution, made = current.get(), Call()

    def enter(frame: FrameType, event: str, argument: Any) -> Any:
        if id(frame.f_globals) not in execution.namespaces:
            return None
        if execution.blank_text and frame.f_code.co_name not in _COMPREHENSIONS:
            execution.note("a value goes into text")
        if name := code.rebinding.get(frame.f_code):
            execution.note(f"it keeps state between calls in `{name}`")
        frame.f_trace_opcodes = steps and frame.f_code not in code.untraced
        return follow

    def follow(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "opcode":
            execution.work -= 0.5
            made.steps.append((frame.f_code.co_filename, frame.f_lineno, frame.f_lasti))
        elif event == "line":
            execution.spend(2)
            execution.blank_text = False
        elif event == "exception" and argument[1] is not made.error:
            made.error, made.place = argument[1], execution.place()
            declined = argument[0] is NotImplementedError and argument[2].tb_next is None
            if symbols and isinstance(made.error, _GAPS) and not declined:
                execution.note(f"on symbols it raises {argument[0].__name__}: {made.error}")
            elif execution.blank_text:
                made.if_caught = Undecided("a value goes into text", made.place)
            elif symbols and _is_of_stand_in(made.error, argument[2]):
                reason = f"it catches a {argument[0].__name__} that floats may not raise"
                made.if_caught = Undecided(reason, made.place)
        return follow

    positional = [value for name, value in arguments.items() if name not in KEYWORDS]
    named = {name: value for name, value in arguments.items() if name in KEYWORDS}
    tracer, here = sys.gettrace(), inspect.currentframe()
    assert here is not None
    here.f_trace_opcodes = True  # since Python 3.12 some frame must ask before tracing starts
    execution.spend(150)
    execution.steps, execution.blank_text = made.steps, False
    with code.substituted() if symbols else nullcontext(), np.errstate(**np.geterr()):
        sys.settrace(enter)
        try:
            result = (code.function if symbols else code.real)(*positional, **named)
            made.result, made.error = list(result) if isinstance(result, Iterator) else result, None
        except (Exception, SystemExit) as error:
            made.error = error
        except Undecided as doubt:
            execution.doubt = execution.doubt or doubt
        finally:
            traced = sys.gettrace() is enter
            sys.settrace(tracer)
    kept, execution.steps = code.state.restore(), []
    if execution.doubt:
        raise execution.doubt
    if made.if_caught and made.error is None:
        raise made.if_caught
    if kept:
        raise Undecided(f"it keeps state between calls in `{kept}`")
    if not traced:
        raise Undecided("its instructions could not be followed")
    return made


def _is_of_stand_in(error: BaseException, traceback: TracebackType) -> bool:
    """Whether a stand-in has raised it, and not on purpose."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(traceback)]
    ours = any(module.startswith(__package__) for module in modules)
    return ours and modules[-1] not in _FAITHFUL and not isinstance(error, _AS_ON_FLOATS)


def parting(symbolic: Call, real: Call) -> SourceLine | None:
    """The last line in common, if the calls take other steps before rounding may break a tie."""
    if symbolic.steps == real.steps:
        return None
    last = SourceLine("", 0)
    for a, b in zip_longest(symbolic.steps, real.steps, fillvalue=("", 0, 0)):
        if a is None:
            break
        if a != b:
            return last
        last = SourceLine(a[0], a[1])
    return None
