"""A user's own model gets the regimes, the shrinking and the diagnoses of any other."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.emverify.checker import plsa
from tests.emverify.checker.subjects import ROOT, check

SOURCE = Path(plsa.__file__).read_text()


@pytest.mark.parametrize("name", ["ibm_model_1_numpy.py", "dawid_skene.py"])
def test_the_examples_are_verified(name):
    report = check(ROOT / "examples" / name)
    assert report.ok, report
    assert all(c.status == "passed" and c.cases > 5 for c in report.checks if c.regime != "extreme")


@pytest.mark.parametrize(
    ("old", "new", "regime", "cause"),
    [
        (" / total)", ")", "ordinary", "not divided by its probability"),
        ("fromkeys(row, 0.0)", "fromkeys(row, 0.5)", "ordinary", "pseudo-count of 0.5"),
        ("in corpus:", "in set(corpus):", "boundary", "counted only once"),
        ("else q[b]", "else n[b]", "boundary", "left as zeros"),
        ("in corpus:", "in corpus[:1000]:", "large", "first 1000"),
    ],
)
def test_a_fault_is_named_and_shrunk(old, new, regime, cause):
    assert old in SOURCE
    exec(SOURCE.replace(old, new), wrong := {})
    options = {"model": plsa.MODEL, "corpus": plsa.CORPUS, "regimes": regime}
    (failed,) = check(em_step=wrong["em_step"], **options).checks
    assert cause in failed.diagnosis
    assert len(failed.counterexample.arguments["corpus"]) <= (1010 if regime == "large" else 4)
    assert check(em_step=plsa.em_step, **options).ok


def test_the_test_for_a_file_can_be_pasted(tmp_path):
    (path := tmp_path / "mine.py").write_text(SOURCE.replace(" / total)", ")"))
    (failed,) = check(path, regimes="ordinary").checks
    script = failed.counterexample.test + "test_em_step_ordinary()"
    pasted = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=tmp_path)
    assert b"AssertionError" in pasted.stderr
    assert failed.to_dict()["counterexample"]["input"]["q"].keys() == {"d1", "d2", "0", "1"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"corpus": plsa.CORPUS}, "MODEL must be"),
        ({"model": plsa.MODEL, "corpus": []}, "CORPUS must be"),
        ({"model": plsa.MODEL, "corpus": [("d9", "cat")]}, "d9"),
        ({"model": plsa.MODEL, "corpus": plsa.CORPUS, "fixed": "topics"}, "not a part"),
        ({}, "also define MODEL and CORPUS"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        check(em_step=plsa.em_step, **options)
