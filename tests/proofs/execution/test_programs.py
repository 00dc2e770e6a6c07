"""Whole programs: right ones in many styles, the planted faults, and mutants."""

import ast
import inspect
import runpy
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from emverify.formal.models import TreeGrammar
from emverify.proofs.execution import witnesses
from emverify.proofs.execution.api import STAGES, prove_function
from emverify.proofs.execution.calls import call
from emverify.proofs.execution.claims.declared import Declared, WrittenOutModel
from emverify.proofs.execution.prover import executing, prove_stages
from emverify.proofs.execution.refuting import floats, is_wrong
from emverify.proofs.execution.surroundings import Surroundings
from tests.emverify.checker.broken import FAULTS
from tests.emverify.checker.subjects import RIGHT

PROGRAMS = {path.stem: path for path in Path(__file__).parent.glob("programs/*.py")}
PROGRAMS |= {name: path for name, path in RIGHT.items() if name != "pcfg_general"}
NAMES = [*STAGES, "bleu"]
FUNCTIONS = [
    (program, name)
    for program, path in sorted(PROGRAMS.items())
    for name in NAMES
    if f"def {name}(" in path.read_text()
]


def loaded(program, name, *edits, tree=None, **declared):
    source = PROGRAMS[program].read_text()
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    exec(compile(tree or source, PROGRAMS[program], "exec"), namespace := {})
    end = "end" in inspect.signature(namespace[name]).parameters
    return namespace[name], Declared(end=end, **namespace.get("CONVENTIONS", {}) | declared)


def proof_of(program, name, *edits, work=150_000, **declared):
    return prove_function(name, *loaded(program, name, *edits, **declared), work=work)


@pytest.mark.parametrize(("program", "name"), FUNCTIONS)
def test_a_right_program_is_proved(program, name):
    proof = proof_of(program, name)
    assert proof.status == "proved", proof
    assert proof.inputs >= 2


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault.regime == "ordinary"])
def test_no_everyday_fault_is_proved(fault):
    function = fault.function()
    declared = Declared(end="end" in inspect.signature(function).parameters)
    proof = prove_function(fault.name, function, declared)
    assert proof.status == "refuted" or "float32" in proof.reason or "round" in proof.reason


@pytest.mark.parametrize(
    ("program", "name", "old", "new"),
    [
        ("scaled", "hmm_posteriors", "return alpha *", "return 1e-300 + alpha *"),
        ("scaled", "hmm_viterbi", "best.argmax()", "np.argmax(best > best.max() - 1e-6)"),
        ("scaled", "hmm_em_step", "out=old.copy()", "out=0 * old"),
        ("hmm_dictionaries", "hmm_log_likelihood", "if a == NEVER", "if a < b - 12"),
        ("hmm_dictionaries", "hmm_viterbi", "return path, score", "return path, -score"),
        ("hmm_matrix", "hmm_pair_posteriors", "ti,ij,", "ti,ji,"),
        ("gaussian_log", "gaussian_mixture_log_likelihood", "X.shape[1] * LOG", "LOG"),
        ("gaussian_log", "gaussian_mixture_posteriors", "(root, (X", "(root.T, (X"),
        ("gaussian_log", "gaussian_mixture_em_step", "away) / counts[k]", "away) / len(X)"),
        ("gaussian_plain", "gaussian_mixture_em_step", "= sigma**2", "= max(sigma**2, 1e-6)"),
        ("gaussian_class", "gaussian_mixture_em_step", "bias=True", "bias=False"),
        ("counts", "poisson_mixture_log_likelihood", " - gammaln(X + 1)", ""),
        ("counts", "poisson_mixture_em_step", "xlogy(X, rates)", "X * np.log(rates)"),
        ("counts", "bernoulli_mixture_em_step", "r.T @ X", "r.T @ (1 - X)"),
        ("counts", "poisson_hmm_log_likelihood", "last @ trans", "trans @ last"),
    ],
)
def test_a_fault_of_each_family_is_refuted(program, name, old, new):
    assert proof_of(program, name, old, new, work=400_000).status == "refuted"


