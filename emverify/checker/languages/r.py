"""R, through driver.R."""

import codecs
import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.languages.driven import Driven, Spelling, spelt, tables, with_ranges
from emverify.checker.languages.python import Arguments, Reproduction
from emverify.checker.languages.wire import records
from emverify.checker.layouts import Arrays

DRIVER = Path(__file__).with_name("driver.R")
REFUSAL = """result <- tryCatch({}, error = identity)  # stop() is a right answer here
if (inherits(result, "error")) return(invisible())"""


class R(Driven):
    name = "R"
    brackets, vector, rule = "[{}]", "c({})", "new[{}]"
    path_ends = "{}[path[1]]", "{}[tail(path, 1)]"
    path_pairs = "head(path, -1)", "path[-1]"
    install = "Debian's package r-base-core, or conda-forge's r-base"

    def __init__(self, path: Path) -> None:
        super().__init__(["Rscript", "--no-save", "--no-restore", str(DRIVER)], path)

    def load(self) -> str:
        return f"describe({self.source(str(self.path.resolve()))})\n"

    def request(self, name: str, arguments: Arguments, options: Sequence[str]) -> str:
        """In hexadecimal, since R does not round decimals correctly."""
        written = {n: self.source(x, float.hex) for n, x in arguments.items()}
        return f'answer("{name}", list({_passed(written, options)}))\n'

    def import_line(self, name: str, description: Mapping[str, Any]) -> str:
        marked = self.path.read_bytes().startswith(codecs.BOM_UTF8)
        encoding = ', encoding = "UTF-8-BOM"' if marked else ""
        return f"source({self.source(str(self.path))}{encoding})"

    def source(self, value: Any, spell: Spelling = notation.number) -> str:
        if isinstance(value, np.ndarray):
            return _array(value, spell)
        if isinstance(value, dict):
            rules = (self._named(rule, spell) for rule in records(value))
            return f"list({', '.join(rules)})"
        if isinstance(value, list):
            items = ", ".join(self.source(item, spell) for item in value)
            is_text = all(isinstance(item, str) for item in value)
            return (f"c({items})" if is_text else f"list({items})") if value else "character()"
        if isinstance(value, str):
            return json.dumps(value, ensure_ascii=False)
        return str(value).upper() if isinstance(value, bool) else spelt(value, spell)

    def _named(self, items: Mapping[str, Any], spell: Spelling = notation.number) -> str:
        return f"list({', '.join(f'{n} = {self.source(x, spell)}' for n, x in items.items())})"

    def declaration(self, name: str, values: Mapping[str, Any]) -> str:
        return f"{name} <- {self._named(with_ranges(values), '{:g}'.format)}"

    def picked(self, table: str, rows: str, columns: str) -> str:
        return f"{table}[cbind({rows}, {columns})]"

    def has_shape(self, name: str, shape: tuple[int, ...]) -> str:
        long = [n for n in shape if n != 1]
        size = f"is.numeric({name}) && length({name}) == {np.prod(shape, dtype=int)}"
        return size + (f" && identical(dim(drop({name})), {_integers(long)})" if long[1:] else "")

    def test(self, test: Reproduction) -> str:
        *earlier, last = self.written(test)
        lines = [f"{test.name}({_passed(call, test.options)})" for call in earlier]
        lines += [f"{name} <- {value}" for name, value in last.items()]
        call = f"{test.name}({_passed({name: name for name in last}, test.options)})"
        lines.append(REFUSAL.format(call) if test.may_refuse else f"result <- {call}")
        lines += _unpacked(test)
        lines += [f"stopifnot(isTRUE({assertion}))" for assertion in test.assertions]
        body = textwrap.indent("\n".join(lines), "  ")
        name = f"test_{test.label}"
        return f"{test.imports}\n\n\n{name} <- function() {{\n{body}\n}}\n{name}()\n"


def _passed(written: Mapping[str, str], options: Sequence[str]) -> str:
    return ", ".join(f"{name} = {x}" if name in options else x for name, x in written.items())


def _integers(values: Sequence[int]) -> str:
    return f"c({', '.join(f'{n}L' for n in values)})"


def _array(value: np.ndarray[Any, Any], spell: Spelling) -> str:
    flat = value.ravel("C" if value.ndim == 2 else "F").tolist()
    if not flat:
        items = "numeric()"
    elif value.dtype.kind == "f":
        items = f"c({', '.join(spelt(x, spell) for x in flat)})"
    else:  # doubles, as R's own literals are: products of its integers overflow
        items = f"c({', '.join(map(str, flat))})"
    if value.ndim == 2:
        return f"matrix({items}, {value.shape[0]}, {value.shape[1]}, byrow = TRUE)"
    return f"array({items}, c{value.shape})" if value.ndim > 2 else items


def _unpacked(test: Reproduction) -> Iterator[str]:
    """The lines that give each table of `result` its name, and the axes that R dropped."""
    if not isinstance(test.layout, Arrays):
        yield "key <- function(rule) paste(c(rule$left, rule$right), collapse = ' ')"
        yield "new <- if (is.numeric(result[[1]])) unlist(result) else sapply(rules, function(old)"
        yield "  sum(0, unlist(lapply(result, function(x) x$probability[key(x) == key(old)]))))"
        return
    if several := len(test.layout.tables) > 1:
        yield f"parts <- c({', '.join(map(json.dumps, test.layout.tables))})"
        yield "if (all(parts %in% names(result))) result <- result[parts]"
    for at, (name, shape, sliced) in enumerate(tables(test), 1):
        table = f"result[[{at}]]" if several else "result"
        if sliced:
            axes = len(shape), *range(1, len(shape))
            table = f"aperm(array(unlist({table}), c{(*shape[1:], shape[0])}), c{axes})"
        elif name == "path":
            table = f"c({table})"
        elif len(shape) > 1 and 1 in shape and not test.is_malformed:
            table = f"array({table}, c{shape})"
        yield f"{name} <- {table}"
