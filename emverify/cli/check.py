"""`emverify check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from emverify import libraries
from emverify.cli.common import Json, print_json
from emverify.cli.run_options import Prior, read_prior


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def check(
    file: Annotated[
        Path | None, typer.Argument(help="Python, R or Octave. It is run with your rights.")
    ] = None,
    library: Annotated[str | None, _option(", ".join(libraries.NAMES), "NAME")] = None,
    command: Annotated[str | None, _option("A program that speaks JSON lines.", "PROGRAM")] = None,
    regime: Annotated[
        list[str] | None, _option("Only these of ordinary, boundary, large, extreme.", "NAME,…")
    ] = None,
    strict: Annotated[bool, _flag("--strict", "Fail on the extreme regime too.")] = False,
    thorough: Annotated[bool, _flag("--thorough", "More and larger cases.")] = False,
    no_proof: Annotated[bool, _flag("--no-proof", "Do not run the code on symbols.")] = False,
    seed: Annotated[int, typer.Option(help="The same seed gives the same report.")] = 0,
    timeout: Annotated[float, typer.Option(help="Seconds of work for one call.")] = 20,
    domain: Annotated[
        list[str] | None, _option("The input that the code is for.", "sequences=1,states=2..")
    ] = None,
    rtol: Annotated[float, typer.Option(help="Set errors up to this size aside.")] = 0,
    expect: Annotated[
        list[str] | None, _option("A known failure.", "FUNCTION[:REGIME]=REASON")
    ] = None,
    skip: Annotated[
        list[str] | None, _option("A check to leave out.", "FUNCTION[:REGIME]=REASON")
    ] = None,
    tests: Annotated[Path | None, _option("Write tests to this new file.", "FILE")] = None,
    dtype: Annotated[str | None, _option("float64 or float32.")] = None,
    log_base: Annotated[float | None, _option("The base of log-likelihoods.")] = None,
    prior: Prior = None,
    keep_zeros: Annotated[bool, _flag("--keep-zeros", "Zeros get no pseudo-count.")] = False,
    rounded_counts: Annotated[
        bool, _flag("--rounded-counts", "Counts go through (count + 1) − 1.")
    ] = False,
    fixed: Annotated[list[str] | None, _option("Parts that a step leaves alone.", "PART,…")] = None,
    covariance: Annotated[str | None, _option("full, diag, spherical or tied.")] = None,
    reg_covar: Annotated[float | None, _option("Added to each new variance.")] = None,
    min_covar: Annotated[float | None, _option("A floor under each new variance.")] = None,
    grammars: Annotated[str | None, _option("cnf, acyclic or general.")] = None,
    bleu_scale: Annotated[float | None, _option("100 for scores from 0 to 100.")] = None,
    bleu_smoothing: Annotated[str | None, _option("floor, add-k or exp.")] = None,
    bleu_reference: Annotated[str | None, _option("closest or shortest.")] = None,
    bleu_effective_order: Annotated[
        bool, _flag("--bleu-effective-order", "Orders without n-grams are left out.")
    ] = False,
    bleu_lowercase: Annotated[bool, _flag("--bleu-lowercase", "Case is folded.")] = False,
    as_json: Json = False,
) -> None:
    """Check the EM, BLEU and perplexity functions of a file, or of a library."""
    from emverify import checker
    from emverify.checker.domain import read_option

    if [file, library, command].count(None) != 2:
        raise ValueError(
            "give either a FILE or --library NAME or --command PROGRAM;"
            " `emverify init` writes a file"
        )
    if tests and tests.exists():
        raise FileExistsError(f"{tests} already exists; give --tests a new file")
    given = {
        "regimes": _split(regime),
        "dtype": dtype,
        "log_base": log_base,
        "prior": read_prior(prior),
        "rounded_counts": rounded_counts or None,
        "keep_zeros": keep_zeros or None,
        "fixed": _split(fixed),
        "covariance": covariance,
        "reg_covar": reg_covar,
        "min_covar": min_covar,
        "grammars": grammars,
        "bleu_scale": bleu_scale,
        "bleu_smoothing": bleu_smoothing,
        "bleu_reference": bleu_reference,
        "bleu_effective_order": bleu_effective_order or None,
        "bleu_lowercase": bleu_lowercase or None,
    }
    report = checker.check(
        file,
        library=library,
        command=command,
        seed=seed,
        thorough=thorough,
        strict=strict,
        proof=not no_proof,
        timeout=timeout,
        domain={name: x for text in domain or () for name, x in read_option(text).items()},
        rtol=rtol,
        expected_failures=_reasons(expect),
        skip=_reasons(skip),
        **{name: value for name, value in given.items() if value is not None},
    )
    if tests and not report.ok:
        with tests.open("x", encoding="utf-8") as stream:
            stream.write(report.tests)
    if as_json:
        print_json(report.to_dict())
    else:
        print(report)
    raise typer.Exit(0 if report.ok else 1)


def _split(values: list[str] | None) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",")] if values else None


def _reasons(marks: list[str] | None) -> dict[str, list[str]]:
    reasons: dict[str, list[str]] = {}
    for key, _, reason in (mark.partition("=") for mark in marks or ()):
        reasons.setdefault(key, []).append(reason)
    return reasons
