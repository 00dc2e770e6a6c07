"""`emverify perplexity`: score a model on a corpus."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emverify.cli.common import Encoding, Format, Json, print_json

if TYPE_CHECKING:
    from emverify.formal.models import Corpus, Model


def perplexity(
    model: Annotated[str, typer.Argument(help="A saved model, or a grammar in NLTK's syntax.")],
    corpus: Annotated[str, typer.Argument(help="One sentence a line; - is standard input.")],
    format: Format = None,
    encoding: Encoding = "utf-8",
    json: Json = False,
) -> None:
    """Give the perplexity and the cross-entropy of a model on a corpus."""
    import emverify
    from emverify.files.corpus import read_corpus

    if model == corpus == "-":
        raise ValueError("only one of the files can be - (standard input)")
    loaded = emverify.load(model, encoding=encoding)
    fields = _fields(loaded, read_corpus(corpus, loaded, encoding, format=format))
    if json:
        print_json(fields)
    else:
        print(_summary(fields))


def _fields(model: "Model", corpus: "Corpus") -> dict[str, Any]:
    from emverify.numeric.metrics.perplexity import loss

    total = loss(model, corpus)
    return {
        "score": total.perplexity(),
        "cross_entropy_nats": total.cross_entropy(),
        "cross_entropy_bits": total.cross_entropy(2),
        "log_likelihood": 0.0 - total.nats,
        "events": round(total.tokens),
        "sentences": len(corpus),
        "impossible": _first_impossible(model, corpus) if total.nats == math.inf else None,
    }


def _first_impossible(model: "Model", corpus: "Corpus") -> str:
    from emverify.numeric.em import engine

    return corpus.name(int(engine(model).log_likelihoods(model, corpus).argmin()))


def _summary(fields: dict[str, Any]) -> str:
    text = (
        "perplexity {score:.8g}\n"
        "cross-entropy {cross_entropy_nats:.8g} nats, {cross_entropy_bits:.8g} bits\n"
        "log-likelihood {log_likelihood:.10g}, predicted events {events}, sentences {sentences}"
    )
    return (text + ("\n{impossible} has probability 0" if fields["impossible"] else "")).format(
        **fields
    )
