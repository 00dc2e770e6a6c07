"""The text of each family's starter file: one right function, and the others as comments."""

import textwrap
from typing import NamedTuple

from emverify.checker.signatures import DISTRIBUTED, SIGNATURES

HEAD = '''\
"""Functions for `emverify check`. Call your code from those that you have, and delete the rest.

{about}
"""

{imports}

# What your code does on purpose, such as {{"dtype": "float32"}}.
CONVENTIONS = {{}}

# The input that your code is written for, such as {{"length": (2, None)}}.
DOMAIN = {{}}

# Known failures, such as {{"{name}:large": "it underflows on long input"}}.
EXPECTED_FAILURES = {{}}
'''
RESULTS = {
    "log_likelihood": "The natural logarithm of the data's probability.",
    "batch_log_likelihood": "One value for each row of `padded`, of which `lengths` words count.",
    "posteriors": "A row for each word or point, with a column for each state or component.",
    "pair_posteriors": "An array (length - 1, states, states).",
    "viterbi": "A best path, with one state for each position; or (path, log_probability).",
    "em_step": "The parameters after one step of EM, in the form in which they came.",
    "train": "The parameters after exactly that many steps.",
    "score": "Unsmoothed corpus BLEU, from 0 to 1.",
    "value": "The perplexity of the corpus.",
    "perplexity": "The perplexity of the corpus.",
}


class Starter(NamedTuple):
    """`body` is that of the family's first function, which may use what the `prelude` defines."""

    about: str
    body: str
    imports: str = "import numpy as np"
    prelude: str = ""


FORWARD = """\
with np.errstate(divide="ignore"):
    start, trans = np.log(start), np.log(trans)
alpha = start + logs[0]
for row in logs[1:]:
    alpha = np.logaddexp.reduce(alpha[:, None] + trans, axis=0) + row
return np.logaddexp.reduce(alpha)"""
MIXED = """\
with np.errstate(divide="ignore"):
    logs = np.logaddexp.reduce(np.log(weights) + logs, axis=-1)"""
GAUSSIAN = """\
def log_density(X, mean, cov):
    factor = np.linalg.cholesky(cov)
    distances = np.sum(solve_triangular(factor, (X - mean).T, lower=True) ** 2, axis=0)
    return -(distances + len(mean) * np.log(2 * np.pi)) / 2 - np.log(factor.diagonal()).sum()


def log_densities(X, means, covs):
    return np.transpose([log_density(X, mean, cov) for mean, cov in zip(means, covs)])"""
POISSON = """\
def log_densities(X, rates):
    X = X[:, None]
    return np.sum(xlogy(X, rates) - rates - gammaln(X + 1), axis=-1)"""
BERNOULLI = """\
def log_densities(X, probs):
    X = X[:, None]
    return np.sum(xlogy(X, probs) + xlog1py(1 - X, -probs), axis=-1)"""
DISTRIBUTIONS = {  # by the last of a model's parts
    "covs": ("means, covs", "scipy.linalg import solve_triangular", GAUSSIAN),
    "rates": ("rates", "scipy.special import gammaln, xlogy", POISSON),
    "probs": ("probs", "scipy.special import xlog1py, xlogy", BERNOULLI),
}
INSIDE = """\
at = {symbol: k for k, symbol in enumerate(dict.fromkeys(left for left, _ in rules))}
binary = [(at[a], at[b[0]], at[b[1]]) for a, b in rules if len(b) == 2]
parent, left, right = np.array(binary, int).reshape(-1, 3).T
n = len(words)
inside = np.full((n + 1, n + 1, len(at)), -np.inf)
with np.errstate(divide="ignore"):
    logs = np.log([p for (_, b), p in rules.items() if len(b) == 2])
    for i, word in enumerate(words):
        inside[i, i + 1] = np.log([rules.get((a, (word,)), 0) for a in at])
for width in range(2, n + 1):
    for i, j in zip(range(n), range(width, n + 1)):
        splits = inside[i, i + 1 : j][:, left] + inside[i + 1 : j, j][:, right]
        np.logaddexp.at(inside[i, j], parent, logs + np.logaddexp.reduce(splits, axis=0))
return inside[0, n, at[start]]"""
NGRAMS = """\
def ngrams(tokens, n):
    return Counter(tuple(tokens[i : i + n]) for i in range(len(tokens) - n + 1))"""
