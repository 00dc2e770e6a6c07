"""Real R and Octave, with no protocol code in the checked file."""

import math
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from emverify import check
from emverify.checker.subjects.program import DRIVEN, Program

pytestmark = pytest.mark.heavy
EXAMPLES = Path(__file__).parents[3] / "examples"
INTERPRETERS = {".R": ["Rscript"], ".m": ["octave-cli", "--quiet"]}
both = pytest.mark.parametrize("suffix", INTERPRETERS)


@pytest.fixture
def written(tmp_path):
    def write(suffix, text):
        path = tmp_path / "it's here" / f"em{suffix}"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


def example(suffix):
    return (EXAMPLES / f"baum_welch{suffix}").read_text()


def answer(path, name, **arguments):
    with closing(Program(DRIVEN[path.suffix.lower()](path), 20, path.name)) as program:
        return program.answer(name, arguments, [name for name in arguments if name == "end"])


def passes(tests, path):
    script = path.with_name(f"tests{path.suffix}")
    script.write_text(tests, encoding="utf-8")
    command = [*INTERPRETERS[path.suffix], script.name]
    return subprocess.run(command, cwd=path.parent).returncode == 0


def reproduced(written, suffix, right, old, new, name, **options):
    """The first finding, whose test must fail on the wrong code and pass on the right."""
    assert old in right
    path = written(suffix, right.replace(old, new))
    others = {other: "not edited" for other in options.pop("others", ()) if other != name}
    report = check(path, **{"regimes": "ordinary", "skip": others, "proof": False} | options)
    assert not passes(report.tests, path)
    assert passes(report.tests, written(suffix, right))
    return next(c for c in report.checks if c.status == "failed")


@both
def test_the_example_is_right(suffix):
    report = check(EXAMPLES / f"baum_welch{suffix}", regimes=["ordinary", "boundary"])
    assert [c.status for c in report.checks] == ["passed"] * 6


@pytest.mark.parametrize(
    ("suffix", "name", "old", "new", "difference"),
    [
        (".R", "em_step", "firsts / sum(firsts)", "start", "start[1] is"),
        (".m", "em_step", "firsts / sum(firsts)", "start", "start(1) is"),
        (".R", "em_step", "says[, obs[t]] + ", "", "emit[1, 1] is"),
        (".m", "em_step", "says(:, obs(t)) +=", "says(:, obs(t)) =", "emit(1, 1) is"),
        (".R", "viterbi", "which.max(best)", "1", "path[1] is 1, not 2"),
        (".m", "viterbi", "= max(best);", "= deal(max(best), 1);", "path(1) is 1, not 2"),
        (".R", "viterbi", "  path\n", "  path - 1\n", "is 0, which is not a state"),
        (".R", "log_likelihood", "sum(log(f", "obs[[9]] + sum(log(f", "(em.R, line 24): subscript"),
        (".m", "log_likelihood", "sum(log(scale))", "obs(9)", "(em.m, line 28): "),
        (".R", "log_likelihood", "sum(log(f", "0 * 1:2 + sum(log(f", "must be a number"),
        (".m", "log_likelihood", "sum(log(scale))", "log(-1)", "complex numbers"),
    ],
)
def test_a_fault_is_reproduced_in_its_language(written, suffix, name, old, new, difference):
    others = "hmm_log_likelihood", "hmm_viterbi", "hmm_em_step"
    found = reproduced(written, suffix, example(suffix), old, new, f"hmm_{name}", others=others)
    assert difference in found.counterexample.difference
    words = found.counterexample.arguments.get("sequences") or [
        found.counterexample.arguments["obs"]
    ]
    assert np.concatenate(words).min() == 1


