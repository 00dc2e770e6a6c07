"""`emverify prove`: check the theorems."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emverify.cli.common import Json, print_json

if TYPE_CHECKING:
    from emverify.proofs.results import Theorem


def prove(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME|FILE]...",
            help="Theorems of the suite, or Python files with your own. [default: the whole suite]",
        ),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Write the proofs' obligations there, as SMT-LIB."),
    ] = None,
    document: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write statements, grades and lemmas to this .md file."),
    ] = None,
    deep: Annotated[bool, typer.Option("--deep", help="Larger shapes and more cases.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Only name the theorems.")] = False,
    json: Json = False,
) -> None:
    """Check the theorems about EM, perplexity and BLEU, or your own."""
    from emverify import proofs
    from emverify.proofs.suite import chosen

    out = sys.stdout

    def show(result: proofs.TheoremResult) -> None:
        if not json:
            print(f"{result}\n" if names else result.line(), file=out, flush=True)

    with redirect_stdout(sys.stderr):  # what a user's file prints is no part of the report
        wanted = [theorem for name in names or [] for theorem in _named(name)]
    if listing:
        return _list(chosen(wanted), json)
    if document and document.suffix.lower() != ".md":
        raise ValueError(f"--document writes Markdown, so its name must end in .md: {document}")
    for folder in filter(None, [export, document and document.parent]):
        folder.mkdir(parents=True, exist_ok=True)
    with redirect_stdout(sys.stderr):
        report = proofs.prove(*wanted, deep=deep, each=show)

    summary, counts = [report.summary()], {}
    if export:
        passed = [t for t, result in zip(chosen(wanted), report.theorems, strict=True) if result]
        counts["exported"] = len(proofs.export(export, *passed)) if passed else 0
        summary.append(f"{counts['exported']} obligations are in {export}")
    if document:
        document.write_text(proofs.document(report), encoding="utf-8")
        summary.append(f"the document is {document}")
    if json:
        print_json(report.to_dict() | counts)
    else:
        print("; ".join(summary))
    if not report.ok:
        raise typer.Exit(1)


def _named(name: str) -> list[Theorem]:
    from emverify import proofs

    is_file = name.endswith(".py") or (not name.isidentifier() and Path(name).exists())
    return proofs.theorems_in(name) if is_file else [proofs.theorem(name)]


def _list(theorems: list[Theorem], json: bool) -> None:
    if json:
        rows = [{"name": t.name, "grade": t.grade, "statement": t.statement} for t in theorems]
        print_json({"ok": True, "theorems": rows})
    else:
        print("\n".join(f"{t.name:<33} {t.grade:<10}{t.statement}" for t in theorems))
