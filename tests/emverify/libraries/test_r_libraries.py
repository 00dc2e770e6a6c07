"""The libraries of R are right on ordinary input, and their edges are found."""

import subprocess

import pytest

from emverify import check, libraries

pytestmark = pytest.mark.heavy


def failures(report):
    return {
        (c.name, c.regime): " ".join(
            f"{f.diagnosis} {f.counterexample.difference}" for f in c.findings
        )
        for c in report.checks
        if c.status != "passed"
    }


def test_mclust_fails_only_on_a_component_without_counts():
    report = check(library="mclust", regimes=["ordinary", "boundary"])
    found = failures(report)
    assert report.title.split()[1][0].isdigit()
    assert list(found) == [("gaussian_mixture_em_step", "boundary")]
    assert "no counts" in found["gaussian_mixture_em_step", "boundary"]


def test_mixtools_loses_a_far_point():
    found = failures(check(library="mixtools", regimes=["ordinary", "boundary"]))
    assert {regime for _, regime in found} == {"boundary"}
    assert "is -inf" in found["gaussian_mixture_log_likelihood", "boundary"]


def test_the_step_of_normalmixem_is_named_as_ecm(tmp_path):
    (path := tmp_path / "ecm.R").write_text("""
DOMAIN <- list(components = c(2, Inf), dimensions = 1)
gaussian_mixture_em_step <- function(weights, means, covs, X) {
  new <- mixtools::normalmixEM(c(X), weights, c(means), sqrt(c(covs)), maxit = 1)
  list(new$lambda, new$mu, new$sigma^2)
}""")
    assert "ECM" in check(path, regimes="ordinary").checks[0].diagnosis


def test_depmixs4():
    if subprocess.run(["Rscript", "-e", "library(depmixS4)"], capture_output=True).returncode:
        with pytest.raises(ValueError, match=r"install\.packages"):
            check(library="depmixS4")
        pytest.skip(f"Debian has no depmixS4: {libraries.install_command('depmixS4')}")
    assert not failures(check(library="depmixS4", regimes="ordinary"))
