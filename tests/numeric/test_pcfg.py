"""The PCFG engine at its edges, against `formal` and closed forms."""

import math
from fractions import Fraction

import numba
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from emverify import PCFG, ImpossibleError, TooLargeError, formal, numeric
from emverify.numeric.pcfg import sums

TINY, SMALL = Fraction(1, 10**300), Fraction(1, 10**20)
SHAPES = {
    "long, mixed, sharing prefixes": (
        "S -> A 'b' A A [1/2] | A 'b' A [1/4] | A 'b' [1/4]\n A -> 'a' [2/3] | S 'c' [1/3]",
        ["a b", "a b a a", "a b c b a", "a b a b a c"],
    ),
    "unary cycles in a row": (
        "S -> A [1/2] | S S [1/4] | 'a' [1/4]\n A -> S [1/3] | A [1/3] | B [1/3]\n"
        "B -> C [1/2] | 'b' [1/2]\n C -> B [1/2] | 'a' 'b' [1/2]",
        ["a", "b", "a b a"],
    ),
    "empty on both sides": (
        "S -> E S E [1/3] | E 'a' E E [1/3] | E [1/3]\n E -> [1/2] | 'a' [1/4] | 'b' E [1/4]",
        ["", "a", "a b a"],
    ),
    "a polynomial cycle": ("S -> S S [1/4] | 'a' [1/2] | [1/4]", ["", "a", "a a a"]),
    "a cycle through pairs that share prefixes": (
        "S -> E S E E [1/4] | E S E A [1/4] | 'a' [1/2]\n A -> E E S [1/2] | [1/4] | 'b' [1/4]\n"
        "E -> [1/2] | 'b' [1/4] | S [1/4]",
        ["a", "b a b", "a a"],
    ),
    "infinite trees": ("S -> S S [2/3] | 'a' [1/6] | [1/6]", ["", "a a"]),
    "probability 0": (
        "S -> S S [0] | A [0] | [0] | 'a' S [1/2] | 'a' [1/2]\n A -> S [1/2] | 'a' [1/2]",
        ["a", "a a a"],
    ),
    "a cycle with no way out": (
        "S -> S [1/4] | D [1/4] | E 'a' [1/2]\n D -> D E [1]\n E -> E [1/2] | [1/2]",
        ["a"],
    ),
    "a word spelt like a nonterminal": ("S -> 'S' S [1/2] | 'S' [1/2]", ["S S S"]),
    "a loop near 1": (f"S -> S [{1 - SMALL}] | 'a' [{SMALL}]", ["a"]),
    "a cycle nearer 1": (
        f"S -> A [{1 - TINY}] | 'a' [{TINY}]\n A -> S [{1 - TINY}] | S 'b' [{TINY}]",
        ["a", "a b b"],
    ),
    "a cycle near 1 through an empty rule": (
        f"S -> S E [{1 - SMALL}] | 'a' [{SMALL}]\n E -> [{1 - SMALL}] | 'b' [{SMALL}]",
        ["a", "a b"],
    ),
    "ε below float64": (
        f"S -> E E E 'a' [1]\n E -> [{TINY}] | 'b' [{1 - TINY}]",
        ["a", "b a"],
    ),
    "the one that matters is far behind": (
        f"S -> A 'x' [1/2] | B 'y' [1/2]\n A -> 'a' A [1/2] | 'a' [1/2]\n"
        f"B -> 'a' B [{TINY}] | 'a' [{TINY}] | 'b' [{1 - 2 * TINY}]",
        ["a a a a a y", "a a x"],
    ),
    "a starved row": (
        f"S -> A [1/2] | B [1/2]\n A -> 'a' A [1/2] | 'a' [1/2]\n"
        f"B -> 'a' B [{TINY}] | 'a' [{TINY}] | 'b' [{1 - 2 * TINY}]",
        ["a a a a a"],
    ),
}
every_shape = pytest.mark.parametrize(("text", "sentences"), SHAPES.values(), ids=SHAPES)


