"""The report points to the line that was edited, or to none."""
# ruff: noqa: E501

import runpy
import sys
from pathlib import Path

import pytest

from emverify import check
from emverify.checker import run
from emverify.checker.diagnosis.causes import Cause
from tests.emverify.checker.subjects import RIGHT

PROGRAMS = RIGHT | {path.stem: path for path in Path(__file__).parent.glob("written/*.py")}
PROGRAMS["points"] = Path(__file__).with_name("points_right.py")

# fmt: off
PLANTED = [
    ("scaled", "hmm_posteriors", "beta", "emit[:, obs[t]] * beta[t]", "emit[:, obs[t]] * beta[t] ** 2"),
    ("scaled", "hmm_posteriors", "beta", "beta[t]) / scale[t]", "beta[t]) / scale[t - 1] ** 0.5"),
    ("scaled", "hmm_log_likelihood", "alpha", "else start)", "else start @ trans)"),
    ("scaled", "hmm_log_likelihood", None, "[1]).sum()", "[1]).mean()"),
    ("scaled", "hmm_viterbi", "best", "start + emit[:, obs[0]]", "emit[:, obs[0]]"),
    ("scaled", "hmm_viterbi", "pointers", "ways.argmax(axis=0)", "ways.argmax(axis=1)"),
    ("scaled", "hmm_em_step", "says", "np.add.at(says.T, obs, gamma)", "says[:, obs] += gamma.T"),
    ("scaled", "hmm_em_step", "firsts", "gamma[0]", "gamma[-1]"),
    ("scaled", "hmm_em_step", None, "normalise(moves,", "normalise(moves.T,"),
    ("hmm_log", "hmm_em_step", "beta", "a + b[t + 1] + beta[t + 1], axis=1", "a + b[t] + beta[t + 1], axis=1"),
    ("hmm_loops", "hmm_log_likelihood", "alpha", "alpha[-1][i] * trans[i][j]", "alpha[-1][j] * trans[i][j]"),
    ("hmm_batched", "hmm_em_step", "beta", "b[t] * beta[t] @ trans.T", "b[t] * beta[t] @ trans"),
    ("hmm_dictionaries", "hmm_posteriors", "left", "left[-1][r] * move[r][s]", "left[-1][s] * move[r][s]"),
    ("hmm_dictionaries", "hmm_posteriors", "left", "total * say[s][word]", "total * say[s][word - 1]"),
    ("hmm_dictionaries", "hmm_posteriors", "right", "say[r][word] * right", "say[s][word] * right"),
    ("hmm_dictionaries", "hmm_posteriors", "shares", "right[t][s] / p", "right[t - 1][s] / p"),
    ("hmm_dictionaries", "hmm_viterbi", "table", "weight * say[s][word]", "weight * say[before][word]"),
    ("hmm_matrices", "hmm_em_step", "beta", "self.A * np.multiply", "self.A.T * np.multiply"),
    ("hmm_matrices", "hmm_em_step", "alpha", "before = self.A.T *", "before = self.A *"),
    ("hmm_matrices", "hmm_em_step", "xi", "self.alpha[i, t] * self.A", "self.alpha[j, t] * self.A"),
    ("hmm_matrices", "hmm_em_step", "A", "gamma[i, :-1].sum()", "gamma[i, 1:].sum()"),
    ("hmm_matrices", "hmm_em_step", "B", "/ gamma[i].sum()", "/ gamma[i, :-1].sum()"),
    ("pcfg_charts", "pcfg_em_step", "alpha", "above * beta[b, i, k]\n", "above * beta[c, i, k]\n"),
    ("pcfg_charts", "pcfg_em_step", "counts", "fromkeys(rules, 0.0)", "fromkeys(rules, 1e-6)"),
    ("pcfg_charts", "pcfg_em_step", "counts", "i + 1] * p / total", "i + 1] / total"),
    ("pcfg_arrays", "pcfg_em_step", "e", "abc,b,c->a", "abc,c,b->a"),
    ("pcfg_arrays", "pcfg_em_step", "f", "a,abc,c->b", "a,acb,c->b"),
    ("pcfg_arrays", "pcfg_em_step", "f", "a,abc,b->c", "a,acb,b->c"),
    ("mixture_loops", "gaussian_mixture_em_step", "exponent", "np.linalg.inv(cov)", "cov"),
    ("mixture_loops", "gaussian_mixture_em_step", "r", "np.sqrt(np.linalg.det(2 * np.pi * cov))", "np.linalg.det(2 * np.pi * cov)"),
    ("mixture_loops", "gaussian_mixture_em_step", "r", "weights[k] * bell", "bell"),
    ("mixture_loops", "gaussian_mixture_em_step", "r", "r.sum(axis=1, keepdims=True)", "r.sum(axis=0)"),
    ("mixture_loops", "gaussian_mixture_em_step", "means", "@ X / sizes[k]", "@ X / len(X)"),
    ("mixture_loops", "gaussian_mixture_em_step", "covs", "r[i, k] * np.outer", "r[i, k] ** 2 * np.outer"),
    ("mixture_loops", "gaussian_mixture_em_step", "covs", "/= sizes[k]", "/= sizes[k] + 1"),
    ("mixture_loops", "gaussian_mixture_log_likelihood", None, "det(2 * np.pi * cov)", "det(cov)"),
    ("points", "poisson_mixture_posteriors", "joint", "- rate - gammaln", "- gammaln"),
    ("points", "bernoulli_mixture_em_step", "new", "r[:, k] / n[k] @ X", "r[:, k] / len(X) @ X"),
    ("points", "gaussian_hmm_em_step", "beta", "add(trans + e[-t]", "add(trans.T + e[-t]"),
    ("points", "gaussian_hmm_log_likelihood", "distance", "(X - mean).T) ** 2", "(X - mean).T) ** 4"),
    ("points", "gmm_hmm_posteriors", "alpha", "alpha[t - 1][:, None] + trans,", "alpha[t - 1] + trans,"),
]
AT_THE_BOUNDARY = [
    ("scaled", "hmm_em_step", None, "np.divide(counts, totals, out=old.copy(), where=totals > 0)", "counts / totals"),
    ("scaled", "hmm_em_step", None, "out=old.copy()", "out=0 * old"),
    ("scaled", "hmm_log_likelihood", None, "[1]).sum()", "[1]).sum() + 0 * obs[1]"),
    ("scaled", "hmm_viterbi", "start", "np.log(start)", "np.log(start + 1e-12)"),
    ("hmm_log", "hmm_log_likelihood", "a", "np.log(trans)", "np.maximum(np.log(trans), -700)"),
]
# fmt: on


