"""Prove a function that has one of the checker's contracts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from emverify.proofs.execution.algebra.paths import NEGLIGIBLE
from emverify.proofs.execution.claims import grammars, hmm, mixtures, own, perplexity
from emverify.proofs.execution.claims.declared import Declared
from emverify.proofs.execution.prover import CodeProof, prove_stages
from emverify.proofs.execution.tasks import ProofStage, ProofTask

STAGES: dict[str, Callable[[Declared], Iterable[ProofStage]]] = {
    **hmm.STAGES,
    **grammars.STAGES,
    **mixtures.STAGES,
    **own.STAGES,
    **perplexity.STAGES,
}
WORK = 600_000  # for one function, in counted units of about a microsecond


def prove_function(
    name: str,
    function: Callable[..., Any],
    declared: Declared | None = None,
    *,
    work: float = WORK,
) -> CodeProof:
    """Run `function` on symbols, and compare it with what a function of that name must return."""
    declared = declared or Declared()
    if name == "bleu":
        from emverify.proofs.execution.claims.bleu import prove_bleu  # it needs sympy

        return prove_bleu(function, declared, work)
    step = name.removesuffix("_train") + "_em_step" if name.endswith("_train") else name
    if step not in STAGES:
        return CodeProof("unknown", reason="functions of this kind are only sampled")
    stages = STAGES[step](declared)
    if step != name:
        stages = map(_of_one_step, stages)
    proof = prove_stages(function, stages, work=work, float32=declared.float32)
    if declared.guarded and proof.status == "proved":
        condition = f"at which no row's expected count is between 0 and {float(NEGLIGIBLE):.0e}"
        return replace(proof, scope=proof.scope.replace(",", f" {condition},", 1))
    return proof


def _of_one_step(stage: ProofStage) -> ProofStage:
    def tasks() -> Iterator[ProofTask]:
        for task in filter(None, stage.tasks()):
            yield replace(task, arguments={**task.arguments, "steps": 1})

    return stage._replace(model=f"one step with {stage.model}", tasks=tasks)
