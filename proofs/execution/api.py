"""Prove a function that has one of the checker's contracts."""

from collections.abc import Callable, Iterable
from typing import Any

from emverify.proofs.execution.claims import grammars, hmm, mixtures, own, perplexity
from emverify.proofs.execution.claims.declared import Declared
from emverify.proofs.execution.prover import CodeProof, prove_stages
from emverify.proofs.execution.tasks import ProofStage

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
    package: str | None = None,
) -> CodeProof:
    """Run `function` on symbols, and compare it with what a function of that name must return."""
    declared = declared or Declared()
    if name == "bleu":
        from emverify.proofs.execution.claims.bleu import prove_bleu  # it needs sympy

        return prove_bleu(function, declared, work)
    if name not in STAGES:
        return CodeProof("unknown", reason="functions of this kind are only sampled")
    stages = STAGES[name](declared)
    return prove_stages(function, stages, work=work, float32=declared.float32, package=package)
