"""Each family has a starter, which passes as it is written."""

import re
import runpy
from pathlib import Path

import pytest

from emverify import check
from emverify.checker.signatures import SIGNATURES
from emverify.cli.init import init
from emverify.cli.starters import FAMILIES, starter


@pytest.mark.parametrize("family", FAMILIES)
def test_a_starter_passes(tmp_path, family):
    init(family, path := tmp_path / "start.py")
    report = check(path, proof=False)
    assert {one.status for one in report.checks if one.regime != "extreme"} == {"passed"}, report
    assert not report.notes


def test_every_function_is_in_a_starter_and_can_be_uncommented(tmp_path):
    names = set()
    for family in FAMILIES:
        (path := tmp_path / "all.py").write_text(re.sub(r"(?m)^# (def|  )", r"\1", starter(family)))
        names |= runpy.run_path(str(path)).keys()
    assert names >= SIGNATURES.keys()


def test_the_one_argument_is_a_family_or_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init("mine.py")
    init("gaussian-mixture")
    assert "def hmm_log_likelihood" in Path("mine.py").read_text()
    assert "def gaussian_mixture_log_likelihood" in Path("em_checks.py").read_text()
    with pytest.raises(ValueError, match="Did you mean gaussian_hmm"):
        init("gausian_hmm")
