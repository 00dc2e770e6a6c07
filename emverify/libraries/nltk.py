"""NLTK's HMM tagger and trainer, its inside chart parser, and `corpus_bleu`."""

import math
import warnings
from typing import Any

from nltk import PCFG, InsideChartParser, Nonterminal, ProbabilisticProduction
from nltk.probability import DictionaryConditionalProbDist, DictionaryProbDist
from nltk.tag.hmm import HiddenMarkovModelTagger, HiddenMarkovModelTrainer
from nltk.translate.bleu_score import corpus_bleu

CONVENTIONS = {"log_base": 2, "grammars": "general"}
SKIP = {"pcfg_log_likelihood:large": "the parser lists every tree, which takes exponential time"}
LOG_ZERO = -1e300  # what NLTK writes for the logarithm of 0


def _row(values: Any) -> Any:
    return DictionaryProbDist(dict(enumerate(values.tolist())))


def _rows(table: Any) -> Any:
    return DictionaryConditionalProbDist(dict(enumerate(map(_row, table))))


def tagger(start: Any, trans: Any, emit: Any) -> Any:
    states, words = (list(range(size)) for size in emit.shape)
    return HiddenMarkovModelTagger(words, states, _rows(trans), _rows(emit), _row(start))


def _untagged(obs: Any) -> Any:
    return [(word, None) for word in obs.tolist()]


def hmm_log_likelihood(start: Any, trans: Any, emit: Any, obs: Any) -> Any:
    bits = tagger(start, trans, emit).log_probability(_untagged(obs))
    return -math.inf if bits <= LOG_ZERO else bits


def hmm_viterbi(start: Any, trans: Any, emit: Any, obs: Any) -> Any:
    return tagger(start, trans, emit).best_path_simple(obs.tolist())


def hmm_em_step(start: Any, trans: Any, emit: Any, sequences: Any) -> Any:
    new = HiddenMarkovModelTrainer().train_unsupervised(
        list(map(_untagged, sequences)), model=tagger(start, trans, emit), max_iterations=1
    )
    states, words = map(range, emit.shape)
    return (
        [new._priors.prob(i) for i in states],
        [[new._transitions[i].prob(j) for j in states] for i in states],
        [[new._outputs[i].prob(word) for word in words] for i in states],
    )


def pcfg_log_likelihood(rules: Any, start: str, words: list[str]) -> float:
    symbols = {left: Nonterminal(left) for left, _ in rules}
    productions = [
        ProbabilisticProduction(symbols[left], [symbols.get(s, s) for s in right], prob=p)
        for (left, right), p in rules.items()
    ]
    trees = InsideChartParser(PCFG(symbols[start], productions)).parse(words)
    return math.log2(sum(tree.prob() for tree in trees))


def bleu(hypotheses: Any, references: Any, max_order: int) -> Any:
    """For an order without a match NLTK warns that the score is 0, and returns a tiny number."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        score = corpus_bleu(references, hypotheses, weights=(1 / max_order,) * max_order)
    return 0.0 if any("evaluates to 0" in str(one.message) for one in caught) else score
