import pytest
import sympy
from sympy import Rational, sqrt

from emverify import HMM, PCFG, TooLargeError, formal, laws, numeric
from emverify.formal.numbers.algebraic import Algebraic

CORPUS = {"": 1, "a": 2, "a a": 1}
QUADRATIC = "S -> S S [1/2] | 'a' [1/6] | [1/3]"
CUBIC = "S -> S S S [1/4] | 'a' [1/2] | [1/4]"
NESTED = "S -> A B [1]\nA -> {} [1/4] | 'a' [1/2] | [1/4]\nB -> {} A [1/5] | 'a' [1/5] | [3/5]"


@pytest.mark.parametrize(
    "text", [QUADRATIC, CUBIC, NESTED.format("A A", "B B"), NESTED.format("A A A", "B B")]
)
def test_roots_of_roots(text):
    grammar = PCFG.from_string(text)
    laws.numeric_is_formal(grammar, CORPUS)
    if "B" not in text:
        laws.exact_step_never_falls(grammar, CORPUS)
        laws.numeric_is_formal(formal.em_step(grammar, CORPUS), CORPUS)


@pytest.mark.parametrize("text", [QUADRATIC, CUBIC])
def test_a_tower_of_roots_is_refused_in_the_end(text):
    grammar = PCFG.from_string(text)
    with pytest.raises(TooLargeError, match=r"algebraic numbers with.*numeric"):  # noqa: PT012
        for _ in range(7):
            grammar = formal.em_step(grammar, CORPUS)


def test_a_quadratic_root_of_a_cubic_cycle_is_written_with_radicals():
    mass = formal.total_mass(PCFG.from_string("S -> S S S [3/5] | [2/5]"))
    assert mass == sqrt(33) / 6 - Rational(1, 2)


def test_signs_are_exact():
    field = Algebraic()
    zero = sqrt(5 + 2 * sqrt(6)) - sqrt(2) - sqrt(3)
    tiny = Rational(1, 10**500)
    assert [field.sign(field.number(zero + k * tiny)) for k in (-1, 0, 1)] == [-1, 0, 1]
    assert field.result(field.number(zero + 7)) == 7


@pytest.mark.parametrize("p", [sqrt(2) / 2, 2 ** Rational(-1, 3), sympy.sin(1) ** 2 / sympy.E])
def test_irrational_entries(p):
    hmm = HMM.from_arrays([p, 1 - p], [[1 - p, p], ["1/3", "2/3"]], [[0.5, 0.5], [0.1, 0.9]])
    laws.numeric_is_formal(hmm, [[0, 1, 1]])
    assert formal.viterbi(hmm, [0, 1, 1]).hidden == numeric.viterbi(hmm, [0, 1, 1]).hidden


def test_a_result_is_written_so_that_float_gets_it_right():
    text = "S -> 'a' E S [1/2] | 'a' [1/2]\nE -> {} [1/4] | 'b' [1/2] | [1/4]"
    grammar, x = PCFG.from_string(text.format("E E")), "a " * 200
    assert float(formal.likelihood(grammar, x)) / numeric.likelihood(grammar, x) == pytest.approx(1)
    grammar = PCFG.from_string(text.format("E E E"))
    assert float(formal.likelihood(grammar, x)) / numeric.likelihood(grammar, x) == pytest.approx(1)
