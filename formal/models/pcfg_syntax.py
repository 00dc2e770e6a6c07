"""Grammars in NLTK's syntax, and bracketed trees."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Event
from emverify.formal.models.labels import Word, shorten, show
from emverify.formal.models.values import exact

_TOKEN = re.compile(
    r"""(?P<comment>\#.*) | (?P<arrow>->|→) | (?P<bar>\|) | (?P<word>'[^']*'|"[^"]*")
    | \[(?P<weight>[^\[\]]*)\] | (?P<name>(?:(?!->)[^\s'"\[\]|→])+) | (?P<stray>\S)""",
    re.VERBOSE,
)
_DECIMAL = re.compile(r"\s*(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d{1,5})?\s*")


class Text(NamedTuple):
    """What a grammar's text says: `rows[left][right]`, the start, and each row's first line."""

    rows: dict[Any, dict[Any, Any]]
    start: str | None
    lines: dict[Any, int]


def read(text: str, *, weighted: bool = True) -> Text:
    """Read a grammar. Without `weighted`, any probabilities are dropped and rows are uniform."""
    rows: dict[Any, dict[Any, Any]] = {}
    start, lines, uses = None, dict[str, int](), dict[str, int]()
    for number, line in _lines(text):
        try:
            if directive := re.fullmatch(r"%\s*start\s+(\S+)", line):
                start = directive[1]
                continue
            for left, right, weight in _rules(line):
                if right in rows.setdefault(left, {}):
                    raise ModelError(f"the rule {write_rule((right, left))} is there twice")
                rows[left][right] = _probability(weight, (right, left)) if weighted else None
                lines.setdefault(left, number)
                uses |= {s: number for s in right if isinstance(s, str) and s not in uses}
        except ModelError as error:
            raise ModelError(f"line {number}: {error}") from None
    for name, number in uses.items():
        if name not in rows:
            raise ModelError(
                f"line {number}: the nonterminal {show(name)} is undefined (a word needs quotes)"
            )
    if not weighted:
        rows = {left: dict.fromkeys(row, Fraction(1, len(row))) for left, row in rows.items()}
    return Text(rows, start, lines)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that say something, by number. A last backslash joins a line to the next."""
    held = ""
    for number, part in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff") + "\n"), 1):
        line, held = held + part.strip(), ""
        if line.endswith("\\") and not line.startswith("#"):
            held = line[:-1] + " "
        elif line and not line.startswith("#"):
            yield number, line


def _rules(line: str) -> Iterator[tuple[str, tuple[Any, ...], str | None]]:
    tokens = [(m.lastgroup, m[m.lastgroup or 0]) for m in _TOKEN.finditer(line)]
    if [kind for kind, _ in tokens[:2]] != ["name", "arrow"]:
        raise ModelError(f"a rule starts with a nonterminal and ->, unlike {shorten(repr(line))}")
    right: list[Any] = []
    weight = None
    for kind, token in [*tokens[2:], ("bar", "|")]:
        if kind == "bar":
            yield tokens[0][1], tuple(right), weight
            right, weight = [], None
        elif kind == "stray":
            raise ModelError(f"the {token} has no partner")
        elif kind == "arrow" or (weight is not None and kind != "comment"):
            raise ModelError(f"unexpected {shorten(repr(token))}: is a | or a line break missing?")
        elif kind == "weight":
            weight = token
        elif kind != "comment":
            right.append(Word(token[1:-1]) if kind == "word" else token)


def _probability(text: str | None, event: Event) -> Any:
    if text is None:
        raise ModelError(f"the rule {write_rule(event)} has no [probability]")
    return _number(text)


@lru_cache(maxsize=4096)
def _number(text: str) -> Any:
    """A decimal is taken as rounded, so that its row need only come within 1e-6 of 1."""
    value = exact(text)
    return Decimal(text) if _DECIMAL.fullmatch(text) else value


def read_rule(text: str) -> Event:
    """The (right, left) of a single rule."""
    (left, right, _), *others = _rules(text.strip())
    if others:
        raise ModelError(f"{shorten(repr(text))} is more than one rule")
    return right, left


def write_rule(event: Event) -> str:
    """`NP -> 'the' N`."""
    right, left = event
    return " ".join([_name(left), "->", *map(_name, right)])


def can_write(event: Event) -> bool:
    """Whether the rule's text is read back as the same rule."""
    try:
        return read_rule(write_rule(event)) == event
    except ModelError:
        return False


def _name(symbol: Any) -> str:
    text = str(symbol.text if isinstance(symbol, Word) else symbol)
    if not text.isprintable():
        return repr(text)
    quote = "" if not isinstance(symbol, Word) else '"' if "'" in text else "'"
    return quote + text + quote


def read_trees(text: str) -> Iterator[list[Event]]:
    """The rules used in each tree of a text such as `(S (NP Alice) (VP sleeps))`, root first."""
    events: list[Any] = []
    path: list[Any] = []  # for each open bracket: its label, right side and place in `events`
    for match in re.finditer(r"\(\s*([^\s()]*)|\)|[^\s()]+", text.removeprefix("\ufeff")):
        token, label = match[0], match[1]
        if label or (label == "" and not path):  # a treebank wraps each tree in a bare bracket
            if path:
                path[-1][1].append(label)
            path.append((label, [], len(events)))
            events.append(None)
        elif not path or label == "":
            line = text.count("\n", 0, match.start()) + 1
            cause = "a bracket has no label" if path else f"{shorten(token)!r} is outside any tree"
            raise ModelError(f"line {line} of {shorten(repr(text), 40)}: {cause}")
        elif token != ")":
            path[-1][1].append(Word(token))
        else:
            left, right, place = path.pop()
            events[place] = (tuple(right), left)
            if not path:
                yield _unwrapped(events)
                events = []
    if path:
        raise ModelError(f"the bracket of {show(path[-1][0])} is not closed: {shorten(repr(text))}")


def _unwrapped(events: list[Event]) -> list[Event]:
    right, left = events[0]
    if not left and (len(right) != 1 or isinstance(right[0], Word)):
        raise ModelError("a bracket with no label must hold exactly one tree")
    return events if left else events[1:]
