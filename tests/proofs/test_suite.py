"""Every theorem passes, cvc5 confirms each exported obligation, and the docs keep in step."""

import re
from functools import cache
from pathlib import Path

import cvc5
import pytest

from emverify import proofs
from emverify.proofs.grades.proved import Axiom
from emverify.proofs.kernel.rules import AXIOMS

PAGE = Path(__file__).parents[2] / "docs" / "theorems.md"


@cache
def result(name):
    return proofs.prove(name).theorems[0]


def table_row(found):
    cells = [f"`{found.name}`", found.grade, found.statement]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


@pytest.mark.parametrize("name", proofs.names())
def test_theorem(name):
    found = result(name)
    assert found, found.error
    assert found.statement
    assert found.obligations
    assert found.twin or found.grade == "refuted"


def test_names_are_distinct():
    assert len(set(proofs.names())) == len(proofs.names())


def test_assumptions_and_lemmas_are_those_used():
    assert result("sum_exchange").assumes == ()
    assert result("em_monotone").assumes == ("ln_bound", "ln_product")
    assert "em_gain" in result("em_monotone").lemmas
    assert set(result("bleu_range").assumes) == set(AXIOMS)


def cvc5_answer(script):
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("strict-parsing", "true")
    solver.setOption("rlimit-per", "2000000")
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "obligation")
    output = ""
    while not (command := parser.nextCommand()).isNull():
        output += command.invoke(solver, parser.getSymbolManager())
    return output.strip()


def test_cvc5_confirms_every_exported_obligation(tmp_path):
    paths = proofs.export(tmp_path / "new" / "folder")
    proved = [name for name in proofs.names() if proofs.theorem(name).grade == "proved"]
    assert len(paths) == sum(result(name).obligations for name in proved)
    answers = {path.name: cvc5_answer(path.read_text(encoding="utf-8")) for path in paths}
    assert {name: answer for name, answer in answers.items() if answer != "unsat"} == {}


def test_cvc5_does_not_confirm_an_obligation_without_its_goal(tmp_path):
    for path in proofs.export(tmp_path, "sum_monotone"):
        lines = path.read_text(encoding="utf-8").splitlines()
        assert cvc5_answer("\n".join([*lines[:-2], lines[-1]])) == "sat"


def test_the_page_lists_the_suite():
    page = PAGE.read_text(encoding="utf-8")
    listed = re.findall(r"^\| `\w+` \| (?:proved|identity|tested|refuted) \|.*$", page, re.M)
    assert listed == [table_row(proofs.theorem(name)) for name in proofs.names()]


def test_the_page_lists_the_axioms():
    listed = re.findall(r"^\| `(\w+)` \| `(.*)` \|$", PAGE.read_text(encoding="utf-8"), re.M)
    assert listed == [(name, repr(Axiom(name))) for name in AXIOMS]
