import io
import math
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import arb, ctx
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config

from emverify import (
    HMM,
    PCFG,
    Bigram,
    ImpossibleError,
    Model,
    TooLargeError,
    TreeGrammar,
    formal,
    numeric,
)
from emverify.formal.certified import shards
from emverify.formal.certified.packing import pack, unpack
from emverify.formal.display import progress

SMALL = HMM.from_arrays([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.1, 0.4, 0.5], [0.7, 0.2, 0.1]])
TEXT = [(0, 1, 0, 2), (2, 2, 1)]
STARVED = HMM({"#": {0: "1/3", "#": "2/3"}, 0: {"#": 1}, 1: {1: 1}}, {0: {0: 1}, 1: {0: 1}})
CYCLE = PCFG.from_string("S -> S S [1/4] | 'a' [1/2] | [1/4]")


def linkage(x):
    rules = {
        1: [("s", ("half", "first")), ("s", ("quarter", "first"), ["p"])],
        2: [("s", ("quarter", "first"), ["not"])],
        4: [("s", ("quarter", "first"), ["p"])],
    }
    return TreeGrammar("s", [*rules[x], ("p", ("p", "coin")), ("not", ("not", "coin"))])


LINKAGE = Model(
    {"first": {"half": "1/2", "quarter": "1/4", "rest": "1/4"}, "coin": {"p": "1/2", "not": "1/2"}},
    linkage,
)
CASES = [
    (SMALL, TEXT, {}),
    (SMALL, {TEXT[0]: "1/3", TEXT[1]: 2}, {"prior": "1/2", "fixed": [(0, "E")]}),
    (STARVED, [[], [0]], {}),
    (Bigram.from_corpus(["a b", "b"], add_k=1), ["a a", "c b"], {"prior": 1}),
    (PCFG.from_string("S -> S [.1] | S S [.2] | 'a' [.3] | 'a' 'b' [.4]"), ["a a b", "a"], {}),
    (LINKAGE, {1: 125, 2: 38, 4: 34}, {"fixed": ["first"]}),
]  # fmt: skip


def contains(ball, exact):
    """Whether the ball holds a sympy number, which is known here to 700 digits."""
    with ctx.workprec(3000):
        if exact == 0:
            return ball.contains(0)
        near = arb(str(sympy.N(exact, 700)))
        return ball.overlaps(near * arb(1, arb(10) ** -690))


def check_against_exact(model, corpus, options, digits=20, n_jobs=None):
    found = formal.certify(model, corpus, steps=2, digits=digits, n_jobs=n_jobs, **options)
    for k in range(3):
        assert contains(found.log_likelihoods[k], formal.log_likelihood(model, corpus))
        assert all(contains(found.parameters[k][e], model.q[e]) for e in found.parameters[k] if k)
        if k < 2:
            counts = formal.expected_counts(model, corpus)
            assert all(contains(found.counts[k][event], counts[event]) for event in counts)
            model = formal.em_step(model, corpus, **options)
    for table in (*found.parameters, *found.counts):
        assert min(ball.rel_accuracy_bits() for ball in table.values()) > digits * math.log2(10)
    assert {gain.sign for gain in found.gains} <= {"positive", "zero"}


@pytest.mark.parametrize(("model", "corpus", "options"), CASES)
def test_the_balls_contain_the_exact_trajectory(model, corpus, options):
    check_against_exact(model, corpus, options)


@given(st.data(), st.integers(1, 60))
@settings(max_examples=15)
def test_the_balls_contain_the_exact_trajectory_of_any_small_hmm(data, digits):
    def table(height, width):
        row = st.lists(st.integers(0, 4), min_size=width, max_size=width).filter(any)
        return [[Fraction(w, sum(r)) for w in r] for r in (data.draw(row) for _ in range(height))]

    hmm = HMM.from_arrays(table(1, 2)[0], table(2, 2), table(2, 2))
    sentence = data.draw(st.lists(st.integers(0, 1), min_size=1, max_size=3))
    if formal.likelihood(hmm, sentence) == 0:
        assert formal.certify(hmm, [sentence], steps=0).log_likelihoods[0] == arb.neg_inf()
    else:
        check_against_exact(hmm, [sentence], {}, digits)


