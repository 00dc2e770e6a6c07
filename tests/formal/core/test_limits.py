import pytest

from emverify import HMM, PCFG, TooLargeError, formal
from emverify.formal import equations, limits
from tests.known import OPEN_ENDED


def test_exact_em_is_refused_before_it_explodes():
    hmm, corpus = OPEN_ENDED, [[0, 1, 0, 2, 2, 1, 0]]
    for _ in range(4):
        hmm = formal.em_step(hmm, corpus)
    for model in (hmm, hmm.generic()):
        with pytest.raises(TooLargeError, match=r"about [\d,]+ digits.*formal.certify"):
            formal.em_step(model, corpus)


def test_a_closed_form_for_200_words_is_refused():
    with pytest.raises(TooLargeError, match=r"10\^96 hidden trees.*numeric"):
        formal.likelihood(HMM.symbolic(3, 5), list(range(5)) * 40)


def test_200_words_in_one_symbol_are_not():
    t = {"#": {0: 1}, 0: {0: "p", 1: "1 - p"}, 1: {0: "1/2", 1: "1/2"}}
    hmm = HMM(t, {0: {"a": "1/3", "b": "2/3"}, 1: {"a": "3/4", "b": "1/4"}})
    form, x = formal.likelihood(hmm, "a b " * 100), "a b " * 100
    assert form.subs("p", 1) == formal.likelihood(hmm.subs({"p": 1}), x)


def test_a_million_words_are_refused():
    with pytest.raises(TooLargeError, match="digit"):
        formal.likelihood(OPEN_ENDED, [0] * 1_000_000)


def test_the_counts_of_a_large_corpus_are_refused():
    corpus = [[k % 3, k // 3 % 3, k // 9 % 3, k // 27 % 3, k // 81 % 3] * 9 for k in range(243)]
    with pytest.raises(TooLargeError, match="digit"):
        formal.expected_counts(HMM.random(4, 3), corpus)


def test_the_limit_on_sums_is_told_the_digits_so_far_and_the_share_done(monkeypatch):
    told = []
    monkeypatch.setattr(limits, "check_sums", lambda digits, done: told.append((digits, done)))
    formal.expected_counts(OPEN_ENDED, [[0, 1, 2, 0, 1], [0, 1], [2], [1]])
    digits, shares = zip(*told, strict=True)
    assert shares == (0.25, 0.5, 0.75, 1)
    assert 0 < digits[0] < digits[1] < digits[2] < digits[3]


def test_a_cycle_that_takes_too_many_eliminations_is_refused(monkeypatch):
    names = "ABCDEF"
    rights = [*((name,) for name in names), ("a",), ("b",)]
    clique = PCFG({(left, right): "1/8" for left in names for right in rights})
    assert formal.likelihood(clique, "a") * 2 == 1
    monkeypatch.setattr(equations, "MAX_ELIMINATIONS", 20)
    with pytest.raises(TooLargeError, match="a cycle of 6 states"):
        formal.likelihood(clique, "a")


def test_listing_too_many_trees_is_refused():
    with pytest.raises(TooLargeError, match="1e12 paths"):
        formal.definition.likelihood(OPEN_ENDED, [0] * 40)
    loop = PCFG.from_string("S -> S [1/2] | 'a' [1/2]")
    with pytest.raises(TooLargeError, match="infinitely many"):
        formal.trees(loop, "a")
    assert [str(y) for y, _ in formal.trees(loop, "a", limit=2)] == ["(S a)", "(S (S a))"]


@pytest.mark.parametrize("rule", ["S 'a'", "'a' S"])
def test_thousands_of_words_under_a_linear_grammar_are_not(rule):
    grammar = PCFG.from_string(f"S -> {rule} [1/2] | 'a' [1/2]")
    assert formal.likelihood(grammar, "a " * 3000) * 2**3000 == 1


def test_a_huge_forest_is_refused_before_it_is_written_out():
    with pytest.raises(TooLargeError, match="5,000,000 rules"):
        formal.likelihood(PCFG.from_string("S -> S S [1/2] | 'a' [1/2]"), "a " * 3000)


def test_a_second_step_with_free_symbols_is_refused():
    step = formal.em_step(HMM.symbolic(2, "a b"), ["a b a"])
    with pytest.raises(TooLargeError, match="closed form"):
        formal.em_step(step, ["a b a"])


def test_many_large_forests_are_refused_after_the_first_few():
    with pytest.raises(TooLargeError, match="rules in all"):
        formal.em_step(PCFG.from_string("S -> S S [1/2] | 'a' [1/2]"), ["a " * 60] * 1000)
