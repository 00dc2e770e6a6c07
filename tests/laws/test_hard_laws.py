"""The hard laws hold, and as few cases as a quick run has are enough to catch a fault in each."""

import inspect
from importlib import import_module

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from tests.laws.hard_laws import HARD_LAWS

QUICK = settings(max_examples=50, phases=[Phase.generate], derandomize=True, database=None)
FAULTS = [
    ("high ranks", "formal.inside_outside._contexts", "[m + 1 :]", "[m + 1 : m + 3]"),
    ("long cycles", "formal.inside_outside.best", "for _ in part:", "for _ in part[:2]:"),
    ("tightness", "formal.equations._dies_out", "signs[:-1] == [1] * (len(equations) - 1)", "True"),
    ("bleu weights", "formal.metrics.bleu.score", "w * sum(weights)", "w"),
    ("bleu weights", "numeric.metrics.bleu._weights", "sum(weights) / kept", "1 / kept"),
    ("remote states", "numeric.maximising.m_step", "np.where(has_prior,", "np.where(True,"),
    ("many unknowns", "numeric.generic.newton.newton", ".all()", ".any()"),
]


@pytest.mark.parametrize("name", HARD_LAWS)
@given(data=st.data())
def test_the_law_holds(name, data):
    cases, law = HARD_LAWS[name]
    assume(law(data.draw(cases)))


def plant(monkeypatch, path, right, wrong):
    """Swap the function's code, so that those who imported it get the fault too."""
    module, _, name = path.rpartition(".")
    function = inspect.unwrap(getattr(import_module(f"emverify.{module}"), name))
    source, defined = inspect.getsource(function), {}
    assert source.count(right) == 1
    exec(source.replace(right, wrong), function.__globals__, defined)
    monkeypatch.setattr(function, "__code__", inspect.unwrap(defined[name]).__code__)


@pytest.mark.parametrize(("name", "path", "right", "wrong"), FAULTS, ids=[f[1] for f in FAULTS])
def test_a_planted_fault_is_caught(monkeypatch, name, path, right, wrong):
    cases, law = HARD_LAWS[name]

    @settings(QUICK, report_multiple_bugs=False)
    @given(cases)
    def search(case):
        assume(law(case))

    plant(monkeypatch, path, right, wrong)
    with pytest.raises(AssertionError):
        search()