BLEU = """\
matches, totals, c, r = [0] * max_order, [0] * max_order, 0, 0
for hypothesis, own in zip(hypotheses, references):
    c += len(hypothesis)
    r += min((abs(len(ref) - len(hypothesis)), len(ref)) for ref in own)[1]
    for n in range(max_order):
        counts, most = ngrams(hypothesis, n + 1), Counter()
        for reference in own:
            most |= ngrams(reference, n + 1)
        matches[n] += (counts & most).total()
        totals[n] += counts.total()
if min(matches) == 0:
    return 0.0
mean = sum(math.log(m / t) for m, t in zip(matches, totals)) / max_order
return math.exp(mean) if c > r else math.exp(1 - r / c + mean)"""
WINDOWS = """\
losses = []
for ids in map(np.array, sequences):
    for at in range(0, len(ids) - 1, model.context):
        window = ids[at : at + model.context + 1]
        logs = log_softmax(model(window[:-1]), axis=-1)
        losses.append(-logs[np.arange(len(logs)), window[1:]])
return np.exp(np.concatenate(losses).mean())"""
COINS = '''\
def H(tosses):
    """The hidden trees of one observation: a coin is chosen, and then gives each toss."""
    rules = [("start", (coin, "choice"), [(side, coin) for side in tosses]) for coin in "AB"]
    rules += [((side, coin), (side, coin)) for coin in "AB" for side in "ht"]
    return TreeGrammar("start", rules)


MODEL = Model(
    {"choice": {"A": 0.5, "B": 0.5}, "A": {"h": 0.6, "t": 0.4}, "B": {"h": 0.3, "t": 0.7}}, H
)
CORPUS = [("h", "h", "t"), ("t", "t"), ("h", "t", "h", "h")]'''
COINS_BODY = """\
total = 0.0
for tosses in corpus:
    with np.errstate(divide="ignore"):
        coins = [np.log([q["choice"][c], *(q[c][side] for side in tosses)]).sum() for c in "AB"]
    total += np.logaddexp(*coins)
return total"""


def _distributed(parts: list[str]) -> Starter:
    own, imported, prelude = DISTRIBUTIONS[parts[-1]]
    is_hmm, is_mixed = "start" in parts, "weights" in parts
    each = "states, components" if is_hmm and is_mixed else "states" if is_hmm else "components"
    shapes = {"start": "states,", "trans": "states, states", "covs": f"{each}, d, d"}
    shapes["weights"] = each if is_hmm else f"{each},"
    arrays = ", ".join(f"{part} ({shapes.get(part, f'{each}, d')})" for part in parts)
    data = "`obs` is (length, d), and `sequences` a list of them" if is_hmm else "`X` is (n, d)"
    about = f"The parameters are float64 arrays: {arrays}. {data}."
    if "covs" in parts:
        about += ' For other covariances, declare "covariance" as "diag", "spherical" or "tied".'
    logs = f"log_densities({'obs' if is_hmm else 'X'}, {own})"
    if is_hmm and is_mixed:
        logs = "np.stack([log_densities(obs, *state) for state in zip(means, covs)], axis=1)"
    lines = [
        f"logs = {logs}",
        MIXED if is_mixed else "",
        FORWARD if is_hmm else "return logs.sum()",
    ]
    body = "\n".join(filter(None, lines))
    return Starter(about, body, f"import numpy as np\nfrom {imported}", prelude)


FAMILIES = {
    "hmm": Starter(
        "The parameters are float64 arrays whose rows are conditions: start (states,), trans"
        " (states, states) and emit (states, words). `obs` is an integer array, and `sequences` a"
        " list of them. For a model with an end state, add a last parameter `end`; the step then"
        " returns it fourth. For other kinds of code, see `emverify init --help`.",
        f'with np.errstate(divide="ignore"):\n    logs = np.log(emit).T[obs]\n{FORWARD}',
    ),
    "pcfg": Starter(
        '`rules` is like {("S", ("NP", "VP")): 1.0, ("NP", ("she",)): 0.5, ...}, in Chomsky normal'
        " form. `words` is a list of strings, and `sentences` a list of such lists.",
        INSIDE,
    ),
    **{family: _distributed(parts.split()) for family, parts in DISTRIBUTED.items()},
    "bleu": Starter(
        "A hypothesis is a list of tokens, and references[i] lists those for hypothesis i.",
        BLEU,
        "import math\nfrom collections import Counter",
        NGRAMS,
    ),
    "perplexity": Starter(
        "`probs` has an array of token probabilities for each sentence.",
        'with np.errstate(divide="ignore"):\n'
        "    return np.exp(-np.log(np.concatenate(probs)).mean())",
    ),
    "lm_perplexity": Starter(
        "`sequences` are lists of token ids, of which all but the first are scored. `model(ids)`"
        " adds an axis of logits to an integer array or a torch tensor; those at position i predict"
        " token i + 1. It takes at most `model.context` positions. Every id below"
        " `model.vocabulary` is a real token, 0 too.",
        WINDOWS,
        "import numpy as np\nfrom scipy.special import log_softmax",
    ),
    "own": Starter(
        "Put your own MODEL, and some observations as CORPUS, in place of these two coins. `q` is"
        " {condition: {outcome: probability}} in floats, and `corpus` a list of observations.",
        COINS_BODY,
        "import numpy as np\n\nfrom emverify import Model, TreeGrammar",
        COINS,
    ),
}


def starter(family: str) -> str:
    """A file that passes the check as it stands."""
    own = FAMILIES[family]
    first, *others = (name for name, s in SIGNATURES.items() if family in (name, s.family))
    head = HEAD.format(about=textwrap.fill(own.about, 96), imports=own.imports, name=first)
    example = f"{_stub(first)}\n    # An example: replace it.\n{textwrap.indent(own.body, '    ')}"
    stubs = (textwrap.indent(_stub(name), "# ") for name in others)
    return "\n\n\n".join(filter(None, [head.rstrip(), own.prelude, example, *stubs])) + "\n"


def _stub(name: str) -> str:
    signature = SIGNATURES[name]
    return f'def {name}({", ".join(signature.parameters)}):\n    """{RESULTS[signature.verb]}"""'
