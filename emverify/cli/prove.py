"""`emverify prove`: check the theorems."""

from pathlib import Path
from typing import Annotated

import typer

from emverify.cli.common import Json, print_json


def prove(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="Theorems to show with their steps and lemmas. [default: check all]"),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Write the proofs' obligations there, as SMT-LIB."),
    ] = None,
    deep: Annotated[bool, typer.Option("--deep", help="Larger shapes and more cases.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Only name the theorems.")] = False,
    json: Json = False,
) -> None:
    """Check the theorems about EM, perplexity and BLEU."""
    from emverify import proofs

    names = names or []
    if listing:
        return _list(names or proofs.names(), json)

    def show(result: proofs.Result) -> None:
        if not json:
            print(f"{result}\n" if names else result.line(), flush=True)

    if export:
        export.mkdir(parents=True, exist_ok=True)
    report = proofs.prove(*names, deep=deep, each=show)
    passed = [result.name for result in report.theorems if result]
    written = proofs.export(export, *passed) if export and passed else []
    if json:
        print_json(report.to_dict() | ({"exported": len(written)} if export else {}))
    else:
        print(report.summary() + f"; {len(written)} obligations are in {export}" * bool(export))
    if not report.ok:
        raise typer.Exit(1)


def _list(names: list[str], json: bool) -> None:
    from emverify import proofs

    rows = [(t.name, t.grade, t.statement) for t in map(proofs.theorem, names)]
    if json:
        keys = "name", "grade", "statement"
        print_json({"ok": True, "theorems": [dict(zip(keys, row, strict=True)) for row in rows]})
    else:
        print("\n".join(f"{name:<34}{grade:<10}{statement}" for name, grade, statement in rows))
