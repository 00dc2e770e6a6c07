from fractions import Fraction

import nltk
import numpy as np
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
        ("S -> 'a' [1]\nS -> 'a' [1]", "line 1: the row of S sums to 2,"),
        ("S -> 'a' [0.5] | 'b' [0.3] | 'c' [0.1]", "sums to 0.9,"),
        ("S -> 'a' [0.5] | 'b' [0.333] | 'c' [0.16]", "sums to 0.993,"),
        ("S -> 'a' [0.5] | 'b' [0.48]", "sums to 0.98,"),
        ("S -> 'a' [0.166667] | 'b' [0.833343]", "sums to 1.00001,"),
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


@pytest.mark.parametrize("n", [3, 6, 7, 8, 13])
@pytest.mark.parametrize("style", ["g", ".2f", ".3f", ".3e"])
def test_a_row_may_be_off_by_the_rounding_of_its_digits(n, style):
    text = "\n".join(f"S -> '{k}' [{1 / n:{style}}]" for k in range(n))
    assert set(PCFG.from_string(text).q.values()) == {Fraction(1, n)}


def test_a_rule_that_is_written_twice_gets_the_sum():
    expected = PCFG.from_string("S -> 'a' [2/3] | 'b' [1/3]")
    assert PCFG.from_string("S -> 'a' [1/3] | 'b' [1/3]\nS -> 'a' [1/3]") == expected
    assert PCFG.from_string("S -> 'a' [.333] | 'b' [.333] | 'a' [.333]") == expected
    assert PCFG.symbolic("S -> 'a' | 'b' | 'a'") == PCFG.symbolic("S -> 'a' | 'b'")


def test_a_grammar_as_nltk_prints_it():
    words = ["it's", '"', "'\"", "\\", "New York", "[1]", "\xa0"]
    tags = ["''", "``", ",", "#", "PRP$", "-LRB-", "NP|<A-B>"]
    trees = [
        nltk.Tree("S", [nltk.Tree(tag, [word]), nltk.Tree("''", ["x"]), "y"])
        for tag, word in zip(tags, words, strict=True)
    ]
    rules = [rule for tree in trees for rule in tree.productions()]
    printed = str(nltk.induce_pcfg(nltk.Nonterminal("S"), rules[::-1]))
    assert PCFG.from_string(printed) == PCFG.from_trees(trees)


def test_nltk_reads_what_is_written_for_it():
    ours = PCFG.from_string(
        "%start S\nA -> \"it's\" [1e-9] | [0.999999999]\nS -> A [1/3] | 'a' S [2/3]"
    )
    floats = ours.with_values(np.array(ours.q.floats))
    for text in (ours.to_string(nltk=True), floats.to_string()):
        theirs = nltk.PCFG.fromstring(text)
        assert str(theirs.start()) == "S"
        assert [rule.prob() for rule in theirs.productions()] == [1e-9, 0.999999999, 1 / 3, 2 / 3]
    with pytest.raises(ModelError, match=r"NLTK cannot read the nonterminal PRP\$"):
        PCFG.from_string("PRP$ -> 'a' [1]").to_string(nltk=True)


@pytest.mark.parametrize("kind", [nltk.Tree, nltk.ImmutableTree, nltk.ParentedTree])
def test_one_tree_keeps_its_root_and_its_leaves(kind):
    tree = kind("S", [kind("N", ["New York"]), kind("V", ["f(x)"])])
    expected = PCFG.from_string("S -> N V [1]\nN -> 'New York' [1]\nV -> 'f(x)' [1]")
    assert PCFG.from_trees(tree) == PCFG.from_trees([kind("", [tree])]) == expected
    assert PCFG.from_trees(formal.viterbi(expected, ["New York", "f(x)"]).hidden) == expected


def test_the_trees_of_nltks_parser():
    text = "S -> N N [1.0]\nN -> 'a' [0.5] | 'b' [0.5]"
    trees = nltk.ViterbiParser(nltk.PCFG.fromstring(text)).parse(["a", "b"])
    assert PCFG.from_trees(trees) == PCFG.from_string(text)
