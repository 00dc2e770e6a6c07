"""What the parts of one proof share: its allowance of work, and its reason to give up."""

import inspect
import sys
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple, NoReturn, ParamSpec, Protocol, TypeVar

if TYPE_CHECKING:
    from emverify.proofs.execution.algebra.nodes import Node

P = ParamSpec("P")
T = TypeVar("T")


class SourceLine(NamedTuple):
    file: str
    line: int


class Undecided(BaseException):
    """There is no proof. It is no `Exception`, so that the code under proof seldom catches it."""

    def __init__(self, reason: str, place: SourceLine | None = None) -> None:
        super().__init__(reason)
        self.reason, self.place = reason, place


class TooMuchWork(Undecided):
    """This shape is out of reach. The smaller ones stay proved."""


class Branching(Protocol):
    def holds(self, node: "Node", signs: int) -> bool:
        """Whether the node has one of these signs."""


Step = tuple[str, int, int] | None  # file, line and instruction; or an exact tie in a comparison


@dataclass
class Execution:
    """`work` is what is left, in counted units of about a microsecond."""

    work: float
    float32: bool = False  # whether rounding to float32 is declared, and so counts as rounding
    namespaces: set[int] = field(default_factory=set)  # the ids of the code's own globals
    nodes: dict[Hashable, "Node"] = field(default_factory=dict)
    places: dict["Node", SourceLine | None] = field(default_factory=dict)  # of each maximum
    route: Branching = field(init=False)
    steps: list[Step] = field(default_factory=list)  # of the call that is running
    blank_text: bool = False  # whether the running line has got "?" as the text of a value
    doubt: Undecided | None = None  # kept here, because the code may swallow the exception

    def spend(self, work: float) -> None:
        self.work -= work
        if self.work < 0:
            self.give_up(TooMuchWork("it takes too much work", self.place()))

    def give_up(self, doubt: Undecided) -> NoReturn:
        self.doubt = self.doubt or doubt
        raise doubt

    def note(self, reason: str) -> None:
        """Let the call run on, but make its result unknown."""
        self.doubt = self.doubt or Undecided(reason, self.place())

    def frame(self) -> FrameType | None:
        """The innermost frame of the code under proof."""
        frame = inspect.currentframe()
        while frame and id(frame.f_globals) not in self.namespaces:
            frame = frame.f_back
        return frame

    def place(self) -> SourceLine | None:
        frame = self.frame()
        return SourceLine(frame.f_code.co_filename, frame.f_lineno) if frame else None


current: ContextVar[Execution] = ContextVar("execution")


def untraced(function: Callable[P, T]) -> Callable[P, T]:
    """For speed alone, on a function that calls none of the code under proof."""

    @wraps(function)
    def call(*args: P.args, **options: P.kwargs) -> T:
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return function(*args, **options)
        finally:
            sys.settrace(tracer)

    return call


def refuse(reason: str) -> NoReturn:
    """Make the result unknown, whatever the code does next."""
    execution = current.get()
    execution.give_up(Undecided(reason, execution.place()))