END = "/ counts[k]"
RIDGE = f"{END} + 1e-6 * np.eye(X.shape[1])"
FLOOR = f"{END}; np.fill_diagonal(covs[k], covs[k].diagonal().clip(0.1))"
SUM = "    totals = counts.sum("


@pytest.mark.parametrize(
    ("program", "name", "edit", "declared"),
    [
        ("scaled", "hmm_log_likelihood", ("np.log(forward", "np.log2(forward"), {"log_base": 2}),
        ("scaled", "hmm_em_step", ("normalise(firsts, start)", "start"), {"fixed": ["start"]}),
        ("scaled", "hmm_em_step", (SUM, f"    counts += 0.1\n{SUM}"), {"prior": 0.1}),
        (
            "scaled",
            "hmm_em_step",
            (SUM, f"    counts += 2 * (old > 0)\n{SUM}"),
            {"prior": 2, "keep_zeros": True},
        ),
        (
            "scaled",
            "hmm_em_step",
            ("in sequences", "in sequences[:1]"),
            {"domain": {"sequences": 1}},
        ),
        ("scaled", "hmm_posteriors", ("len(trans))", "2)"), {"domain": {"states": 2}}),
        ("gaussian_log", "gaussian_mixture_em_step", (END, RIDGE), {"reg_covar": 1e-6}),
        ("gaussian_log", "gaussian_mixture_em_step", (END, FLOOR), {"min_covar": 0.1}),
        ("metrics_plain", "bleu", ("return penalty", "return 100 * penalty"), {"bleu_scale": 100}),
    ],
)
def test_a_declaration_changes_what_is_right(program, name, edit, declared):
    assert proof_of(program, name, *edit, work=500_000).status == "refuted"
    assert proof_of(program, name, *edit, work=500_000, **declared).status == "proved"


@pytest.mark.parametrize("family", ["gaussian_hmm", "gmm_hmm"])
def test_hmms_with_gaussians_in_each_form_of_covariance(family):
    forms = {"covariance_types": ["full", "diag", "spherical", "tied"]}
    for verb in "log_likelihood", "em_step":
        proof = proof_of("gaussian_forms", f"{family}_{verb}", work=500_000, **forms)
        assert "2 states in 1 dimension" in proof.scope, proof
    edit = (
        "tied = scatter.sum(axis=-3) / n.sum(axis=-1)",
        "tied = scatter.mean(axis=-3) / n.sum(axis=-1)",
    )
    assert proof_of("gaussian_forms", f"{family}_em_step", *edit, **forms).status == "refuted"


def test_declared_float32_counts_as_rounding():
    edit = "alpha[t] = weights /", "alpha[t] = weights.astype(np.float32) /"
    assert proof_of("scaled", "hmm_posteriors", *edit).status == "unknown"
    assert proof_of("scaled", "hmm_posteriors", *edit, float32=True).status == "proved"


def test_a_declined_shape_is_not_in_the_scope():
    edit = (
        "    firsts, moves",
        "    if len(sequences) > 1: raise NotImplementedError\n    firsts, moves",
    )
    proof = proof_of("scaled", "hmm_em_step", *edit, work=300_000)
    assert proof.status == "proved"
    assert "sentences" not in proof.scope


def test_a_cycle_that_is_solved_by_iteration_is_not_exact():
    function = runpy.run_path(RIGHT["pcfg_general"])["pcfg_log_likelihood"]
    for grammars, status in ("acyclic", "proved"), ("general", "unknown"):
        proof = prove_function(
            "pcfg_log_likelihood", function, Declared(grammars=grammars), work=2e6
        )
        assert proof.status == status


def test_a_helper_module_runs_on_symbols_too(tmp_path, monkeypatch):
    (tmp_path / "symbols_helper.py").write_text(RIGHT["scaled"].read_text())
    monkeypatch.syspath_prepend(tmp_path)

    def late(start, trans, emit, obs):
        import symbols_helper

        return symbols_helper.hmm_log_likelihood(start, trans, emit, obs)

    assert prove_function("hmm_log_likelihood", late, work=50_000).status == "proved"