def planted(folder, program, *edits):
    """The edited file, and the line of each edit."""
    source, lines = PROGRAMS[program].read_text(), []
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        lines.append(source[: source.index(old)].count("\n") + 1)
        source = source.replace(old, new, 1)
    (path := folder / "em.py").write_text(source)
    return path, lines


def checked(path, name, regime="ordinary"):
    names = runpy.run_path(str(path))
    names |= names.get("FUNCTIONS", {})
    return check(**{name: names[name]}, domain=names.get("DOMAIN"), regimes=regime, proof=False)


@pytest.fixture
def undiagnosed(monkeypatch):
    """The first failure stands for the cause, which saves the time of shrinking and naming it."""

    def first(_, failures):
        return [Cause(trials[0], [regime]) for regime, trials in failures.items()]

    monkeypatch.setattr(run, "causes", first)
    monkeypatch.setattr(run.Checker, "_suggest_domain", lambda *_: None)


@pytest.mark.usefixtures("undiagnosed")
@pytest.mark.parametrize("fault", PLANTED + AT_THE_BOUNDARY, ids=lambda f: f"{f[0]}-{f[4][:40]}")
def test_the_edited_line_is_found(tmp_path, fault):
    program, name, variable, *edit = fault
    path, (line,) = planted(tmp_path, program, *edit)
    report = checked(path, name, "ordinary" if fault in PLANTED else "boundary")
    place = {"file": str(path), "line": line, "variable": variable}
    assert report.to_dict()["checks"][0]["location"] == place, report
    assert path.read_text().splitlines()[line - 1].strip() in repr(report)


def test_the_report_says_what_is_right_and_gives_the_right_value(tmp_path):
    path, _ = planted(tmp_path, "scaled", "beta[t]) / scale[t]", "beta[t]) / scale[t] + (t == 4)")
    text = checked(path, "hmm_posteriors").checks[0].location.text
    assert "`alpha` (em.py:14) is right: the forward weights, scaled." in text
    assert "first wrong at position 3, state 0, written at em.py:21" in text
    got, right = text.partition("It is ")[2].partition(".\n")[0].split(", not ")
    assert float(got) - float(right) == pytest.approx(1)


def test_a_loop_that_stops_short_is_found_by_its_body(tmp_path):
    path, (line,) = planted(tmp_path, "hmm_matrices", "length - 2, -1, -1", "length - 2, 0, -1")
    place = checked(path, "hmm_em_step").checks[0].location
    assert place.variable == "beta"
    assert line < place.line <= line + 2
    assert "left out" in place.text


def test_each_of_two_faults_gets_its_own_line(tmp_path):
    edits = "gamma[0]", "gamma.sum(0)", "np.add.at(says.T, obs, gamma)", "says[:, obs] += gamma.T"
    path, lines = planted(tmp_path, "scaled", *edits)
    (failed,) = checked(path, "hmm_em_step").to_dict()["checks"]
    assert sorted(f["location"]["line"] for f in (failed, *failed["other_findings"])) == lines


@pytest.mark.parametrize("chosen", ["sequences[-1:]", "[np.concatenate(sequences)]"])
def test_no_line_is_blamed_for_tables_that_were_never_built(tmp_path, chosen):
    path, _ = planted(tmp_path, "scaled", "in sequences:", f"in {chosen}:")
    (failed,) = checked(path, "hmm_em_step").checks
    assert (failed.status, failed.location) == ("failed", None)


def test_an_adapter_file_is_followed_into_the_module_beside_it(tmp_path):
    _, (line,) = planted(tmp_path, "hmm_matrices", "self.A * np.multiply", "self.A.T * np.multiply")
    adapter = tmp_path / "adapter.py"
    adapter.write_text("from em import DOMAIN, hmm_em_step\n")
    place = check(adapter, regimes="ordinary", proof=False).to_dict()["checks"][0]["location"]
    assert (Path(place["file"]).name, place["line"], place["variable"]) == ("em.py", line, "beta")


def test_a_debugger_keeps_its_trace_function(tmp_path):
    path, _ = planted(tmp_path, "scaled", "[1]).sum()", "[1]).mean()")
    before, own = sys.gettrace(), lambda *_: None
    sys.settrace(own)
    try:
        assert checked(path, "hmm_log_likelihood").checks[0].location
        assert sys.gettrace() is own
    finally:
        sys.settrace(before)