def test_a_float_is_the_decimal_that_it_prints_as():
    (ball,) = formal.certify(SMALL, TEXT[:1], steps=0, digits=200).log_likelihoods
    assert contains(ball, sympy.log(sympy.Rational(12037, 1250000)))
    assert not contains(
        ball, sympy.log(sympy.Rational(12037, 1250000)) + sympy.Rational(1, 10**199)
    )


def test_numeric_stays_within_the_balls_of_a_long_run():
    hmm, corpus = HMM.random(3, 6), list(np.random.default_rng(0).integers(6, size=(6, 20)))
    found = formal.certify(hmm, corpus, steps=40)
    run = numeric.train(hmm, corpus, steps=40, tolerance=0)
    assert run.log_likelihoods == pytest.approx(list(map(float, found.log_likelihoods)), rel=1e-12)
    assert all(ball.rel_accuracy_bits() >= 50 for ball in found.log_likelihoods)
    assert {gain.sign for gain in found.gains} == {"positive"}


def test_a_numeric_step_stays_within_its_documented_error():
    states, length, sentences = 5, 60, 20
    corpus = list(np.random.default_rng(1).integers(50, size=(sentences, length)))
    hmm = numeric.train(HMM.random(states, 50), corpus, steps=30).model
    found = formal.certify(hmm, corpus, steps=1)
    bound = (4 * (states + 5) * length + 2 * sentences * length) * 2.0**-53
    for floats, balls in [
        (numeric.expected_counts(hmm, corpus), found.counts[0]),
        (numeric.em_step(hmm, corpus).q, found.parameters[1]),
    ]:
        assert floats.array == pytest.approx(balls.array.astype(float), rel=bound, abs=1e-315)


def test_a_gain_at_a_fixed_point_is_zero_within_a_bound():
    (gain,) = formal.certify(Bigram.from_corpus(["a b", "a"]), ["a b", "a"], steps=1).gains
    assert gain.sign == "zero"
    assert 0 < gain.bound < 1e-15
    assert repr(gain).startswith("0 within ")


def test_with_a_prior_the_objective_gains_where_the_likelihood_falls():
    found = formal.certify(Bigram.from_corpus(["a a", "a"]), ["a a", "a"], steps=1, prior=5)
    assert found.log_likelihoods[1] < found.log_likelihoods[0]
    assert found.gains[0].sign == "positive"


def test_the_precision_rises_for_a_likelihood_near_one():
    tiny = Fraction(1, 3 * 10**80)
    grammar = PCFG({("S", ("a",)): 1 - tiny, ("S", ("b",)): tiny})
    (ball,) = formal.certify(grammar, ["a"], steps=0).log_likelihoods
    assert ball.rel_accuracy_bits() >= 50
    assert float(ball) == pytest.approx(-1e-80 / 3, rel=1e-14, abs=0)
    certain = PCFG.from_string("S -> S [1/3] | 'a' [2/3]")
    (ball,) = formal.certify(certain, ["a"], steps=0).log_likelihoods
    assert ball.contains(0)
    assert ball.rad() < 1e-300


def test_a_polynomial_cycle_is_enclosed():
    found = formal.certify(CYCLE, ["a"], steps=3, digits=40)
    assert contains(found.log_likelihoods[0], sympy.log(sympy.sqrt(3) / 3))
    assert contains(found.counts[0][CYCLE.rule("S -> S S")], sympy.Rational(1, 6))
    pair = PCFG.from_string("S -> S A [.3] | 'a' [.3] | [.4]\nA -> S S [.5] | A A [.2] | [.3]")
    found = formal.certify(pair, ["a", ""], steps=2)
    run = numeric.train(pair, ["a", ""], steps=2, tolerance=0)
    assert run.log_likelihoods == pytest.approx(list(map(float, found.log_likelihoods)), rel=1e-11)


