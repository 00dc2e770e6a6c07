"""Arguments and answers as JSON lines. docs/other-languages.md has the protocol."""

import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emverify.checker.languages.python import Arguments, Language, Reproduction
from emverify.checker.signatures import SIGNATURES

NOT_FINITE = re.compile(r"[-+]?(inf|infinity|nan)", re.IGNORECASE)
WIDEST_HINT = 1500


class Spoken(Language):
    """Any language, behind a `command`. Its tests are pytest's, and show the request."""

    name = "another program"
    install = ""  # where the program comes from

    def __init__(self, command: Sequence[str]) -> None:
        self.command = list(command)

    def close(self) -> None:
        pass

    def load(self) -> str:
        """The request for the functions and the declarations."""
        return '{"function": "describe"}\n'

    def request(self, name: str, arguments: Arguments, options: Sequence[str]) -> str:
        return json.dumps({"function": name, "arguments": _data(arguments)}) + "\n"

    def reply_in(self, line: bytes) -> bytes | None:
        """The part of a line of output that must be a reply, if any."""
        return line.strip() or None

    def option(self, name: str) -> str:
        """What the code calls a parameter."""
        return name

    def answer(self, name: str, arguments: Arguments, value: Any) -> Any:
        """A reply's value as a Python function would have returned it."""
        names = results(name, arguments)
        if names == ["rules"]:
            return _rules(list(arguments["rules"]), value)
        if isinstance(value, dict) and len(names) > 1:
            value = [value[n] for n in names] if value.keys() >= {*names} else list(value.values())
        return _numbers(value)

    def import_line(self, name: str, description: Mapping[str, Any]) -> str:
        """What brings a function into a test, given the reply to `load`."""
        remote = f"remote({shlex.join(self.command)!r}, {name!r})"
        return f"from emverify.checker import remote\n\n{name} = {remote}"

    def declaration(self, name: str, values: Mapping[str, Any]) -> str:
        return f'"{name}": {json.dumps(values)}, in the reply to "describe"'

    def test(self, test: Reproduction) -> str:
        requests = [self.request(test.name, call, test.options).strip() for call in test.calls]
        shell = shlex.join(["printf", r"%s\n", *requests]) + f" | {shlex.join(self.command)}"
        fits = len(shell) <= WIDEST_HINT and shell.isprintable()
        return super().test(test) + (f"    # In a shell: {shell}\n" if fits else "")


def results(name: str, arguments: Arguments) -> list[str]:
    """The names of a function's results. A step returns the parameters that it took."""
    signature = SIGNATURES[name]
    if signature.verb == "viterbi":
        return ["path", "log_probability"]
    if signature.verb not in ("em_step", "train"):
        return [signature.verb]
    *model, _ = SIGNATURES[f"{signature.family}_em_step"].parameters
    if "rules" in model:
        return ["rules"]
    return [*model, *(n for n in signature.optional if isinstance(arguments.get(n), np.ndarray))]


def records(rules: Mapping[tuple[str, Sequence[str]], float]) -> list[dict[str, Any]]:
    return [{"left": a, "right": list(b), "probability": p} for (a, b), p in rules.items()]


def _data(arguments: Arguments) -> dict[str, Any]:
    def data(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist() if np.isfinite(value).all() else data(value.tolist())
        if isinstance(value, dict):
            return [rule | {"probability": data(rule["probability"])} for rule in records(value)]
        if isinstance(value, list):
            return list(map(data, value))
        return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value

    return {name: data(value) for name, value in arguments.items()}


def read(line: bytes) -> dict[str, Any]:
    """A reply. Anything else is a ValueError."""
    reply = json.loads(line.decode(errors="replace"), parse_int=_integer, object_hook=_array)
    if not isinstance(reply, dict):
        raise ValueError("a reply is an object")
    return reply


def _integer(text: str) -> int | float:
    """printf writes the floats −0.0 and 1e20 without a point."""
    return float(text) if text == "-0" or len(text) > 15 else int(text)


def _array(item: dict[str, Any]) -> Any:
    """The drivers send an array as R and Octave keep it, the first index running fastest."""
    if item.keys() != {"shape", "columns"}:
        return item
    return np.array(item["columns"], float).reshape(item["shape"], order="F")


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_numbers, value))
    return float(value) if isinstance(value, str) and NOT_FINITE.fullmatch(value) else value


def _rules(keys: list[Any], value: Any) -> Any:
    """The rules with new probabilities, or those alone in the order of the rules."""
    items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
    items = items if isinstance(items, list) else [items]
    if all(isinstance(x, dict) and x.keys() >= {"left", "right", "probability"} for x in items):
        return {(str(x["left"]), _symbols(x["right"])): _numbers(x["probability"]) for x in items}
    return dict(zip(keys, _numbers(items), strict=True)) if len(items) == len(keys) else value


def _symbols(right: object) -> tuple[str, ...]:
    if isinstance(right, str):
        return (right,)
    return tuple(map(str, right)) if isinstance(right, list) else ()