GRAMMARS = {  # right where every sentence is one word, or has no parse
    ".R": """pcfg_em_step <- function(rules, start, sentences) {
  for (i in seq_along(rules)) if (rules[[i]]$left == start)
    rules[[i]]$probability <- mean(sapply(sentences, identical, rules[[i]]$right)) * 1
  rules
}
DOMAIN <- list(length = 1)""",
    ".m": """1;
function rules = pcfg_em_step(rules, start, sentences)
  for i = find(strcmp({rules.left}, start))
    rules(i).probability = mean(cellfun(@(x) isequal(x, rules(i).right), sentences)) * 1;
  end
end
DOMAIN = struct("length", 1);""",
}


@both
def test_grammars(written, suffix):
    found = reproduced(written, suffix, GRAMMARS[suffix], "* 1", "* 0.5", "", regimes="boundary")
    assert found.counterexample.difference.startswith(("new[", "new("))


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".R", "perplexity <- function(probs) { cat('noise'); print(1); probs[[1]] }"),
        (".m", "function x = perplexity(probs)\n  printf('noise'); x = probs{1}\nend"),
    ],
)
def test_numbers_cross_bit_for_bit_among_printed_text(written, suffix, text):
    patterns = np.random.default_rng(0).integers(0, 0x7FF << 52, 3000).view(float)
    edges = [0.1, -0.0, 5e-324, 2.2250738585072011e-308, 1e23, -math.inf, math.inf, math.nan]
    sent = np.concatenate([patterns, -patterns, edges])
    assert (
        answer(written(suffix, text), "perplexity", probs=[sent]).value.tobytes() == sent.tobytes()
    )


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (
            ".R",
            """gaussian_mixture_em_step <- function(w, m, s, X)
  list(covs = s, loglik = 0, means = m, weights = c(s[2, 1, 3], m[2, 1], X[1]))""",
        ),
        (
            ".m",
            """function [w, m, s, loglik] = gaussian_mixture_em_step(w, m, s, X)
  w = [s(2, 1, 3); m(2, 1); X(1)];""",
        ),
    ],
)
def test_arrays_keep_their_axes_and_counts_their_values(written, suffix, text):
    means, covs = np.arange(6.0).reshape(2, 3), np.arange(18.0).reshape(2, 3, 3)
    given = {"weights": np.ones(2), "means": means, "covs": covs, "X": np.array([[7]])}
    new = answer(written(suffix, text), "gaussian_mixture_em_step", **given).value
    assert [np.squeeze(x).tolist() for x in new] == [[11, 3, 7], means.tolist(), covs.tolist()]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".R", "hmm_log_likelihood <- function(s, t, e, o, unused = 0, end) end[2]"),
        (".R", "\ufeffrm(list = ls())  # é\r\nsprintf <- 1\r\n"
               "hmm_log_likelihood = \\(..., end) end[2]"),
        (".m", "clear all; clc\nhmm_log_likelihood = @(s, t, e, o, end_) end_(2);"),
        (".m", "% é\nfunction em\nend\n"
               "function y = hmm_log_likelihood(s, t, ...\ne, o, end_)\ny = end_(2);\nend"),
        (".m", "function em\nfunction y = hmm_log_likelihood(s, t, e, o, end_)\ny = end_(2);\n"),
        (".m", "\ufefffunction y = hmm_log_likelihood(s, t, e, o, end_)\r\ny = end_(2);\r\nend"),
    ],
)  # fmt: skip
def test_files_as_people_write_them(written, suffix, text):
    path, one = written(suffix, text), np.ones((1, 1))
    given = {
        "start": one,
        "trans": one,
        "emit": one,
        "obs": np.array([0]),
        "end": np.array([1, 0.5]),
    }
    assert answer(path, "hmm_log_likelihood", **given).value == 0.5
    with closing(Program(DRIVEN[suffix.lower()](path), 20, "em")) as program:
        assert program.contents.functions == {"hmm_log_likelihood": ("end",)}
        call = "hmm_log_likelihood(1, 1, 1, 1, end = 1:2)".replace("end = ", "", suffix == ".m")
        assert passes(f"{program.import_line('hmm_log_likelihood')}\n{call}\n", path)


