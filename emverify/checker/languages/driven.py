"""What R and Octave share: a driver of ours, arrays by columns, and numbers from 1."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.languages.python import Arguments, PathFormula, Reproduction
from emverify.checker.languages.wire import Spoken
from emverify.checker.layouts import Arrays, Layout, table_of
from emverify.checker.signatures import SIGNATURES, Signature

Spelling = Callable[[float], str]
MARK = b"@emverify "  # begins a driver's reply, among whatever the user's code prints


class Driven(Spoken, ABC):
    """A request is an expression of the language, which the driver evaluates."""

    origin = 1
    brackets: str  # around indices
    vector: str  # with "{}" for the items
    rule: str  # with "{}" for its number
    path_ends: tuple[str, str]  # the entries of a table "{}" at a path's first and last state
    path_pairs: tuple[str, str]  # a path without its last state, and without its first

    def __init__(self, command: Sequence[str], path: Path) -> None:
        super().__init__(command)
        self.path = path

    @abstractmethod
    def source(self, value: Any, spell: Spelling = notation.number) -> str:
        """An expression for an argument."""

    def reply_in(self, line: bytes) -> bytes | None:
        return line.removeprefix(MARK) if line.startswith(MARK) else None

    def arguments(self, signature: Signature, arguments: Arguments) -> Arguments:
        """Only a discrete HMM numbers its words. Counts and lengths stay what they are."""

        def shifted(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(shifted, value))
            return value + 1 if isinstance(value, np.ndarray) and value.dtype.kind == "i" else value

        if signature.family != "hmm":
            return arguments
        return {name: x if name == "lengths" else shifted(x) for name, x in arguments.items()}

    def answer(self, name: str, arguments: Arguments, value: Any) -> Any:
        value = super().answer(name, arguments, value)
        if SIGNATURES[name].verb != "viterbi":
            return value
        scored = isinstance(value, list) and len(value) == 2
        try:
            path = np.atleast_1d(np.asarray(value[0] if scored else value, float)) - 1
        except (TypeError, ValueError):
            return value
        return [path, value[1]] if scored else path

    def prose(self, text: str) -> str:
        def indices(found: re.Match[str]) -> str:
            return self._indices([int(i) for i in re.findall(r"\d+", found[0])])

        text = re.sub(r"(?<=\w)(\[\d+\])+", indices, text)
        numbered = r"\b(word|state|component|position|path\S+ is) (-?\d+)\b(?!\.\d)"
        return re.sub(numbered, lambda found: f"{found[1]} {int(found[2]) + 1}", text)

    def working(self, signature: Signature, table: str) -> str:
        """A discrete HMM's lines begin with a word."""
        if signature.family == "hmm":
            table = re.sub(r"(?m)^\d+ ", lambda word: f"{int(word[0]) + 1:<{len(word[0])}}", table)
        return self.prose(table)

    def entry(self, layout: Layout, index: int) -> str:
        if not isinstance(layout, Arrays):
            return self.rule.format(index + 1)
        name = table_of(layout, index)
        place = np.argwhere(layout.tables[name] == index)[0].tolist()
        return self.option(name) + (self._indices(place) if place else "")

    def _indices(self, place: Sequence[int]) -> str:
        return self.brackets.format(", ".join(str(i + 1) for i in place))

    def conditions(self, layout: Layout) -> list[str]:
        if not isinstance(layout, Arrays):
            return []
        return [self.has_shape(self.option(n), at.shape) for n, at in layout.tables.items()]

    @abstractmethod
    def has_shape(self, name: str, shape: tuple[int, ...]) -> str:
        """That an array has this shape, axes of length 1 apart."""

    def near(self, entry: str, value: str, slack: str) -> str:
        return f"abs({entry} - {f'({value})' if value.startswith('-') else value}) <= {slack}"

    def infinite(self, entry: str, sign: str) -> str:
        return f"{entry} == {sign}Inf"

    def distribution(self, entries: Sequence[str], slack: str) -> list[str]:
        row = self.vector.format(", ".join(entries))
        return [self.near(f"sum({row})", "1", slack), f"min({row}) >= -{slack}"]

    def best_path(self, formula: PathFormula, least: float) -> str:
        first, moves = self.path_ends[0].format("start"), self.picked("trans", *self.path_pairs)
        terms = [f"log({first})", f"sum(log({moves}))"]
        if formula.log_densities is None:
            terms.append(f"sum(log({self.picked('emit', 'path', 'obs')}))")
        else:
            positions = f"1:{len(formula.log_densities)}"
            terms.append(
                f"sum({self.picked(self.source(formula.log_densities), positions, 'path')})"
            )
        terms += [f"log({self.path_ends[1].format(self.option('end'))})"] if formula.has_end else []
        return f"{' + '.join(terms)} >= {least!r}"

    @abstractmethod
    def picked(self, table: str, rows: str, columns: str) -> str:
        """A table's entries at pairs of a row and a column."""

    def written(self, test: Reproduction) -> list[dict[str, str]]:
        """The arguments of each call as source."""
        calls = (self.arguments(SIGNATURES[test.name], call) for call in test.calls)
        return [{name: self.source(x) for name, x in call.items()} for call in calls]


def spelt(value: float, spell: Spelling) -> str:
    if isinstance(value, int):
        return str(value)
    return spell(float(value)) if np.isfinite(value) else str(value).title().replace("Nan", "NaN")


def with_ranges(declared: Mapping[str, Any]) -> dict[str, Any]:
    """Each range as a vector, with Inf for an open end."""
    return {
        name: np.array([x[0], x[1] or np.inf]) if isinstance(x, tuple) else x
        for name, x in declared.items()
    }


def tables(test: Reproduction) -> list[tuple[str, tuple[int, ...], bool]]:
    """Each table's name and shape, and whether the code returned it as a list of its slices."""
    count = len(test.layout.tables)
    answers = test.answer if count > 1 else [test.answer]
    if not isinstance(answers, list) or len(answers) != count:
        answers = [None] * count
    return [
        (name, places.shape, isinstance(answer, list) and places.ndim > 1)
        for (name, places), answer in zip(test.layout.tables.items(), answers, strict=True)
    ]
