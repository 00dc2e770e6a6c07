"""Functions in another language, which a child process runs."""

import atexit
import contextlib
import functools
import math
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from emverify.checker.languages import wire
from emverify.checker.languages.driven import Driven
from emverify.checker.languages.octave import Octave
from emverify.checker.languages.r import R
from emverify.checker.languages.wire import Spoken
from emverify.checker.signatures import SIGNATURES
from emverify.checker.subjects import contents
from emverify.checker.subjects.channel import Channel
from emverify.checker.subjects.outcome import Outcome
from emverify.checker.subjects.process import MissingModuleError
from emverify.checker.subjects.subject import Contract

DRIVEN: dict[str, Callable[[Path], Driven]] = {".r": R, ".m": Octave}
KNOWN = [  # the others take Python objects
    name
    for name, signature in SIGNATURES.items()
    if name not in contents.OWN and "model" not in signature.parameters
]
DECLINED = re.compile(r"not implemented\W*(.*)", re.IGNORECASE | re.DOTALL)
FLUSH = ". Does the program end each reply with a newline, and flush it?"
Reply = dict[str, Any]


class Program:
    def __init__(self, language: Spoken, timeout: float, title: str) -> None:
        self.language, self.timeout, self.title = language, timeout, title
        self.channel: Channel[bytes] | None = None
        try:
            self.description = self._load()
            self.contents = self._survey()
        except BaseException:
            self.close()
            raise
        if version := self.description.get("versions", {}).get(title):  # of an R package
            self.title += f" {version}"

    def call(self, function: Contract, arguments: dict[str, Any], *, patient: bool) -> Outcome:
        return self.answer(function.name, arguments, function.options)

    def answer(self, name: str, arguments: dict[str, Any], options: Sequence[str]) -> Outcome:
        if not (self.channel and self.channel.is_open):
            self._load()
        given = self.language.arguments(SIGNATURES[name], arguments)
        reply = self._ask(self.language.request(name, given, options), self.timeout)
        if isinstance(reply, Outcome):
            return reply
        if "value" in reply:
            return Outcome(self.language.answer(name, arguments, reply["value"]))
        if "error" in reply:
            return _failure(reply)
        raise ValueError(f'{self.title} replied to {name} with neither "value" nor "error"')

    def run(self, task: Callable[..., Outcome], name: str, *arguments: Any) -> Outcome:
        message = f"it is not available for code in {self.language.name}"
        return Outcome(trouble="unavailable", message=message)

    def forget(self) -> bool:
        """A driver runs its file again. Any other program is started anew."""
        if self.channel and not isinstance(self.language, Driven):
            self.channel.close()
        self._load()
        return True

    def import_line(self, name: str) -> str:
        return self.language.import_line(name, self.description)

    def close(self) -> None:
        if self.channel:
            self.channel.close()
        self.language.close()

    def _load(self) -> Reply:
        if not (self.channel and self.channel.is_open):
            self.channel = self._start()
        reply = self._ask(self.language.load(), max(2 * self.timeout, 10))
        if isinstance(reply, Outcome):
            hint = FLUSH if reply.trouble == "hang" and not self.language.install else ""
            raise ValueError(f"{self.title} could not be loaded: {reply.message}{hint}")
        if "error" in reply:
            problem = MissingModuleError if reply.get("missing") else ValueError
            raise problem(f"{self.title} could not be loaded: {_failure(reply).message}")
        return reply

    def _start(self) -> Channel[bytes]:
        def replies(stream: IO[bytes]) -> Iterator[bytes]:
            return filter(None, map(self.language.reply_in, stream))

        program = self.language.command[0]
        try:
            return Channel(self.language.command, replies, {})
        except OSError as error:
            problem = f"{self.title} cannot be checked: {program} could not be started"
            source = self.language.install and f". It comes with {self.language.install}"
            raise ValueError(f"{problem} ({error.strerror}){source}") from None

    def _ask(self, request: str, seconds: float) -> Reply | Outcome:
        assert self.channel is not None
        line = self.channel.ask(request.encode(errors="surrogateescape"), seconds)
        if isinstance(line, Outcome):
            return line
        with contextlib.suppress(ValueError):
            return wire.read(line)
        text = line[:200].decode(errors="replace")
        advice = "Standard output is for replies alone: print anything else to standard error"
        if text.startswith("{"):
            advice = 'A reply is one line of JSON, with "-Infinity" and "NaN" as strings'
        raise ValueError(f"{self.title} printed {text!r}, which is not a reply. {advice}")

    def _survey(self) -> contents.Contents:
        offered = self.description.get("functions")
        if isinstance(offered, list) and all(isinstance(name, str) for name in offered):
            offered = dict.fromkeys(offered)
        try:
            if not isinstance(offered, dict):
                raise ValueError('the reply to "describe" must have a list "functions"')
            functions = {n: self._options(n, offered[n]) for n in KNOWN if n in offered}
            declared = {n: _declared(self.description.get(n) or {}) for n in contents.DECLARATIONS}
            others = [name for name in offered if name not in (*functions, *declared)]
            return contents.listed(functions, others, KNOWN, declared)
        except ValueError as error:
            raise ValueError(f"{self.title}: {error}") from None

    def _options(self, name: str, parameters: object) -> tuple[str, ...]:
        if not isinstance(parameters, list):
            return ()
        wanted = SIGNATURES[name]
        options = tuple(o for o in wanted.optional if self.language.option(o) in parameters)
        is_open = "..." in parameters or "varargin" in parameters
        if len(parameters) < len(wanted.parameters) + len(options) and not is_open:
            own = ", ".join(map(str, parameters))
            raise ValueError(f"{name} must take ({', '.join(wanted.parameters)}), not ({own})")
        return options


def _failure(reply: Reply) -> Outcome:
    text, place = " ".join(str(reply["error"]).split()), reply.get("place")
    if declined := DECLINED.match(text):
        return Outcome(trouble="declined", message=declined[1][:100] or "no reason given")
    message = f"it raised an error{f' ({place})' if place else ''}: {text[:300]}"
    site = f"error {place or re.sub(r'[0-9]+', '', text[:60])}"
    return Outcome(None, "exception", message, site, reply.get("refused") is True)


def _declared(value: Any) -> Any:
    """R and Octave write a range's open end as Inf or NA."""
    if isinstance(value, Mapping):
        return {name: _declared(item) for name, item in value.items()}
    if isinstance(value, list):
        return [None if isinstance(x, float) and not math.isfinite(x) else x for x in value]
    return value


def from_command(command: str | Sequence[str], timeout: float) -> Program:
    """A string is split as a shell splits it, but no shell runs it."""
    words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
    if not words:
        raise ValueError("the command is empty")
    return Program(Spoken(words), timeout, shlex.join(words))


def remote(command: str | Sequence[str], name: str) -> Callable[..., Any]:
    """A program's function as a Python function, for tests. A refusal is a ValueError.

    remote("./baum_welch", "hmm_log_likelihood")(start, trans, emit, obs)
    """

    @functools.cache
    def program() -> Program:
        started = from_command(command, timeout=20)
        atexit.register(started.close)
        return started

    def function(*arguments: Any, **options: Any) -> Any:
        named = dict(zip(SIGNATURES[name].parameters, arguments, strict=True)) | options
        outcome = program().answer(name, named, list(options))
        if outcome.trouble:
            raise (ValueError if outcome.refusal else RuntimeError)(outcome.message)
        return outcome.value

    return function