DECLARED = {
    ".R": """CONVENTIONS <- list(prior = c(emit = 0.5), fixed = c("start", "trans"))
CONVENTIONS$keep_zeros <- TRUE
DOMAIN <- list(length = c(2, Inf), states = c(1, NA), words = 3)
SKIP <- list("perplexity:large" = "it's \\"slow\\", é")
perplexity <- function(probs) {
  if (length(probs) > 1) stop("not implemented: several sentences")
  exp(-mean(log(probs[[1]])))
}""",
    ".m": """CONVENTIONS.prior.emit = 0.5;
CONVENTIONS.fixed = {"start", "trans"}; CONVENTIONS.keep_zeros = true;
DOMAIN = struct("length", [2, Inf], "states", [1, NaN], "words", 3);
SKIP = struct("perplexity:large", "it's \\"slow\\", é");
function y = perplexity(probs)
  if numel(probs) > 1, error("not implemented: several sentences"); end
  y = exp(-mean(log(probs{1})));
end""",
}


@both
def test_declarations_and_declining(written, suffix):
    report = check(written(suffix, DECLARED[suffix]), regimes=["ordinary", "large"])
    assert [(c.status, c.reason) for c in report.checks] == [
        ("passed", None),
        ("skipped", 'it\'s "slow", é'),
    ]
    conventions = {"prior": {"emit": 0.5}, "keep_zeros": True, "fixed": ("start", "trans")}
    assert report.conventions.declared() == conventions
    assert report.domain.declared() == {"length": (2, None), "states": (1, None), "words": 3}
    assert "declined (several sentences)" in repr(report)


@pytest.mark.parametrize(
    ("suffix", "text", "refuses"),
    [
        (".R", "perplexity <- function(p) stop('impossible')", True),
        (".R", "perplexity <- function(p) if (NaN > 0) 1", False),
        (".m", "function y = perplexity(p)\nerror('impossible');", True),
        (".m", "function y = perplexity(p)\ny = p * p;", False),
    ],
)
def test_only_a_deliberate_error_is_a_refusal(written, suffix, text, refuses):
    outcome = answer(written(suffix, text), "perplexity", probs=[np.ones(1)])
    assert (outcome.trouble, outcome.refusal) == ("exception", refuses)


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".R", "x <- 1\ny <- (2 +* 3)", r"em\.R:2:"),
        (".R", "x <- 1\nlibrary(absent)", r"em\.R, line 2.*absent"),
        (".R", "x <- 1\nquit(status = 3)", "exit status 3"),
        (".R", "bleu <- function(x) 1", r"bleu must take \(hypotheses, references, max_order\)"),
        (".R", "hmm.em.step <- function(x) 1", "The nearest to hmm.em.step is hmm_em_step"),
        (".m", "x = 1;\ny = (2 +* 3);", r"line 2 of file .*em\.m"),
        (".m", "function y = bleu(x)\ny = (2 +* 3);\nend", r"line 2 of file .*em\.m"),
        (".m", "x = 1;\nabsent(2)", r"em\.m, line 2.*absent"),
        (".m", "function y = bleu(x)\ny = 1;\nend", r"bleu must take .*, not \(x\)"),
    ],
)
def test_a_load_error_points_to_the_line(written, suffix, text, message):
    with pytest.raises(ValueError, match=message):
        check(written(suffix, text))


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".R", "n <- 0\nperplexity <- function(p) exp(-mean(log(unlist(p)))) + (n <<- n + 1) - 1"),
        (
            ".m",
            "function y = perplexity(p)\npersistent n = 0;\ny = exp(-mean(log([p{:}]))) + n++;",
        ),
    ],
)
def test_what_is_kept_between_calls_is_noticed(written, suffix, text):
    (one,) = check(written(suffix, text), regimes="ordinary").checks
    assert "depends on earlier calls" in one.diagnosis
