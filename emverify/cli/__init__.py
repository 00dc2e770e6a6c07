"""The command line. Exit status 0 is verified, 1 a fault found, 2 a wrong input or call."""

import io
import os
import sys

import typer

from emverify.cli import audit, bleu, check, init, perplexity, prove, train
from emverify.cli.common import print_json

app = typer.Typer(
    help="Learn whether an EM implementation is right, and see why not.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    check.check,
    init.init,
    prove.prove,
    audit.audit,
    train.train,
    bleu.bleu,
    perplexity.perplexity,
):
    app.command()(command)


def main() -> None:
    """Run a command. A `ValueError` or an `OSError` is the user's input: one message, status 2."""
    # Hypothesis keeps caches, by default in the user's working folder.
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", typer.get_app_dir("emverify"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # reports hold Σ, χ and users' words
    try:
        app()
    except (ValueError, OSError) as error:
        _print_json_error(str(error))
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as stop:
        if describe := getattr(stop.__context__, "format_message", None):  # typer refused the call
            _print_json_error(describe())
        elif isinstance(getattr(stop.__context__, "__cause__", None), KeyboardInterrupt):
            _print_json_error("interrupted")
        raise


def _print_json_error(message: str) -> None:
    if "--json" in sys.argv:
        print_json({"ok": False, "error": message})
