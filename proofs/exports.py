"""Writing theorems out: their obligations for another solver, and a document for a reader."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from os import PathLike
from pathlib import Path

from emverify.proofs.grades.proved import Axiom, Proved, all_obligations
from emverify.proofs.kernel.rules import AXIOMS
from emverify.proofs.kernel.smt import Obligation
from emverify.proofs.kernel.terms import Term
from emverify.proofs.results import SuiteResult, Theorem, TheoremResult
from emverify.proofs.suite import chosen

_LEGEND = """\
| Grade | Meaning |
|---|---|
| proved | A proof of the formulas went through the kernel, and z3 checked its arithmetic |
| identity | The code ran on symbols at the stated shapes, and each difference is identically zero |
| tested | A seeded search found no case against the law |
| refuted | The claim is false, by an exact counterexample |

Of a proved theorem, the formulas are checked and the words above them are not. It holds `for` all
values of the first symbols that meet the `given` lines. The `where` lines define the symbols listed
under `with`. ℕ and every index start at 0, and `[A]` is 1 if A holds and otherwise 0.
A Σ or a Π reaches to the next + or −, and a ∀ to the end of its line or its brackets."""


def export(folder: str | PathLike[str], *wanted: str | Theorem) -> list[Path]:
    """Write each obligation of the `proved` theorems, and of their lemmas, as an SMT-LIB file."""
    facts = [theorem.fact for theorem in chosen(wanted) if isinstance(theorem, Proved)]
    scripts: dict[Path, str] = {}
    written = Counter[str]()  # two theorems may share a name
    for name, obligations in all_obligations(facts):
        stem = re.sub(r"\W", "_", name)
        for obligation in obligations:
            written[stem.casefold()] += 1
            path = Path(folder, f"{stem}-{written[stem.casefold()]:02}.smt2")
            scripts[path] = _annotated(name, obligation)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, script in scripts.items():
        path.write_text(script, encoding="utf-8")
    return list(scripts)


def _annotated(name: str, obligation: Obligation) -> str:
    """The script, below comments that say what it shows and which sum each constant stands for."""
    folds = [f"{n} is {t}" for t, n in obligation.names.items() if isinstance(t, Term)]
    lines = "\n".join([f"A step of {name}: {obligation.goal}", *folds]).splitlines()
    return "".join(f"; {line}\n" for line in lines) + obligation.script


def document(report: SuiteResult) -> str:
    """What `prove` found, in Markdown: each theorem's statement, grade and dependencies."""
    results = report.theorems
    names = {result.name for result in results}
    contents = [f"| {_linked([r.name], names)} | {_verdict(r)} |" for r in results]
    blocks = ["# Theorems", f"{report.summary()}.", _LEGEND]
    blocks.append("\n".join(["| Theorem | Grade |", "|---|---|", *contents]))
    blocks += ["## Axioms", _fenced([f"{name:<14}{Axiom(name)}" for name in AXIOMS])]
    for subject, group in groupby(results, lambda result: result.subject):
        title, _, introduction = subject.partition("\n\n")
        blocks += [f"## {_prose(title).rstrip('.') or 'Theorems'}", _prose(introduction)]
        for result in group:
            users = [other.name for other in results if result.name in other.lemmas]
            blocks += _entry(result, users, names)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _entry(result: TheoremResult, users: list[str], names: set[str]) -> Iterator[str]:
    yield f"### {_prose(result.name)}"
    yield _prose(result.statement)
    yield _fenced([*result.formulas, *(result.steps if result.grade == "refuted" else ())])
    mentioned = [name for name in re.findall(r"`(\w+)`", result.statement) if name in names]
    facts = {
        "Grade": _verdict(result),
        "Scope": _prose(result.scope),
        "Lemmas": _linked(result.lemmas, names),
        "Axioms": _linked(result.assumes, set()),
        "Speaks of": _linked(mentioned, names),
        "Used by": _linked(users, names),
        "The hypotheses hold at": _code(result.example),
        "False twin": _code(result.twin),
    }
    yield "\n".join(f"- **{title}:** {text}" for title, text in facts.items() if text)
    yield _fenced(result.error.splitlines())


def _verdict(result: TheoremResult) -> str:
    return result.grade if result else "**failed**"


def _linked(listed: Sequence[str], present: set[str]) -> str:
    links = {name: f"[{_prose(name)}](#{name.lower()})" for name in present if name.isidentifier()}
    return ", ".join(links.get(name, _prose(name)) for name in listed)


def _prose(text: str) -> str:
    """The text as one paragraph in which no sign is markup, but for `names` in code."""
    markup = r"(`[\w.]+`)|[\\`*<>\[\]|#$&~]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(markup, lambda found: found[1] or "\\" + found[0], " ".join(text.split()))


def _code(text: str) -> str:
    """The text as code within a line."""
    line, fence = " ".join(text.split()), _fence(text, 1)
    return f"{fence} {line} {fence}" if line else ""


def _fenced(lines: Sequence[str]) -> str:
    """The lines as a block of code."""
    text = "\n".join(lines)
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}" if text else ""


def _fence(text: str, shortest: int) -> str:
    """More backticks than any run of them in the text."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