def test_the_least_solution_is_enclosed_where_1_is_another():
    grammar = PCFG.from_string("S -> S S [2/3] | [1/3]")
    assert contains(formal.certify(grammar, [""], steps=0).log_likelihoods[0], -sympy.log(2))


def test_a_critical_cycle_is_refused():
    with pytest.raises(ValueError, match="polynomial cycle"):
        formal.certify(PCFG.from_string("S -> S S S [1/3] | [2/3]"), [""], steps=1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_first_impossible_sentence_is_named(n_jobs):
    with pytest.raises(ImpossibleError, match=r"sentence 2 .* word 3, 7"):
        formal.certify(SMALL, [[0], [1, 1, 7], [8], [0]], steps=1, n_jobs=n_jobs)


@pytest.mark.parametrize(("model", "corpus", "options"), CASES)
def test_shards_on_workers_enclose_the_same_run(model, corpus, options):
    check_against_exact(model, corpus, options, n_jobs=2)


def test_a_large_job_takes_the_configured_workers_and_a_small_one_none():
    def workers(sentences):
        corpus = shards.Corpus([[0, 1] * 100] * sentences)
        return shards.Shards(SMALL, corpus, 10, None).workers

    with parallel_config(n_jobs=3):
        assert (workers(2), workers(5000)) == (1, 3)


def test_memory_does_not_grow_with_the_sentences(monkeypatch):
    def peak(sentences):
        corpus = shards.Corpus([(0, 1)] * sentences)
        tracemalloc.start()
        formal.certify(SMALL, corpus, steps=1, n_jobs=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    monkeypatch.setattr(shards, "MAX_SHARD", 50)
    assert peak(1100) - peak(100) < 1000 * 24


@given(st.floats(allow_nan=False), st.integers(-(10**30), 10**30))
def test_a_packed_ball_contains_the_original(x, exponent):
    ball = arb(x) / 3 * arb((1, exponent)) if math.isfinite(x) else arb.neg_inf()
    assert unpack(pack(ball)).contains(ball)


def test_without_tables_only_the_last_are_kept_and_the_callers_precision_stays():
    before = ctx.prec
    full, last = (formal.certify(SMALL, TEXT, steps=3, tables=kept) for kept in (True, False))
    assert (len(full.parameters), len(full.counts), len(last.parameters)) == (4, 3, 1)
    assert last.parameters[-1][0, (0, "E")].overlaps(full.parameters[3][0, (0, "E")])
    assert ctx.prec == before


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setenv("TERM", "xterm")
    formal.certify(SMALL, TEXT, steps=1)
    assert ("certify" in stream.getvalue()) == terminal


@pytest.mark.parametrize(
    ("model", "options", "error", "cause"),
    [
        (SMALL, {"steps": -1}, ValueError, "steps"),
        (SMALL, {"steps": 1, "digits": 0}, ValueError, "digits"),
        (SMALL, {"steps": 10**6, "tables": False}, TooLargeError, "bits"),
        (SMALL, {"steps": 10**9}, TooLargeError, "tables=False"),
        (SMALL.free(), {"steps": 1}, ValueError, "subs"),
        ("hmm", {"steps": 1}, TypeError, "model"),
    ],
)
def test_bad_requests_are_refused(model, options, error, cause):
    with pytest.raises(error, match=cause):
        formal.certify(model, TEXT, **options)


@pytest.mark.parametrize(
    "options", [{"fixed": None}, {"fixed": "a"}, {"prior": {"a": {"a": 2}}}], ids=str
)
def test_fixed_and_prior_are_spelt_as_for_em_step(options):
    model, corpus = Bigram.from_corpus(["a b"], add_k=1), ["a b", "b"]
    exact = formal.em_step(model, corpus, **options).q["a", "a"]
    ball = formal.certify(model, corpus, steps=1, **options).parameters[1]["a", "a"]
    assert float(ball) == pytest.approx(float(exact), rel=1e-14, abs=0)