def floats(table):
    return [float(sympy.N(value, 30)) for value in table.values()]


def close(expected):
    return pytest.approx(expected, rel=1e-12, abs=1e-320)


@every_shape
def test_sums_are_those_of_formal(text, sentences):
    model = PCFG.from_string(text)
    corpus = {x: Fraction(k, 2) for k, x in enumerate(sentences, 1)}
    exact = float(sympy.N(formal.log_likelihood(model, corpus), 30))
    assert numeric.log_likelihood(model, corpus) == pytest.approx(exact, rel=1e-13, abs=1e-14)
    counts = floats(formal.expected_counts(model, corpus))
    assert floats(numeric.expected_counts(model, corpus)) == close(counts)
    assert floats(numeric.em_step(model, corpus).q) == close(
        floats(formal.em_step(model, corpus).q)
    )


@every_shape
def test_the_best_tree_is_as_good_as_formals(text, sentences):
    model = PCFG.from_string(text)
    for x in sentences:
        ours, exact = numeric.viterbi(model, x), formal.viterbi(model, x)
        assert ours.hidden.words == tuple(x.split())
        assert ours.hidden.event[1] == "S"
        weights = [math.prod(model.q[e] for e in b.hidden.events) for b in (ours, exact)]
        assert float(weights[0] / weights[1]) == close(1)
        assert ours.log_probability == close(float(sympy.N(exact.log_probability, 30)))


def assert_tables_are_those_of_H(model, x):
    for table in numeric.inside, numeric.outside:
        assert table(model, x, log=True) == pytest.approx(
            table(model.generic(), x, log=True), rel=1e-10, abs=1e-10
        )


@pytest.mark.parametrize(
    "shape",
    [
        "long, mixed, sharing prefixes",
        "unary cycles in a row",
        "a word spelt like a nonterminal",
        "the one that matters is far behind",
    ],
)
def test_the_charts_tables_have_the_states_of_H(shape):
    text, sentences = SHAPES[shape]
    for x in [*sentences, "b b b", "a ?", ""]:
        assert_tables_are_those_of_H(PCFG.from_string(text), x)


def test_tables_keep_the_states_of_impossible_trees_and_of_long_rules():
    model = PCFG.from_string(
        "S -> 'b' A 'b' B A S 'b' [1/4] | A B A S [0] | B [1/4] | A [1/2]\n"
        "A -> 'a' [1/2] | A A [1/2] | S [0]\n B -> 'a' [0] | 'b' [1]"
    )
    for x in ["a a a a a", "b a b b a a b a a b", "b a a b b a a a b"]:
        assert_tables_are_those_of_H(model, x)
    assert numeric.inside(model, "a")["B", 0, 1] == 0
    assert numeric.outside(model, "a")["B", 0, 1] == close(1 / 4)


@st.composite
def grammars_with_no_empty_rule(draw):
    rights = st.lists(st.sampled_from("SABab"), min_size=1, max_size=5).map(tuple)
    rules = {}
    for left in "SAB":
        row = draw(st.dictionaries(rights, st.integers(0, 2), max_size=4)) | {("a",): 1}
        rules |= {(left, right): Fraction(k, sum(row.values())) for right, k in row.items()}
    return PCFG(rules)


@given(grammars_with_no_empty_rule(), st.lists(st.sampled_from("aaab"), max_size=6))
def test_the_tables_of_any_grammar(model, x):
    assert_tables_are_those_of_H(model, x)


def test_the_outside_weight_on_a_cycle_with_no_way_out_is_infinite():
    model = PCFG.from_string("S -> D [1/2] | 'a' [1/2]\n D -> D [1] | 'a' [0]")
    assert numeric.inside(model, "a") == {("S", 0, 1): close(0.5), ("D", 0, 1): 0}
    assert numeric.outside(model, "a")["D", 0, 1] == math.inf


