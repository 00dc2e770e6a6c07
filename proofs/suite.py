"""The suite: every theorem by name, a user's theorems from a file, and checking them."""

import runpy
import sys
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from difflib import get_close_matches
from importlib import import_module
from os import PathLike
from pathlib import Path

from emverify.proofs.failures import described, place
from emverify.proofs.results import SuiteResult, Theorem, TheoremResult, collecting

# Each is loaded only if needed: those before "likelihoods" need no sympy.
SUBJECTS = (
    *("sums", "logarithms", "m_step", "trees", "e_step", "em", "nested_sums", "numbering"),
    *("lower_bound", "grammars", "outside_weights", "inside_outside", "inside_outside_em"),
    *("forward_backward", "paths", "posteriors", "viterbi", "rabiner"),
    *("hmm_grammar", "hmm_equations", "hmm_instance", "hmm_bound", "hmm_decoding", "baum_welch"),
    *("estimates", "count_estimates", "cholesky", "covariance"),
    *("mixtures", "mixture_families", "gaussian_mixtures"),
    *("perplexity", "bleu", "likelihoods", "steps", "links"),
    *("grammar_links", "hmm_links", "mixture_links", "kernels", "mistakes"),
)
_MOST_WORKERS = 4  # more would only wait for the longest theorem


def _theorems() -> Iterator[Theorem]:
    modules = (import_module(f"emverify.proofs.theorems.{subject}") for subject in SUBJECTS)
    for module in modules:
        found = (value for value in vars(module).values() if isinstance(value, Theorem))
        yield from (theorem for theorem in found if theorem.module == module.__name__)


def names() -> list[str]:
    """The names of the suite's theorems, each after the lemmas that it uses."""
    return [theorem.name for theorem in _theorems()]


def theorem(name: str) -> Theorem:
    """The suite's theorem of that name."""
    if found := next((theorem for theorem in _theorems() if theorem.name == name), None):
        return found
    close = get_close_matches(str(name), names()) or [n for n in names() if str(name) in n]
    hint = f"; did you mean {' or '.join(close)}?" if close else ": see `emverify prove --list`"
    raise ValueError(f"there is no theorem {name!r}{hint}")


def theorems_in(file: str | PathLike[str]) -> list[Theorem]:
    """Run a Python file, and return the theorems that it makes. It may import its neighbours."""
    path = Path(file).resolve()
    if not path.is_file():
        raise ValueError(f"there is no file {file}")
    sys.path.insert(0, str(path.parent))
    try:
        with collecting() as made:
            runpy.run_path(str(path), run_name="<theorems>")
    except (Exception, SystemExit) as error:
        where = place(error, str(path)) or path.name
        raise ValueError(f"{where}\n{described(error)}") from error
    finally:
        sys.path.remove(str(path.parent))
    own = [found for found in made if not found.module.startswith("emverify.proofs.")]
    if not own:
        raise ValueError(f"{file} has no theorem: make one with @proofs.proved or @proofs.identity")
    return own


def chosen(wanted: Sequence[str | Theorem]) -> list[Theorem]:
    """The theorems, each once. None at all stands for the whole suite."""
    found = (t if isinstance(t, Theorem) else theorem(t) for t in wanted)
    return list(dict.fromkeys(found if wanted else _theorems()))


def prove(
    *wanted: str | Theorem,
    deep: bool = False,
    each: Callable[[TheoremResult], object] = lambda _: None,
    n_jobs: int = -1,
) -> SuiteResult:
    """Check theorems: the suite's by name, your own, or with no argument the whole suite.

    `deep` takes larger shapes and more cases. `each` is called with each result when it is ready.
    The whole suite is spread over `n_jobs` processes, by default one for each core.
    """
    if wanted:
        checked = (found.check(deep=deep) for found in chosen(wanted))
    else:
        checked = _whole_suite(deep, n_jobs)
    results = []
    with closing(checked):
        for result in checked:
            results.append(result)
            each(result)
    return SuiteResult(tuple(results))


def _whole_suite(deep: bool, n_jobs: int) -> Generator[TheoremResult, None, None]:
    """Proofs share their lemmas, so they stay in this process. Workers take the rest meanwhile."""
    from joblib import Parallel, delayed, effective_n_jobs

    suite = list(_theorems())
    jobs = [delayed(_checked)(found.name, deep) for found in suite if found.grade != "proved"]
    workers = min(effective_n_jobs(n_jobs), _MOST_WORKERS)
    others = Parallel(workers, return_as="generator", batch_size=1)(jobs)
    try:
        for found in suite:
            yield found.check(deep=deep) if found.grade == "proved" else next(others)
        next(others, None)
    finally:
        with warnings.catch_warnings(action="ignore"):  # of the jobs that Ctrl-C cancels
            others.close()


def _checked(name: str, deep: bool) -> TheoremResult:
    return theorem(name).check(deep=deep)
