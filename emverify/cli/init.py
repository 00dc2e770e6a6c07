"""`emverify init`."""

from pathlib import Path
from typing import Annotated

import typer

from emverify.cli.starters import FAMILIES, starter

DEFAULT_FILE = Path("em_checks.py")
ALIASES = {"lm": "lm_perplexity", "model": "own"}


def init(
    family: Annotated[
        str, typer.Argument(help=f"One of {', '.join(FAMILIES)}; or just FILE.")
    ] = "hmm",
    file: Annotated[
        Path | None, typer.Argument(help="A new file.", show_default=str(DEFAULT_FILE))
    ] = None,
) -> None:
    """Write a starter file for `emverify check`."""
    name = ALIASES.get(family, family.lower().replace("-", "_"))
    if name not in FAMILIES:
        if file is not None or not Path(family).suffix:
            from emverify.checker.conventions import require

            require("FAMILY", name, FAMILIES)
        name, file = "hmm", Path(family)
    file = file or DEFAULT_FILE
    if file.exists():
        raise FileExistsError(f"{file} already exists; name another file")
    with file.open("x", encoding="utf-8") as stream:
        stream.write(starter(name))
    print(f"Wrote {file}. Put your code in it, then run: emverify check {file}")