def test_a_model_of_ones_own():
    def H(flips):
        rules = [("s", (coin, "choice"), [(coin, k) for k in range(len(flips))]) for coin in "AB"]
        rules += [((coin, k), (side, coin)) for coin in "AB" for k, side in enumerate(flips)]
        return TreeGrammar("s", rules)

    def em_step(q, corpus, power=1):
        counts = {b: dict.fromkeys(row, 0.0) for b, row in q.items()}
        for flips in corpus:
            joint = {c: q["choice"][c] ** power * np.prod([q[c][s] for s in flips]) for c in "AB"}
            for coin, p in joint.items():
                for b, a in [("choice", coin), *((coin, side) for side in flips)]:
                    counts[b][a] += p / sum(joint.values())
        totals = {b: sum(row.values()) for b, row in counts.items()}
        return {b: {a: counts[b][a] / n for a in q[b]} if n else q[b] for b, n in totals.items()}

    fair, corpus = {"h": 0.5, "t": 0.5}, [("h", "h", "t"), ("t",)]
    q = {"choice": {"A": 0.5, "B": 0.5}, "A": fair, "B": fair}
    declared = Declared(own=WrittenOutModel(q, {}, corpus, list(map(H, corpus))))
    proof = prove_function("em_step", em_step, declared)
    assert "every 2 observations of CORPUS" in proof.scope
    assert prove_function("em_step", lambda *a: em_step(*a, 2), declared).status == "refuted"


SWAPS = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.MatMult: ast.Mult,
    ast.Gt: ast.Lt, ast.Lt: ast.Gt, ast.Eq: ast.NotEq,
}  # fmt: skip
NAME_SWAPS = {"argmax": "argmin", "max": "min", "sum": "max", "zeros": "ones", "log": "exp"}


def mutants(source):
    for k in range(len(list(ast.walk(ast.parse(source))))):
        node = list(ast.walk(tree := ast.parse(source)))[k]
        if isinstance(node, ast.BinOp | ast.AugAssign) and type(node.op) in SWAPS:
            node.op = SWAPS[type(node.op)]()
        elif isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
            node.ops[0] = SWAPS[type(node.ops[0])]()
        elif isinstance(node, ast.Constant) and type(node.value) is int:
            node.value += 1
        elif isinstance(node, ast.Attribute) and node.attr in NAME_SWAPS:
            node.attr = NAME_SWAPS[node.attr]
        else:
            continue
        yield tree


def fails_somewhere(function, stages):
    """By sampling alone, with no symbol in the code."""
    with executing(1e9):
        code = Surroundings(function)
        for task in filter(None, (task for stage in stages for task in stage.tasks())):
            for seed in range(1, 7):
                point = witnesses.sample(task.variables, seed)
                values = witnesses.enclosures(task.variables, point)
                real = call(code, floats(task, values), symbols=False, steps=False)
                if is_wrong(task, real, values):
                    return True
    return False


def statuses_of_mutants(program, name, every):
    for tree in islice(mutants(PROGRAMS[program].read_text()), 0, None, every):
        function, declared = loaded(program, name, tree=tree)
        stages = list(islice(STAGES[name](declared), 3))
        proof = prove_stages(function, stages, work=1e6)
        assert proof.status != "proved" or not fails_somewhere(function, stages), ast.unparse(tree)
        yield proof.status


@pytest.mark.parametrize(
    ("program", "name"),
    [
        ("hmm_loops", "hmm_viterbi"),
        ("hmm_dictionaries", "hmm_log_likelihood"),
        ("gaussian_log", "gaussian_mixture_em_step"),
    ],
)
def test_no_mutant_that_fails_at_the_proved_shapes_is_proved(program, name):
    assert {"proved", "refuted"} <= set(statuses_of_mutants(program, name, every=3))
