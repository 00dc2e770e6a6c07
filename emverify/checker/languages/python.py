"""Python, whose spelling the other languages override."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from emverify.checker import notation
from emverify.checker.layouts import Layout
from emverify.checker.precision import Floats
from emverify.checker.signatures import Signature

Arguments = dict[str, Any]
REFUSAL = "except ValueError:  # a right answer to impossible data\n    return"


class PathFormula(NamedTuple):
    """A path's score uses `emit`, or else these `log_densities` for each position and state."""

    has_end: bool = False
    log_densities: Floats | None = None


class Reproduction(NamedTuple):
    """A test: it makes the `calls`, and then the `assertions` hold of the last one's answer."""

    label: str
    imports: str
    name: str
    options: tuple[str, ...]
    calls: Sequence[Arguments]
    layout: Layout
    answer: object  # as the code gave it
    assertions: Sequence[str]
    is_malformed: bool
    may_refuse: bool
    rereads: bool  # the assertions need the arguments unchanged


class Language:
    name = "Python"
    origin = 0  # the number of the first word, state and entry

    def arguments(self, signature: Signature, arguments: Arguments) -> Arguments:
        """As the code gets them."""
        return arguments

    def prose(self, text: str) -> str:
        """A diagnosis or a message, in this language's numbering."""
        return text

    def working(self, signature: Signature, table: str) -> str:
        return table

    def entry(self, layout: Layout, index: int) -> str:
        return layout.entry(index)

    def declaration(self, name: str, values: Mapping[str, Any]) -> str:
        return f"{name} = {dict(values)!r}".replace("'", '"')

    def conditions(self, layout: Layout) -> list[str]:
        """Expressions that hold of a well-formed answer."""
        return layout.conditions()

    def near(self, entry: str, value: str, slack: str) -> str:
        return f"float({entry}) == pytest.approx({value}, rel=0, abs={slack})"

    def infinite(self, entry: str, sign: str) -> str:
        return f"float({entry}) == {sign}np.inf"

    def distribution(self, entries: Sequence[str], slack: str) -> list[str]:
        row = f"[{', '.join(entries)}]"
        return [f"sum({row}) == pytest.approx(1, abs={slack})", f"min({row}) >= -{slack}"]

    def best_path(self, formula: PathFormula, least: float) -> str:
        """That the log-probability of `path` is at `least` so much."""
        weights, densities = ["start[q[0]]", "*trans[q[:-1], q[1:]]"], ""
        if formula.log_densities is None:
            weights.append("*emit[q, obs]")
        else:
            table = notation.source(formula.log_densities).replace("inf", "np.inf")
            densities = f" + {table}[range(len(q)), q].sum()"
        weights += ["end[q[-1]]"] if formula.has_end else []
        score = f"np.log([{', '.join(weights)}]).sum(){densities}"
        return f"(q := np.array(list(path), int)).min() >= 0 and {score} >= {least!r}"

    def test(self, test: Reproduction) -> str:
        """The imports, two empty lines, and the test itself."""

        def call(arguments: dict[str, str]) -> str:
            written = (f"{n}={x}" if n in test.options else x for n, x in arguments.items())
            return f"{test.name}({', '.join(written)})"

        *earlier, last = test.calls
        lines = [x.definition for x in last.values() if hasattr(x, "definition")]
        lines += [call({name: notation.source(x) for name, x in one.items()}) for one in earlier]
        lines += [f"{name} = {notation.source(value)}" for name, value in last.items()]
        copied = [name for name, x in last.items() if test.rereads and not isinstance(x, str)]
        given = {name: f"{name}.copy()" if name in copied else name for name in last}
        answer = f"{test.layout.target} = {call(given)}"
        if test.may_refuse:
            answer = f"try:\n    {answer}\n{REFUSAL}"
        lines += [answer, *(f"assert {assertion}" for assertion in test.assertions)]
        body = textwrap.indent("\n".join(lines), "    ")
        head = f"import numpy as np\nimport pytest\n\n{test.imports}"
        return f"{head}\n\n\ndef test_{test.label}():\n{body}\n"


PYTHON = Language()
