"""Grammars in NLTK's syntax, and as NLTK prints them."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from emverify.formal.models.errors import ModelError, TooLargeError
from emverify.formal.models.events import Event
from emverify.formal.models.labels import Word, shorten, show
from emverify.formal.models.rounding import Written, unrounded
from emverify.formal.models.values import Exact, exact, to_float

_TOKEN = re.compile(
    r"""(?P<comment>\#.*) | (?P<arrow>->|→) | (?P<bar>\|) | (?P<word>'[^']*'|"[^"]*")
    | \[(?P<weight>[^\[\]]*)\] | (?P<name>(?:(?!->)[^\s'"\[\]|→])+) | (?P<stray>\S)""",
    re.VERBOSE,
)
_DECIMAL = re.compile(r"\s*(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d{1,5})?\s*")
_START = re.compile(r"%\s*start\s+(\S+)")
_HEADER = re.compile(r"Grammar with \d+ productions \(start state = (?P<start>\S+)\)")
_PRINTED = re.compile(r"(?P<left>\S+) ->(?P<right>.*?)(?: \[(?P<weight>[^\[\]'\"]*)\])?")
_PRINTED_SYMBOL = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\S)|(\S+)""")
_NLTK_NAME = re.compile(r"[\w/][\w/^<>-]*")

Right = tuple[str | Word, ...]
Production = tuple[str, Right, str | None]  # the left side, the right side and the probability


class GrammarText(NamedTuple):
    """What a grammar's text says: `rows[left][right]`, the start, and each row's first line."""

    rows: dict[str, dict[Right, Written]]
    start: str | None
    lines: dict[str, int]


def read(text: str, *, weighted: bool = True) -> GrammarText:
    """Read a grammar. Without `weighted`, any probabilities are dropped and rows are uniform."""
    statements, start = list(_lines(text)), None
    rules_in: Callable[[str], Iterator[Production]] = _rules
    if statements and (header := _HEADER.fullmatch(statements[0][1])):
        statements, start = statements[1:], header["start"]
        rules_in = partial(_printed_rule, {line.split()[0] for _, line in statements})
    written: dict[str, list[tuple[Right, Written]]] = defaultdict(list)
    lines, uses = dict[str, int](), dict[str, int]()
    for number, line in statements:
        try:
            if directive := _START.fullmatch(line):
                start = directive[1]
                continue
            for left, right, weight in rules_in(line):
                p = _probability(weight, (right, left)) if weighted else Fraction(1)
                written[left].append((right, p))
                lines.setdefault(left, number)
                for symbol in right:
                    if isinstance(symbol, str):
                        uses.setdefault(symbol, number)
        except (ModelError, TooLargeError) as error:
            raise type(error)(f"line {number}: {error}") from None
    for name, number in uses.items():
        if name not in written:
            raise ModelError(
                f"line {number}: the nonterminal {show(name)} is undefined (a word needs quotes)"
            )
    row = _merged if weighted else _uniform
    return GrammarText({left: row(rules) for left, rules in written.items()}, start, lines)


def _merged(rules: list[tuple[Right, Written]]) -> dict[Right, Written]:
    """A rule that is written twice gets the sum of its probabilities."""
    rights, weights = [right for right, _ in rules], unrounded([p for _, p in rules])
    row = dict(zip(rights, weights, strict=True))
    if len(row) == len(rules):
        return row
    row = {}
    for right, p in zip(rights, weights, strict=True):
        row[right] = exact(row[right]) + exact(p) if right in row else p
    return row


def _uniform(rules: list[tuple[Right, Written]]) -> dict[Right, Written]:
    row = dict(rules)
    return dict.fromkeys(row, Fraction(1, len(row)))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that say something, by number. A last backslash joins a line to the next."""
    held, printed = "", _HEADER.search(text) is not None  # a treebank has the nonterminal #
    for number, part in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff") + "\n"), 1):
        line, held = held + part.strip(), ""
        is_comment = line.startswith("#") and not (printed and line.startswith("# ->"))
        if line.endswith("\\") and not is_comment:
            held = line[:-1] + " "
        elif line and not is_comment:
            yield number, line


def _rules(line: str) -> Iterator[Production]:
    tokens = [(m.lastgroup, m[m.lastgroup or 0]) for m in _TOKEN.finditer(line)]
    if [kind for kind, _ in tokens[:2]] != ["name", "arrow"]:
        raise ModelError(f"a rule starts with a nonterminal and ->, unlike {shorten(repr(line))}")
    right: list[str | Word] = []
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


def _printed_rule(nonterminals: set[str], line: str) -> Iterator[Production]:
    """NLTK prints a word as Python does, and a nonterminal bare, even one such as '' or NP|<PP>."""
    if not (rule := _PRINTED.fullmatch(line)):
        raise ModelError(f"a rule starts with a nonterminal and ->, unlike {shorten(repr(line))}")
    right = tuple(
        _printed_word(quoted) if quoted and quoted not in nonterminals else quoted or bare
        for quoted, bare in _PRINTED_SYMBOL.findall(rule["right"])
    )
    yield rule["left"], right, rule["weight"]


def _printed_word(quoted: str) -> Word:
    try:
        return Word(ast.literal_eval(quoted) if "\\" in quoted else quoted[1:-1])
    except SyntaxError:
        raise ModelError(f"the word {shorten(quoted)} has a stray backslash") from None


def _probability(text: str | None, event: Event) -> Written:
    if text is None:
        raise ModelError(f"the rule {write_rule(event)} has no [probability]")
    return _number(text)


@lru_cache(maxsize=4096)
def _number(text: str) -> Written:
    """A decimal is taken as rounded, so that its row need only come near 1."""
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


def write_line(event: Event, p: "Exact | float", *, nltk: bool) -> str:
    """A rule with its probability. NLTK reads fewer names, and only decimals with no exponent."""
    if not _can_write(event):
        rule = shorten(write_rule(event))
        raise ModelError(f"the syntax cannot hold a label of the rule {rule}: use `save`")
    if nltk and not _NLTK_NAME.fullmatch(event[1]):
        raise ModelError(f"NLTK cannot read the nonterminal {show(event[1])}: rename it")
    if nltk or isinstance(p, float):
        return f"{write_rule(event)} [{np.format_float_positional(to_float(p), trim='0')}]"
    return f"{write_rule(event)} [{p}]"


def _can_write(event: Event) -> bool:
    """Whether the rule's text is read back as the same rule."""
    try:
        return read_rule(write_rule(event)) == event
    except ModelError:
        return False


def _name(symbol: object) -> str:
    text = str(symbol.text if isinstance(symbol, Word) else symbol)
    if not text.isprintable():
        return repr(text)
    quote = "" if not isinstance(symbol, Word) else '"' if "'" in text else "'"
    return quote + text + quote
