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


HEAD = """from emverify import proofs
from emverify.proofs.notation import *
(x,) = reals("x")
"""


def theorem(claim, words="Mine."):
    return f"""
@proofs.proved(claim={claim}, example=dict(x=1), twin=proofs.Twin(x < 0))
def mine(p):
    "{words}"
    return p.have(p.claim)
"""


@pytest.fixture
def file(tmp_path):
    def write(*parts):
        (tmp_path / "mine.py").write_text("".join([HEAD, *parts]), encoding="utf-8")
        return tmp_path / "mine.py"

    return write


def test_a_file_is_checked_and_exported(run, file, tmp_path):
    (tmp_path / "neighbouring_module.py").write_text("ONE = 1")
    imports = "from neighbouring_module import ONE\nfrom emverify.proofs.theorems.sums import *\n"
    main = "print('noise')\nif __name__ == '__main__': raise SystemExit"
    path = file(imports, theorem("x**2 + ONE > 0"), theorem("x**2 >= 0"), main)
    status, out, _ = run(path, "--json", "--export", tmp_path / "smt")
    assert (status, [t["name"] for t in json.loads(out)["theorems"]]) == (0, ["mine", "mine"])
    assert len(list((tmp_path / "smt").iterdir())) == 2


def test_a_false_theorem_fails_even_if_a_true_one_takes_its_name(run, file):
    status, out, _ = run(file(theorem("x**2 > 0"), theorem("x**2 >= 0")))
    assert status == 1
    assert "mine.py:8: return p.have(p.claim)" in out
    assert "x = 0" in out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no theorem"),
        ("y = x + 0.5", "mine.py:4: y = x + 0.5\n0.5 is a float"),
        ("def (", "SyntaxError"),
        (theorem("x < 0") + "raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_file_that_gives_no_theorems_is_status_2(run, file, text, message):
    status, out, err = run(file(text))
    assert (status, out) == (2, "")
    assert message in err


def test_a_missing_file_is_status_2(run):
    assert run("absent.py") == (2, "", "error: there is no file absent.py\n")


def test_the_document_has_statements_grades_and_dependencies(run, file, tmp_path):
    path, mine = tmp_path / "new" / "all.md", file(theorem("x > 0", "<img src=x> *a* [b](c)"))
    status, out, _ = run("log_sum", "gibbs", "ln_one", mine, "--document", path)
    assert status == 1
    assert "3 of 4 passed: 3 proved (2 for every size)" in out
    text = path.read_text(encoding="utf-8")
    for part in [
        "then   Σ_{i<n} a(i)·ln(a(i)/b(i)) ≥ 0",
        "**Lemmas:** [log_sum](#log_sum)",
        "**Used by:** [gibbs](#gibbs)",
        "| [ln_one](#ln_one) | proved |",
        "| [mine](#mine) | **failed** |",
        r"\<img src=x\> \*a\* \[b\](c)",
    ]:
        assert part in text


def test_the_document_does_not_overwrite_a_source_file(run, file):
    path = file()
    assert run("ln_one", "--document", path)[0] == 2
    assert path.read_text(encoding="utf-8") == HEAD


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_whole_suite_comes_in_order(monkeypatch, n_jobs):
    names = ["corpus_bleu_is_mean", "ln_one", "certain_perplexity_is_zero", "exp_zero"]
    few, seen = list(map(proofs.theorem, names)), []
    monkeypatch.setattr("emverify.proofs.suite._theorems", lambda: iter(few))
    report = proofs.prove(each=seen.append, n_jobs=n_jobs)
    assert list(report.theorems) == seen == [found.check() for found in few]
