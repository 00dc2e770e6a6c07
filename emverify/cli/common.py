"""What the commands share: `--json`, `--encoding`, `--format`, and plain output."""

import json
import math
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Encoding = Annotated[str, typer.Option(help="The encoding of the text files.")]
Format = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The corpus's format: text, conllu, fasta, csv or npy. [default: by extension]",
    ),
]


def print_json(result: dict[str, Any]) -> None:
    """Print strict JSON, in which ±∞ and NaN are the strings "inf", "-inf" and "nan"."""
    print(json.dumps(_strict(result), allow_nan=False))


def _strict(value: object) -> object:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
