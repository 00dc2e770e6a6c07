"""The float layer's own kernels.

Their Python source, before numba compiles it, is run on symbols and compared with `formal`. The
arithmetic is real and its range has no limit, so the guards against underflow do nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from emverify.formal.models import PCFG
from emverify.proofs.execution import kernels
from emverify.proofs.execution.api import STAGES
from emverify.proofs.execution.claims.declared import Declared
from emverify.proofs.execution.prover import CodeProof, prove_stages
from emverify.proofs.execution.tasks import ProofTask
from emverify.proofs.execution.uncompiled import Uncompiled
from emverify.proofs.kernel.terms import ProofError
from emverify.proofs.results import Theorem

WORK = 200_000_000  # far more than any takes


class Kernels(NamedTuple):
    """One way through the code: its wiring, the settings that choose it, and a fault to plant."""

    functions: Callable[[Uncompiled], Mapping[str, Callable[..., Any]]]
    fault: tuple[str, str, str]  # a module, its text and the wrong text
    declared: Declared
    settings: Mapping[str, str] | None = None


class KernelIdentity(Theorem):
    """Each of its functions is proved at every stage, and refuted with the fault planted."""

    grade = "identity"

    def __init__(self, ways: Callable[[bool], Iterable[Kernels]]) -> None:
        super().__init__(ways)
        self.ways = ways

    def _evidence(self, deep: bool) -> dict[str, Any]:
        steps, twins, paths = [], [], 0
        for way in self.ways(deep):
            for name, proof in _proofs(way, Uncompiled(way.settings)):
                if proof.status != "proved":
                    why = proof.reason or f"it is wrong at {proof.refutation}"
                    raise ProofError(f"{name} is {proof.status}: {why} ({proof.place})")
                steps.append(
                    f"{name}: {proof.inputs} inputs and {proof.paths} paths; {proof.scope}"
                )
                paths += proof.paths
            module, old, new = way.fault
            faulty = _proofs(way, Uncompiled(way.settings, {module: (old, new)}))
            if not (name := next((name for name, p in faulty if p.status == "refuted"), "")):
                raise ProofError("the twin is not shown to be false")
            twins.append(f"with `{new}` for `{old}` in {module}, {name} is refuted")
        scope = "all positive parameters, at the small shapes that its steps list"
        return {
            "scope": scope,
            "obligations": paths,
            "steps": tuple(steps),
            "twin": "; ".join(twins),
        }


def _proofs(way: Kernels, code: Uncompiled) -> Iterator[tuple[str, CodeProof]]:
    """The step comes first, since it shows most faults."""
    for name, function in reversed(list(way.functions(code).items())):
        stages = [s._replace(needed=True) for s in STAGES[name](way.declared)]
        if name.startswith("pcfg"):
            stages = [s._replace(tasks=partial(_with_events, code, s.tasks)) for s in stages]
        yield name, prove_stages(function, stages, work=WORK, package=kernels.__name__)


def _with_events(code: Uncompiled, tasks: Callable[[], Any]) -> Iterator[ProofTask]:
    """The grammar's graph does not depend on its probabilities, and is made beforehand."""
    made: dict[Any, Any] = {}
    for task in filter(None, tasks()):
        rules = tuple(task.arguments["rules"])
        if rules not in made:
            lefts = [left for left, _ in rules]
            made[rules] = PCFG({r: Fraction(1, lefts.count(r[0])) for r in rules}).q.events
            made[rules].prepared(code["pcfg.unrolling"].graph_of)
            made[rules].prepared(code["pcfg.blocks"].blocks)
        yield replace(task, arguments={"events": made[rules], **task.arguments})


def _hmms(deep: bool) -> Declared:
    sizes = {"length": (1, 2) if deep else 2, "states": (1, 2) if deep else 2, "words": 2}
    return Declared(end=True, domain={"zeros": False, "sequences": 1, **sizes})


