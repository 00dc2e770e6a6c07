"""Octave, through emverify_driver.m."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.languages.driven import Driven, Spelling, spelt, tables, with_ranges
from emverify.checker.languages.python import Arguments, Reproduction
from emverify.checker.languages.wire import records, results
from emverify.checker.layouts import Arrays
from emverify.checker.signatures import SIGNATURES

FOLDER = Path(__file__).parent
REFUSAL = "refused = false;  % error() is a right answer here\ntry, {} catch, refused = true; end"


class Octave(Driven):
    name = "Octave"
    brackets, vector, rule = "({})", "[{}]", "new({})"
    path_ends = "{}(path(1))", "{}(path(end))"
    path_pairs = "path(1:end-1)", "path(2:end)"
    install = "Debian's or conda-forge's package octave"

    def __init__(self, path: Path) -> None:
        options = ["--quiet", "--no-history", "--path", str(FOLDER), "--eval", "emverify_driver"]
        super().__init__(["octave-cli", *options], path)
        self.scratch = tempfile.TemporaryDirectory()  # for a function file, turned into a script

    def close(self) -> None:
        self.scratch.cleanup()

    def load(self) -> str:
        given = [str(self.path.resolve()), self.scratch.name, list(SIGNATURES)]
        return _framed(f"describe({', '.join(map(self.source, given))})")

    def request(self, name: str, arguments: Arguments, options: Sequence[str]) -> str:
        written = ", ".join(self.source(value, repr) for value in arguments.values())
        return _framed(f"answer('{name}', {len(results(name, arguments))}, {{{written}}})")

    def option(self, name: str) -> str:
        return "end_" if name == "end" else name

    def import_line(self, name: str, description: Mapping[str, Any]) -> str:
        """A function file shows only its first function, so the others need it as a script."""
        file, folder = self.source(str(self.path)), self.source(str(self.path.resolve().parent))
        if description["is_script"]:
            return f"addpath({folder});\n\nsource({file});"
        script = description["as_script"].replace("FILE", file)
        return f"addpath({folder});" + ("" if name == self.path.stem else f"\n\neval({script});")

    def source(self, value: Any, spell: Spelling = notation.number) -> str:
        if isinstance(value, np.ndarray):
            return _array(value, spell)
        if isinstance(value, dict):
            rules = records(value)
            return self._struct(
                {field: [rule[field] for rule in rules] for field in rules[0]}, spell
            )
        if isinstance(value, list):
            return f"{{{', '.join(self.source(item, spell) for item in value)}}}"
        if isinstance(value, str):
            return json.dumps(value, ensure_ascii=False)
        return str(value).lower() if isinstance(value, bool) else spelt(value, spell)

    def _struct(self, items: Mapping[str, Any], spell: Spelling) -> str:
        fields = (f'"{name}", {self.source(value, spell)}' for name, value in items.items())
        return f"struct({', '.join(fields)})"

    def declaration(self, name: str, values: Mapping[str, Any]) -> str:
        return f"{name} = {self._struct(with_ranges(values), '{:g}'.format)}"

    def picked(self, table: str, rows: str, columns: str) -> str:
        return f"arrayfun(@(i, j) {table}(i, j), {rows}, {columns})"

    def has_shape(self, name: str, shape: tuple[int, ...]) -> str:
        long = [n for n in shape if n != 1]
        size = f"isreal({name}) && numel({name}) == {np.prod(shape, dtype=int)}"
        return size + (f" && isequal(size(squeeze({name})), {long})" if long[1:] else "")

    def test(self, test: Reproduction) -> str:
        *earlier, last = self.written(test)
        lines = [f"{test.name}({', '.join(call.values())});" for call in earlier]
        lines += [f"{self.option(name)} = {value};" for name, value in last.items()]
        names = [self.option(name) for name in test.layout.tables]
        target = "new" if not isinstance(test.layout, Arrays) else ", ".join(names)
        target = f"[{target}]" if "," in target else target
        call = f"{target} = {test.name}({', '.join(map(self.option, last))});"
        checks = [*self._unpacked(test), *(f"assert({claim});" for claim in test.assertions)]
        if test.may_refuse:
            lines += [REFUSAL.format(call), "if !refused", *(f"  {x}" for x in checks), "end"]
        else:
            lines += [call, *checks]
        body = "\n".join(lines)
        return f"{test.imports}\n\n\n% test_{test.label}\n{body}\n"

    def _unpacked(self, test: Reproduction) -> Iterator[str]:
        if not isinstance(test.layout, Arrays):
            yield "key = @(rule) strjoin([{rule.left}, rule.right], ' ');"
            yield "same = @(old) arrayfun(@(x) strcmp(key(x), key(old)), new);"
            yield "found = @(old) sum([new(same(old)).probability]);"
            yield "if isstruct(new), new = arrayfun(found, rules); end"
            return
        for table, shape, sliced in tables(test):
            name = self.option(table)
            if sliced:
                slices = f"reshape([{name}{{:}}], {[*shape[1:], shape[0]]})"
                yield f"{name} = permute({slices}, {[len(shape), *range(1, len(shape))]});"
            elif name == "path":
                yield "path = path(:)';"
            elif len(shape) > 1 and 1 in shape and not test.is_malformed:
                yield f"{name} = reshape({name}, {list(shape)});"


def _framed(request: str) -> str:
    """With its length first: Octave's `fgetl` would wait for the next line to begin."""
    return f"{len(request.encode(errors='surrogateescape')):12}{request}"


def _array(value: np.ndarray[Any, Any], spell: Spelling) -> str:
    def row(items: np.ndarray[Any, Any]) -> str:
        return ", ".join(spelt(x, spell) for x in items.tolist())

    if value.ndim > 2 or not value.size:
        return f"reshape([{row(value.ravel('F'))}], {[1, 0] if value.ndim < 2 else [*value.shape]})"
    return f"[{'; '.join(map(row, np.atleast_2d(value)))}]"
