"""Our own fast layer passes the checker, the extreme regime included."""

import numpy as np

from emverify import HMM, PCFG, check, numeric


def on_hmm(verb):
    return lambda start, trans, emit, data: verb(HMM.from_arrays(start, trans, emit), data)


def pcfg_em_step(rules, start, sentences):
    new = numeric.em_step(PCFG(rules, start), sentences).q
    return {(b, tuple(getattr(s, "text", s) for s in a)): p for (a, b), p in new.items()}


def test_numeric_is_verified_strictly():
    report = check(
        hmm_log_likelihood=on_hmm(lambda hmm, obs: numeric.log_likelihood(hmm, [obs])),
        hmm_posteriors=on_hmm(lambda hmm, obs: np.asarray(numeric.posteriors(hmm, obs))),
        hmm_viterbi=on_hmm(lambda hmm, obs: numeric.viterbi(hmm, obs).hidden),
        hmm_em_step=on_hmm(lambda hmm, sequences: numeric.em_step(hmm, sequences).to_arrays()),
        pcfg_log_likelihood=lambda rules, start, words: numeric.log_likelihood(
            PCFG(rules, start), [words]
        ),
        pcfg_em_step=pcfg_em_step,
        bleu=lambda hypotheses, references, n: (
            numeric.bleu(hypotheses, references, max_order=n).score
        ),
        perplexity=numeric.perplexity_of,
        grammars="general",
        strict=True,
    )
    assert {c.status for c in report.checks} == {"passed"}, report