def test_a_long_sentence_does_not_underflow():
    model, n = PCFG.from_string("S -> S S [0.01] | 'a' [0.01] | 'b' [0.98]"), 300
    catalan = math.comb(2 * n - 2, n - 1) // n
    expected = math.log(catalan) + (2 * n - 1) * math.log(0.01)
    assert numeric.log_likelihood(model, ["a " * n]) == close(expected)
    assert floats(numeric.chi(model, "a " * n)) == close([n - 1, n, 0])


def test_a_deep_tree_needs_no_recursion():
    model, n = PCFG.from_string("S -> 'a' S [1/2] | [1/2]"), 2000
    best = numeric.viterbi(model, "a " * n)
    assert len(best.hidden.nodes) == n + 1
    assert best.log_probability == close(-(n + 1) * math.log(2))


def test_a_cycle_of_weight_1_has_a_likelihood_but_no_counts():
    model = PCFG.from_string("S -> 'a' E [1/2] | 'b' [1/2]\n E -> E E [1/2] | [1/2]")
    assert numeric.likelihood(model, "a") == close(0.5)
    assert floats(numeric.chi(model, "b")) == [0, 1, 0, 0]
    assert str(numeric.viterbi(model, "a").hidden) == "(S a (E))"
    with pytest.raises(ValueError, match="too close to 1"):
        numeric.chi(model, "a")


@pytest.mark.parametrize(
    ("x", "why"), [("a z", "no rule has word 2"), ("b a", "no parse"), ("", "no parse")]
)
def test_an_impossible_sentence_is_named(x, why):
    model = PCFG.from_string("S -> 'a' 'b' [1] | 'b' 'a' [0]")
    assert numeric.log_likelihood(model, ["a b", x]) == -math.inf
    with pytest.raises(ImpossibleError, match=f"sentence 2 .*{why}"):
        numeric.em_step(model, ["a b", x, "z z z"])
    with pytest.raises(ImpossibleError, match=why):
        numeric.viterbi(model, x)


def test_an_empty_corpus_changes_nothing():
    model = PCFG.from_string("S -> 'a' S [1/2] | [1/2]")
    assert numeric.log_likelihood(model, []) == 0
    assert floats(numeric.em_step(model, []).q) == [0.5, 0.5]


@pytest.mark.parametrize("verb", [numeric.likelihood, numeric.chi, numeric.viterbi])
def test_a_sentence_past_a_limit_is_refused(verb):
    with pytest.raises(TooLargeError, match=r"5,001 words.* at most 5,000"):
        verb(PCFG.from_string("S -> 'a' S [1/2] | [1/2]"), "a " * 5001)
    wide = PCFG({(k, ("a", (k + 1) % 200)): 1 for k in range(200)})
    with pytest.raises(TooLargeError, match=r"1,000 words.* at most 7\d\d"):
        verb(wide, "a " * 1000)


def test_a_cycle_past_the_limit_is_refused():
    ring = {(k, right): "1/2" for k in range(1001) for right in [((k + 1) % 1001,), ("a",)]}
    with pytest.raises(TooLargeError, match="1,001 nonterminals"):
        numeric.likelihood(PCFG(ring), "a")


def test_a_best_tree_of_exponential_size_is_refused():
    model = PCFG({(k, (k + 1, k + 1)): 1 for k in range(30)} | {(30, ()): 1})
    assert numeric.chi(model, "")[(), 30] == 2**30
    with pytest.raises(TooLargeError, match="nodes"):
        numeric.viterbi(model, "")


def test_threads_change_no_bit(monkeypatch):
    model = PCFG.from_string(SHAPES["empty on both sides"][0])
    rng = np.random.default_rng(0)
    corpus = [rng.choice(["a", "b"], n).tolist() for n in rng.integers(12, size=40)]
    whole = numeric.expected_counts(model, corpus).array
    monkeypatch.setattr(sums, "_BATCH", 1)
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(numeric.expected_counts(model, corpus).array.tolist())
    assert results[0] == results[1] == close(whole)
