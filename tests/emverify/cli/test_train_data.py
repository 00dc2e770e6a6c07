"""`emverify train` on tables of numbers."""

from pathlib import Path

import numpy as np
import pytest

from emverify import load, numeric
from tests.emverify.cli.test_run_commands import run as run

X = np.random.default_rng(0).normal(size=(60, 2)) + 8 * (np.arange(60)[:, None] % 2)


def test_a_mixture_is_the_same_from_each_file_and_resumes(run):
    np.save("x.npy", X)
    Path("x.csv").write_text("a;b\n" + "".join(f"{a};{b}\n" for a, b in X).replace(".", ","))
    whole = run("train x.npy --components 2 --steps 4 --json")
    first = run("train x.csv --components 2 --steps 1 --out m --json")
    rest = run("train x.csv --model m --steps 3 --out m --json")
    assert whole["log_likelihoods"] == first["log_likelihoods"] + rest["log_likelihoods"][1:]
    assert (first["kind"], first["points"], first["columns"]) == ("mixture", 60, ["a", "b"])
    assert sorted(c.mean[0] for c in load("m").components) == pytest.approx([0, 8], abs=0.5)


def test_an_hmm_of_counts(run):
    Path("x.csv").write_text(
        "id,n\n" + "".join(f"{k // 10},{k % 2 * 20 + k % 3}\n" for k in range(40))
    )
    said = run("train x.csv --states 2 --emission poisson --by id --restarts 1 --out m")
    assert "Read 40 points in 4 sequences, from 1 column: 'n'." in said
    assert numeric.viterbi(load("m"), [0, 20, 1]).hidden in [(0, 1, 0), (1, 0, 1)]


def test_a_collapse_writes_nothing(run):
    Path("x.csv").write_text("x\n0\n0\n0\n9\n10\n11\n")
    assert "--min-covar" in run("train x.csv --components 2 --out m", 2)
    assert not Path("m").exists()
    run("train x.csv --components 2 --min-covar 0.25 --fixed weights --out m")
    assert min(c.cov for c in load("m").components) == 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("x.csv --states 2", "--emission"),
        ("x.csv --states 2 --emission poisson", "line 4: in column 'x', '2.5' is not a count"),
        ("x.csv --components 3", "need as many points"),
        ("x.csv --components 1 --by x", "only an HMM"),
        ("x.csv --components 1 --columns y", "no column is named 'y'"),
        ("text --states 2 --reg-covar 1", "tables of numbers"),
        ("text --bigram --emission poisson", "shapes a new model"),
    ],
)
def test_a_wrong_call_is_named(options, message, run):
    Path("x.csv").write_text("x\n1\n\n2.5\n")
    assert message in run(f"train {options}", 2)
