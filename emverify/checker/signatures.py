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


DISTRIBUTED = {  # the families of `families.distributions`, with the parts of their models
    "gaussian_mixture": "weights means covs",
    "poisson_mixture": "weights rates",
    "bernoulli_mixture": "weights probs",
    "gaussian_hmm": "start trans means covs",
    "poisson_hmm": "start trans rates",
    "gmm_hmm": "start trans weights means covs",
}


def _distributed(family: str, model: str) -> dict[str, Signature]:
    one, all_data = ("obs", "sequences") if family.endswith("hmm") else ("X", "X")
    data = {"log_likelihood": one, "posteriors": one}
    data |= {"viterbi": one} if family.endswith("hmm") else {}
    data |= {"em_step": all_data, "train": f"{all_data} steps"}
    return _named(family, model, ("covariance_type",) if "covs" in model else (), **data)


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
    **{
        name: signature
        for family, model in DISTRIBUTED.items()
        for name, signature in _distributed(family, model).items()
    },
    "bleu": Signature("bleu", "score", ("hypotheses", "references", "max_order")),
    "perplexity": Signature("perplexity", "value", ("probs",)),
    "lm_perplexity": Signature("lm", "perplexity", ("model", "sequences")),
    "log_likelihood": Signature("own", "log_likelihood", ("q", "corpus")),
    "em_step": Signature("own", "em_step", ("q", "corpus")),
}
PARTS = ("start", "trans", "emit", "rules", "weights", "means", "covs", "rates", "probs")