@KernelIdentity
def hmm_fast_kernels(deep: bool) -> Iterator[Kernels]:
    """The scaled forward-backward kernels, for one sentence and for a batch, give the likelihood,
    the posteriors and the counts of an EM step, wherever they do not hand over to the wide path."""
    declared = _hmms(deep)
    fault = "hmm.single", "a[t - 1, i] * weight", "a[t, i] * weight"
    yield Kernels(partial(kernels.fast_hmm, copies=1), fault, declared)
    fault = "hmm.single", "y0 += m[i, j] * x[j]", "y0 += m[j, i] * x[j]"
    yield Kernels(
        partial(kernels.fast_hmm, copies=1), fault, declared, {"hmm.shards": "UNROLLED = 0"}
    )
    fault = "hmm.batch", "_product(b, trans, v", "_product(b, chain.back, v"
    settings = {"hmm.shards": "BATCHED = 0", "hmm.batch": "LANES = 4"}
    yield Kernels(partial(kernels.fast_hmm, copies=2), fault, declared, settings)


@KernelIdentity
def hmm_wide_kernels(deep: bool) -> Iterator[Kernels]:
    """The forward-backward kernels on wide numbers give the likelihood, the posteriors and the
    counts of an EM step."""
    fault = (
        "hmm.wide",
        "times(moves[i, j], ahead[0, j]), beta",
        "times(moves[j, i], ahead[0, j]), beta",
    )
    yield Kernels(
        kernels.wide_hmm,
        fault,
        Declared(end=True, domain={"zeros": False, "length": (1, 2 + deep)}),
    )


@KernelIdentity
def hmm_viterbi_kernels(deep: bool) -> Iterator[Kernels]:
    """Both Viterbi kernels give a best path and its logarithm."""
    declared = Declared(
        end=True, domain={"zeros": False, "length": (1, 2), "states": (1, 2), "words": 2}
    )
    settings = {} if deep else {"hmm.lattice": "FAR = -math.inf"}
    yield Kernels(
        kernels.viterbi, ("hmm.viterbi", "into[after, i]", "into[i, i]"), declared, settings
    )
    fault = "hmm.viterbi_small", "i1 << 2", "i0 << 2"
    yield Kernels(kernels.viterbi, fault, declared, settings | {"hmm.shards": "UNROLLED = 0"})


@KernelIdentity
def grammar_kernels(deep: bool) -> Iterator[Kernels]:
    """The sparse and the dense inside-outside passes give the likelihood and the counts of an EM
    step. The sparse one also takes long, mixed and unary rules."""
    declared = Declared(
        grammars="acyclic",
        domain={"zeros": False, "length": (1, 3)} | ({} if deep else {"sequences": 1}),
    )
    fault = "pcfg.chart", "times(above, kept_beta[right])", "times(above, own)"
    yield Kernels(partial(kernels.grammars, dense=False), fault, declared)
    settings = {"pcfg.blocks": "MIN_RULES = 0; LIFT = 2"}
    fault = "pcfg.dense", "second @ of_pair.mT", "second @ of_pair"
    yield Kernels(
        partial(kernels.grammars, dense=True), fault, replace(declared, grammars="cnf"), settings
    )


@KernelIdentity
def mixture_kernels(deep: bool) -> Iterator[Kernels]:
    """The kernels for Gaussian distances and scatters, for Poisson masses and for sharing points
    among components give a mixture's likelihood, responsibilities and EM step."""
    declared = Declared(domain={"zeros": False})
    module = "distributions.gaussian_sums"
    fault = module, "z[t] += w * away[j, t]", "z[t] -= w * away[j, t]"
    yield Kernels(partial(kernels.gaussians, full=True), fault, declared)
    fault = module, "weight * u * u", "weight * u"
    diagonal = replace(declared, covariance="diag")
    yield Kernels(partial(kernels.gaussians, full=False), fault, diagonal, {module: "NARROW = 0"})
    fault = "distributions.counts", "sums[k] - shared", "sums[k]"
    sizes = {"length": 1, "components": (1, 2)}
    yield Kernels(kernels.poissons, fault, Declared(domain={"zeros": False, **sizes}))
