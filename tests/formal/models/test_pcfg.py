from fractions import Fraction

import nltk
import pytest

from emverify import PCFG, ModelError, Word, formal
from tests.known import ASTRONOMERS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> A [1]\n\nA -> b [1]", "line 3: the nonterminal b is undefined"),
        ("S -> A [1]\nA -> 'a' [0.5] | 'b' [0.4]", "line 2: the row of A sums to 0.9, not 1"),
        ("S -> 'a' [1/3] | 'b' [1/3]", "line 1: the row of S sums to 2/3"),
        ("S -> 'a'", "line 1: the rule S -> 'a' has no .probability"),
        ("S -> 'a [1]", "line 1: the ' has no partner"),
        ("S -> 'a' [1", r"line 1: the \[ has no partner"),
        ("# a comment\nS 'a' [1]", "line 2: a rule starts with a nonterminal and ->"),
        ("S -> 'a' [.5] 'b' [.5]", r"line 1: unexpected .* is a \| or a line break missing"),
        ("S -> 'a' [.5]\nS -> 'a' [.5]", "line 2: the rule S -> 'a' is there twice"),
        ("S -> 'a' [-1] | 'b' [2]", "line 1: -1 is negative"),
        ("S -> 'a' [0,5] | 'b' [0,5]", "line 1: cannot read '0,5'"),
        ("%start T\nS -> 'a' [1]", "the start symbol T has no rule"),
        ("", "no probabilities"),
    ],
)
def test_an_error_gives_the_line_and_the_cause(text, message):
    with pytest.raises(ModelError, match=message):
        PCFG.from_string(text)


def test_the_syntax_is_nltks():
    text = """# comment
        %start S
        A/B -> "it's" [0.25] | '#' A/B '|' [0.5] \\
            | [0.25]
        S -> A/B 'S' S [0.5] | '->' [0.5]"""
    theirs = nltk.PCFG.fromstring(text)
    rules = {
        (str(r.lhs()), tuple(Word(s) if isinstance(s, str) else str(s) for s in r.rhs())): r.prob()
        for r in theirs.productions()
    }
    ours = PCFG.from_string(text)
    assert ours == PCFG(rules, "S") == PCFG.from_string(ours.to_string())
    assert ours == PCFG.from_string("\ufeff" + text.replace("\n", "\r\n") + "  # the end")


def test_a_word_spelt_like_a_nonterminal_is_a_word():
    grammar = PCFG.from_string("S -> 'S' [1/3] | S 'S' [2/3]")
    assert formal.chi(grammar, "S S S")[grammar.rule("S -> S 'S'")] == 2


def test_rules_by_text():
    assert ASTRONOMERS.q[ASTRONOMERS.rule("NP -> 'ears'")] == Fraction(9, 50)
    assert ASTRONOMERS.rule("NP -> ears") == ASTRONOMERS.rule("NP -> 'ears'")
    with pytest.raises(ModelError, match="no rule 'NP -> PP'"):
        ASTRONOMERS.rule("NP -> PP")


def test_symbolic():
    grammar = PCFG.symbolic("S -> S S | 'a'")
    assert str(formal.likelihood(grammar, "a a a")) == "2*q('a'|S)**3*q(S S|S)**2"


def test_relative_frequencies_of_trees():
    one, two = "(S (N a) (V b (N a)))", "(S (N c)\n (V b))"
    expected = PCFG.from_string(
        "S -> N V [1]\nN -> 'a' [2/3] | 'c' [1/3]\nV -> 'b' N [.5] | 'b' [.5]"
    )
    for trees in (
        [one, two],
        f"( {one} )\n{two}",
        {one: 2, two: 2},
        map(nltk.Tree.fromstring, [one, two]),
    ):
        assert PCFG.from_trees(trees) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (A a)", "bracket of S is not closed"),
        ("(S a))", "outside any tree"),
        ("(S a)\n(S ((A a)))", "line 2 .* no label"),
        ("(S a) (T a)", "different roots"),
    ],
)
def test_bad_trees(text, message):
    with pytest.raises(ModelError, match=message):
        PCFG.from_trees(text)


def test_a_long_right_side_keeps_its_rank_and_a_cubic_grammar():
    grammar = PCFG({("S", ("A",) * 12): 1, ("A", ("a",)): "1/2", ("A", ("a", "a")): "1/2"})
    assert len(grammar.H(["a"] * 18)) < 400
    assert formal.likelihood(grammar, ["a"] * 18) == Fraction(924, 2**12)
    assert len(next(grammar.hidden_trees(["a"] * 18)).children) == 12


def test_a_large_table_of_floats_stays_in_floats_and_means_the_same():
    rules = {("S", (k,)): 5e-5 for k in range(20_000)}
    grammar = PCFG(rules)
    assert grammar.q.array.dtype == float
    assert formal.likelihood(grammar, [7]) == Fraction(1, 20_000)
    with pytest.raises(ModelError, match=r"the row of S, entry .*7.* NaN"):
        PCFG(rules | {("S", (7,)): float("nan")})
