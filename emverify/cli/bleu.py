"""`emverify bleu`: score a file of translations against files of references."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from emverify.cli.common import Encoding, Json, print_json

if TYPE_CHECKING:
    from emverify.bleu_conventions import BleuExplanation
    from emverify.formal.metric_data.options import Bleu


def bleu(
    hypotheses: Annotated[str, typer.Argument(help="One translation a line; - is standard input.")],
    references: Annotated[list[str], typer.Argument(help="One or more files, aligned by line.")],
    explain: Annotated[
        bool, typer.Option("--explain", help="Show exact statistics, and why libraries differ.")
    ] = False,
    max_order: Annotated[int, typer.Option(help="The longest n-gram.")] = 4,
    weights: Annotated[str | None, typer.Option(help="One for each order, as in 2/3,1/3.")] = None,
    smoothing: Annotated[str, typer.Option(help="none, floor, add-k or exp.")] = "none",
    smoothing_value: Annotated[
        str | None, typer.Option(help="For floor (default 0.1) and add-k (default 1).")
    ] = None,
    effective_order: Annotated[
        bool, typer.Option("--effective-order", help="Leave out orders that have no n-grams.")
    ] = False,
    reference_length: Annotated[
        str, typer.Option(help="closest, shortest or closest-first.")
    ] = "closest",
    tokenize: Annotated[
        str, typer.Option(help="13a, none, intl, char, zh, ja-mecab or ko-mecab.")
    ] = "13a",
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    encoding: Encoding = "utf-8",
    json: Json = False,
) -> None:
    """Score translations with corpus BLEU, unsmoothed by default."""
    import emverify
    from emverify import numeric

    options: dict[str, Any] = {
        "max_order": max_order,
        "weights": None if weights is None else weights.replace(",", " ").split(),
        "smoothing": smoothing,
        "smoothing_value": smoothing_value,
        "effective_order": effective_order,
        "reference_length": reference_length,
        "tokenize": tokenize,
        "lowercase": lowercase,
    }
    texts = _read_aligned([hypotheses, *references], encoding)
    result = numeric.bleu(*texts, **options)
    explanation = emverify.explain_bleu(*texts, **options) if explain else None
    if json:
        print_json(_fields(result) | (_explanation_fields(explanation) if explanation else {}))
    else:
        print(_summary(result) + (f"\n\n{explanation}" if explanation else ""))


def _read_aligned(paths: list[str], encoding: str) -> tuple[list[str], list[tuple[str, ...]]]:
    from emverify.files.text import display_name, read_lines

    if paths.count("-") > 1:
        raise ValueError("only one of the files can be - (standard input)")
    files = [read_lines(path, encoding) for path in paths]
    shortest = min(map(len, files))
    hypotheses, *streams = trimmed = [_trimmed(lines, shortest) for lines in files]
    if any(len(lines) != shortest for lines in trimmed):
        counts = (f"{display_name(p)} has {len(f)}" for p, f in zip(paths, files, strict=True))
        raise ValueError(f"the files must have equally many lines, but {' and '.join(counts)}")
    return hypotheses, list(zip(*streams, strict=True))


def _trimmed(lines: list[str], count: int) -> list[str]:
    """Without surplus blank lines at the end, unless the file has empty sentences elsewhere."""
    surplus = not any(map(str.strip, lines[count:])) and all(map(str.strip, lines[:count]))
    return lines[:count] if surplus else lines


def _summary(result: "Bleu[float]") -> str:
    precisions = " ".join(f"{p:.4f}" for p in result.precisions)
    _, _, c, r = result.statistics
    return (
        f"BLEU {result.score:.6f} ({100 * result.score:.2f} out of 100)\n"
        f"precisions {precisions}, brevity penalty {result.brevity_penalty:.4f}"
        f" ({c} words, {r} in the references)\n{result.signature}"
    )


def _fields(result: "Bleu[float]") -> dict[str, Any]:
    return {
        "score": result.score,
        "score_100": 100 * result.score,
        "precisions": result.precisions,
        "brevity_penalty": result.brevity_penalty,
        **result.statistics._asdict(),
        "signature": result.signature,
    }


def _explanation_fields(explanation: "BleuExplanation") -> dict[str, Any]:
    libraries = {
        name: {"score": score, "causes": [cause._asdict() for cause in causes]}
        for name, (score, causes) in explanation.libraries.items()
    }
    return {"exact": str(explanation.exact.score), "libraries": libraries}
