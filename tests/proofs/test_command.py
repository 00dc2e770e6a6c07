"""`emverify prove`."""

import json
import sys

import pytest

from emverify import formal, proofs
from emverify.cli import main


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["emverify", "prove", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_a_name_shows_statement_steps_and_lemmas(run):
    status, out, _ = run("gibbs")
    assert status == 0
    for part in ["then   Σ_{i<n} a(i)·ln(a(i)/b(i)) ≥ 0", "by log_sum", "Lemmas:", "ln_bound"]:
        assert part in out


def test_json_and_export(run, tmp_path):
    status, out, _ = run("log_sum", "corpus_bleu_is_mean", "--json", "--export", tmp_path / "smt")
    report = json.loads(out)
    assert (status, report["ok"]) == (0, True)
    assert [(t["name"], t["grade"], t["status"], t["assumes"]) for t in report["theorems"]] == [
        ("log_sum", "proved", "passed", ["ln_bound", "ln_product"]),
        ("corpus_bleu_is_mean", "refuted", "passed", []),
    ]
    assert all(t["scope"] for t in report["theorems"])
    files = [path.name for path in (tmp_path / "smt").iterdir()]
    assert len(files) == report["exported"]
    assert {"log_sum-01.smt2", "sum_linear-01.smt2"} <= set(files)


def test_a_failed_theorem_is_status_1_and_the_rest_still_run(run, monkeypatch):
    monkeypatch.setattr(formal, "perplexity_of", lambda probs: 0)
    status, out, _ = run("certain_perplexity_is_zero", "ln_one", "--json")
    assert status == 1
    assert [t["status"] for t in json.loads(out)["theorems"]] == ["failed", "passed"]


def test_a_wrong_name_is_status_2_with_a_suggestion(run):
    status, out, err = run("ln_one", "gibs")
    assert (status, out) == (2, "")
    assert "did you mean gibbs" in err


def test_an_export_folder_that_cannot_be_made_is_refused_first(run, tmp_path):
    (tmp_path / "file").write_text("mine")
    for folder in (tmp_path / "file", tmp_path / "file" / "below"):
        assert run("ln_one", "--export", folder)[:2] == (2, "")
    assert (tmp_path / "file").read_text() == "mine"


def test_list(run):
    assert [line.split()[0] for line in run("--list")[1].splitlines()] == proofs.names()
