"""The names of the functions that can be checked, and what each takes."""

from typing import NamedTuple

REGIMES = ("ordinary", "boundary", "large", "extreme")


class Signature(NamedTuple):
    """`family` is a module of `families`. An `optional` parameter is passed by name, if taken."""

    family: str
    verb: str
    parameters: tuple[str, ...]
    optional: tuple[str, ...] = ()


def _named(
    family: str, model: str, optional: tuple[str, ...] = (), **data: str
) -> dict[str, Signature]:
    """FAMILY_VERB takes the `model`, and then the data that `data[VERB]` names."""
    return {
        f"{family}_{verb}": Signature(family, verb, (*model.split(), *own.split()), optional)
        for verb, own in data.items()
    }


SIGNATURES = {
    **_named(
        "hmm",
        "start trans emit",
        ("end",),
        log_likelihood="obs",
        batch_log_likelihood="padded lengths",
        posteriors="obs",
        pair_posteriors="obs",
        viterbi="obs",
        em_step="sequences",
        train="sequences steps",
    ),
    **_named(
        "pcfg", "rules start", log_likelihood="words", em_step="sentences", train="sentences steps"
    ),
    "bleu": Signature("bleu", "score", ("hypotheses", "references", "max_order")),
    "perplexity": Signature("perplexity", "value", ("probs",)),
    "log_likelihood": Signature("own", "log_likelihood", ("q", "corpus")),
    "em_step": Signature("own", "em_step", ("q", "corpus")),
}
PARTS = ("start", "trans", "emit", "rules")  # of all these families' models
