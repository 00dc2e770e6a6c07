import pickle

import pytest
import sympy

from emverify import HMM, PCFG, ModelError, TooLargeError, formal

SUM = "(a+b+c+d+e+f+g)"
MODEL = HMM.symbolic(["a_b", "a", "end"], ["b_a", "x", "$", "%", 1, "1", "é"])


def test_srepr_and_pickle_give_the_expression_back():
    p = formal.likelihood(MODEL, ["$", 1]) * sympy.Symbol("p") + sympy.Symbol("z")
    for back in (sympy.sympify(sympy.srepr(p)), pickle.loads(pickle.dumps(p))):
        assert back == p
        assert p == back
        assert back - p == 0


@pytest.mark.parametrize(
    "printer", [sympy.pycode, sympy.ccode, sympy.cxxcode, sympy.rcode, sympy.octave_code]
)
def test_each_parameter_has_an_identifier_of_its_own(printer):
    names = set(map(printer, MODEL.q.symbols))
    assert len(names) == len(MODEL.q)
    assert all(name.isidentifier() and name.isascii() for name in names)
    assert "e_x_a" in names


def test_generated_code_computes_the_expression():
    p = formal.likelihood(MODEL, ["$", "x"])
    values = {symbol: k for k, symbol in enumerate(p.free_symbols, 2)}
    expected = p.xreplace(values)
    assert eval(sympy.pycode(p), {sympy.pycode(s): k for s, k in values.items()}) == expected
    assert sympy.lambdify(list(values), p)(*values.values()) == expected


@pytest.mark.parametrize("entry", [f"{SUM}**30", f"1/{SUM}**100", f"({SUM}**6 + 1)**6"])
def test_a_power_with_too_many_terms_is_refused(entry):
    with pytest.raises(TooLargeError, match="line 1: multiplied out"):
        PCFG.from_string(f"S -> 'a' [{entry}]")


def test_a_long_product_is_not_multiplied_out_to_read_it():
    entry = "*".join(f"(a{k} + b{k} + c{k})" for k in range(30))
    assert len(PCFG.from_string(f"S -> 'a' [{entry}]").q.symbols) == 90


def test_a_high_power_with_few_terms_is_read_and_sums_are_still_checked():
    assert PCFG.from_string("S -> 'a' [((1 - p)**30 + 1)**30]").q.symbols
    with pytest.raises(ModelError, match="sums to 2"):
        PCFG.from_string("S -> 'a' [2*a/(a+b+c)] | 'b' [2*b/(a+b+c)] | 'c' [2*c/(a+b+c)]")
