"""The matrix-product pass gives what the chart of unlimited range gives, or hands over to it."""

from itertools import product

import numba
import numpy as np
import pytest

from emverify import PCFG, Corpus, ImpossibleError, numeric
from emverify.numeric import pcfg
from emverify.numeric.maximising import m_step
from emverify.numeric.pcfg import dense, sums


def grammar(seed, *, phrases=4, tags=4, spread=1, unary=False, extra=()):
    """All binary rules. With no tags, phrases have the words. Weights span e^spread."""
    rng = np.random.default_rng(seed)
    names = [f"A{k}" for k in range(phrases + tags)]
    rights = {"ROOT": [(a,) for a in names]} | {a: [] for a in names}
    for a in names[:phrases]:
        rights[a] += [*product(names, names), *[(b,) for b in names if unary]]
    for a in names[-tags:]:
        rights[a] += [(word,) for word in "abcde"]
    rules = {}
    for a, row in rights.items():
        logs = spread * rng.random(len(row))
        weights = np.exp(logs - logs.max())
        rules |= dict(zip([(a, right) for right in row], weights / weights.sum(), strict=True))
    return PCFG(rules | dict(extra))


def sentences(seed, lengths=(9, 1, 6, 2, 12, 3, 6)):
    rng = np.random.default_rng(seed)
    return Corpus({tuple(rng.choice([*"abcde"], n).tolist()): rng.random() for n in lengths})


@pytest.fixture
def agree(monkeypatch):
    """Assert that both passes give the same E-step and M-step, and return the dense one's."""

    def check(model, corpus):
        found = []
        for width in (np.inf, 0):
            monkeypatch.setattr(sums, "_WIDTH", width)
            expected = pcfg.expectation(model, corpus)
            logs = pcfg.log_likelihoods(model, corpus)
            found.append([logs, expected.log_likelihoods, m_step(model, expected).q.array])
            found[-1].append(numeric.expected_counts(model, corpus).array)
        assert model.prepared(sums.matrices)
        for ours, wide in zip(*found, strict=True):
            np.testing.assert_allclose(ours, wide, rtol=1e-11, atol=1e-315)
        return expected

    return check


@pytest.mark.parametrize("unary", [False, True])
@pytest.mark.parametrize("shape", [{}, {"phrases": 7, "tags": 0}, {"phrases": 2, "tags": 9}])
def test_ordinary_grammars_stay_on_the_fast_path(agree, shape, unary):
    assert agree(grammar(0, unary=unary, **shape), sentences(0)).fast


def test_rows_that_cannot_occur_are_no_cause_for_doubt(agree):
    model = grammar(0, extra={("X", ("A0", "A1")): 1, ("Y", ("z",)): 1})
    assert agree(model, sentences(0)).fast


@pytest.mark.filterwarnings("error")
def test_a_cycle_with_no_way_out(agree):
    agree(grammar(0, extra={("X", ("X",)): 1}), sentences(0))


@pytest.mark.parametrize("spread", [100, 700, 3000, 10000])
def test_any_range_gives_the_right_answer(agree, spread):
    for seed in range(10):
        model, corpus = grammar(seed, spread=spread, unary=seed % 2), sentences(seed)
        possible = np.isfinite(pcfg.log_likelihoods(model, corpus))
        if possible.any():
            agree(model, Corpus([x for x, ok in zip(corpus, possible, strict=True) if ok]))


def rare_chain(model):
    """Beside the grammar, ROOT → B | B Z, where each further 'a' of B costs 1e-200."""
    rules = {(left, right): float(p) for (right, left), p in model.q.items() if left != "ROOT"}
    more = {("ROOT", ("A0",)): 0.5, ("ROOT", ("B",)): 0.25, ("ROOT", ("B", "Z")): 0.25}
    more |= {("B", ("B", "A4")): 1e-200, ("B", ("a",)): 1.0, ("Z", ("z",)): 1}
    return PCFG(more | rules)


def test_a_symbol_that_is_far_behind_and_alone_matters(agree):
    assert not agree(rare_chain(grammar(0)), Corpus(["a a a a a z", "a b"])).fast


def test_a_starved_row_keeps_its_proportions(agree):
    model = rare_chain(grammar(0))
    expected = agree(model, Corpus(["a a a a a"]))
    assert not expected.fast
    assert m_step(model, expected).q[model.rule("B -> 'a'")] == pytest.approx(1 / 5)


def test_the_guard_is_what_saves_the_starved_row(agree, monkeypatch):
    monkeypatch.setattr(sums.Sums, "_is_sure", lambda *_: True)
    with pytest.raises(AssertionError):
        agree(rare_chain(grammar(0)), Corpus(["a a a a a"]))


def test_a_long_run_stays_right_and_fast(agree):
    model, corpus = grammar(1), sentences(1)
    for _ in range(150):
        expected = agree(model, corpus)
        model = m_step(model, expected)
    assert expected.fast
    assert model.q.array.min() == 0


def test_impossible_sentences(monkeypatch):
    monkeypatch.setattr(sums, "_WIDTH", 0)
    model, corpus = grammar(0, extra={("Y", ("z",)): 1}), Corpus(["a b", "a z", "a ?", "c"])
    assert np.isfinite(pcfg.log_likelihoods(model, corpus)).tolist() == [True, False, False, True]
    with pytest.raises(ImpossibleError, match="sentence 2"):
        numeric.em_step(model, corpus)


def test_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(sums, "_PAIRS", 0)
    model, corpus, results, batches = grammar(0), sentences(0, [15] * 40), [], []
    monkeypatch.setattr(dense, "run", lambda *a, run=dense.run: batches.append(1) or run(*a))
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(numeric.expected_counts(model, corpus).array.tolist())
    assert results[0] == results[1]
    assert len(batches) > 6


@pytest.mark.parametrize("shape", [{}, {"phrases": 7, "tags": 0}])
def test_a_start_symbol_that_is_on_right_sides_too(agree, shape):
    model = grammar(0, unary=True, **shape)
    rules = {(left, right): p for (right, left), p in model.q.items() if left != "ROOT"}
    assert agree(PCFG(rules), sentences(0)).fast


@pytest.mark.parametrize("impossible", ["a ?", ""])
def test_an_unknown_word_or_no_word_has_no_parse(monkeypatch, impossible):
    monkeypatch.setattr(sums, "_WIDTH", 0)
    logs = pcfg.log_likelihoods(grammar(0), Corpus(["a b", impossible, "c"]))
    assert np.isfinite(logs).tolist() == [True, False, True]


def test_a_row_can_occur_if_positive_rules_lead_to_it_and_on_to_a_word():
    rules = {(left, right): p for (right, left), p in grammar(0).q.items() if left != "ROOT"}
    rules |= {("ROOT", ("L", "R")): 0.5, ("ROOT", ("Z",)): 0.5, ("ROOT", ("X",)): 0}
    rules |= {(left, ("A0",)): 1 for left in "LRX"} | {("Z", ("z",)): 1}
    model = PCFG(rules, start="ROOT")
    words = sums.words_of(model.q.events.prepared(sums.graph_of), Corpus(["a b"]))
    found = sums.can_occur(model, model.prepared(sums.matrices), words)
    assert {b for b, can in zip(model.nonterminals, found, strict=True) if not can} == {"X", "Z"}
