import pytest
import sympy
from matplotlib.mathtext import MathTextParser

from emverify import HMM, PCFG, formal
from tests.known import OPEN_ENDED, TAGGER

NASTY = ["<b>x</b>", "$a$", "\x1b[31m", r"\input{x}%_^~&", "a|b", 1, "1"]


def test_a_model_is_a_table():
    assert repr(TAGGER).splitlines()[:2] == ["t     noun  verb  #", "#     4/5   1/10  1/10"]
    assert "<td>4/5</td>" in TAGGER._repr_html_()
    assert "(noun,E)  1      1" in repr(formal.chi(TAGGER, "Alice sees Bob"))


def test_labels_stay_text():
    hmm = HMM.symbolic(NASTY[:3], NASTY)
    grammar = PCFG({("S", tuple(NASTY)): 1})
    for shown in (hmm, hmm.q, hmm.K, grammar, formal.forward(hmm, NASTY[:1])):
        assert "\x1b" not in repr(shown)
        assert shown._repr_html_() is None  # a notebook would prefer it to the mathematics
        latex = shown._repr_latex_()
        assert "<b>" not in latex
        assert r"\input" not in latex
        assert latex.replace(r"\$", "").count("$") == 2
    numbers = HMM.random(NASTY[:3], NASTY)
    for shown in (numbers, numbers.q, numbers.e, formal.inside(numbers, NASTY[:1])):
        assert shown._repr_latex_() is None
        html = shown._repr_html_()
        assert "<b>" not in html
        assert "$" not in html.replace("<span>$</span>", "")
    assert "\x1b" not in repr(formal.viterbi(grammar, NASTY))


def test_each_parameter_has_its_own_symbol_and_safe_latex():
    hmm = HMM.symbolic(NASTY, NASTY)
    assert len(hmm.q.symbols) == len(hmm.q)
    assert not any(r"\input" in sympy.latex(symbol) for symbol in hmm.q.symbols)
    MathTextParser("path").parse(f"${sympy.latex(hmm.q['$a$', ('a|b', 'E')] ** 2)}$")


def test_symbols_print_as_conditional_probabilities():
    t = HMM.symbolic(["noun", "verb"], ["x"]).q["verb", ("noun", "T")]
    assert str(t) == sympy.pretty(t) == "t(verb|noun)"
    assert sympy.latex(t) == r"t(\text{verb} \mid \text{noun})"


def test_large_models_and_long_fractions_stay_short():
    assert len(repr(HMM.random(100, 5000))) < 8000
    hmm = OPEN_ENDED
    for _ in range(4):
        hmm = formal.em_step(hmm, [[0, 1, 0, 2, 2, 1, 0]])
    assert "≈0." in repr(hmm)
    assert len(repr(hmm)) < 1000


def test_tables_in_latex():
    assert sympy.latex(formal.forward(TAGGER, "Alice")) == (
        r"\begin{array}{lll} \text{i} & \text{noun} & \text{verb} \\ "
        r"\text{0} & \frac{2}{5} & 0 \end{array}"
    )
    assert r"\# & \frac{4}{5}" in sympy.latex(TAGGER)
    hmm = HMM.symbolic(NASTY[:4], NASTY)
    assert sympy.latex(hmm.q[1, ("$a$", "E")]) in sympy.latex(hmm)
    assert r"\input" not in sympy.latex(hmm) + sympy.latex(hmm.q)


def test_a_wrong_key_shows_a_right_one():
    with pytest.raises(KeyError, match=r"such as \(.?'noun.?', \(.?'#.?', .?'T.?'\)\)"):
        TAGGER.q["verb", "noun"]
