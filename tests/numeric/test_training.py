"""`train`: its history, stopping rule, restarts and progress."""

import io
import sys

import numpy as np
import pytest

from emverify import HMM, PCFG, Bigram, numeric

CORPUS = {"a b a b": 3, "b b a": 1, "a": 2}
MODEL = HMM.random(2, "a b", seed=1)
GRAMMAR = PCFG.from_string("S -> S S [0.2] | 'a' S [0.2] | 'a' [0.3] | 'b' [0.3]")


@pytest.mark.parametrize("model", [MODEL, GRAMMAR, Bigram.from_corpus(["b a"], add_k=1)])
@pytest.mark.parametrize("prior", [None, 0.5])
def test_train_is_repeated_em_step(model, prior):
    run, scores = numeric.train(model, CORPUS, steps=4, tolerance=0, prior=prior), []
    for _ in range(4):
        scores.append(numeric.log_likelihood(model, CORPUS))
        model = numeric.em_step(model, CORPUS, prior=prior)
    assert run.log_likelihoods == pytest.approx([*scores, numeric.log_likelihood(model, CORPUS)])
    assert (run.model, run.steps, run.converged) == (model, 4, False)


def test_it_stops_at_the_first_small_gain():
    run = numeric.train(MODEL, CORPUS, steps=1000, tolerance=1e-5)
    gains = np.diff(run.log_likelihoods) / np.abs(run.log_likelihoods[1:])
    assert run.converged
    assert gains[-1] <= 1e-5 < gains[:-1].min()


def test_with_a_prior_it_watches_the_penalised_objective():
    fitted = numeric.train(MODEL, CORPUS).model
    run = numeric.train(fitted, CORPUS, prior=2, steps=1000)
    assert run.log_likelihoods[1] < run.log_likelihoods[0]
    assert np.diff(run.objectives).min() > 0
    assert run.objectives[-1] == pytest.approx(
        run.log_likelihoods[-1] + 2 * np.log(run.model.q.floats).sum()
    )
    assert run.converged
    assert run.steps > 2


def test_a_zero_in_a_fixed_row_does_not_spoil_the_objective():
    hmm = HMM.from_arrays([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
    run = numeric.train(hmm, iter([[0, 1, 1]]), prior=1, fixed=iter([("#", "T")]))
    assert run.converged
    assert run.model.to_arrays()[0].tolist() == [1, 0]


def test_restarts_leave_a_saddle_and_keep_zeros_and_fixed_rows():
    flat = HMM.from_arrays([0.5, 0.5], [[0.5, 0.5]] * 2, [[0.5, 0.5, 0]] * 2)
    corpus, options = [[0, 1] * 5], {"fixed": [("#", "T")], "restarts": 4, "seed": 2}
    best = numeric.train(flat, corpus, **options)
    assert best.restart > 0
    assert best.log_likelihoods[-1] > numeric.train(flat, corpus).log_likelihoods[-1] + 5
    assert best == numeric.train(flat, corpus, **options)
    start, _, emit = numeric.train(
        flat, corpus, steps=0, **options | {"restarts": 50}
    ).model.to_arrays()
    assert (start.tolist(), emit[:, 2].tolist()) == ([0.5, 0.5], [0, 0])


def test_an_interrupted_run_has_handed_over_its_last_step():
    kept = []

    def keep(run):
        kept.append(run)
        if run.steps == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        numeric.train(MODEL, CORPUS, on_step=keep)
    assert kept[-1] == numeric.train(MODEL, CORPUS, steps=2)


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("progress", [False, True])
def test_the_bar_shows_only_on_a_terminal(terminal, progress, monkeypatch):
    monkeypatch.setattr("emverify.formal.display.progress.DELAY", 0)
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    numeric.train(MODEL, CORPUS, steps=2, progress=progress)
    assert ("ln p" in stream.getvalue()) == (terminal and progress)


@pytest.mark.parametrize(
    "options", [{"steps": -1}, {"steps": 2.5}, {"restarts": None}, {"tolerance": float("nan")}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must be"):
        numeric.train(MODEL, CORPUS, **options)
