"""PPL = (Π p)^(−1/N), for every way to divide N tokens among sentences."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import combinations, pairwise

from emverify.proofs.execution.claims.declared import Declared, counted
from emverify.proofs.execution.claims.tables import patterns
from emverify.proofs.execution.context import current
from emverify.proofs.execution.standins.arrays import SymbolicArray, held
from emverify.proofs.execution.tasks import ProofStage, ProofTask, Variables, demands


def _tasks(most: int, zeros: bool, declared: Declared) -> Iterator[ProofTask]:
    for n in range(1, most + 1):
        for live in patterns([2] * n) if zeros else [[None] * n]:
            variables = Variables()
            ps = [variables.row([f"p{k}", f"(1 − p{k})"], live[k])[0] for k in range(n)]
            current.get().route = variables
            whole = math.prod(ps[1:], start=ps[0])
            want = math.inf if whole == 0 else whole ** Fraction(-1, n)
            judge = partial(demands, "the perplexity", want=want)
            for cuts in (c for k in range(n) for c in combinations(range(1, n), k)):
                probs = [SymbolicArray(held(ps[i:j])) for i, j in pairwise([0, *cuts, n])]
                if _in_domain(list(map(len, probs)), declared):
                    yield ProofTask(variables, {"probs": probs}, judge, may_refuse=bool(whole == 0))


def _in_domain(lengths: list[int], declared: Declared) -> bool:
    return (
        declared.size("sequences", len(lengths)) == len(lengths)
        and all(declared.size("length", n) == n for n in lengths)
        and not (declared.domain.get("equal_lengths") and len(set(lengths)) > 1)
    )


def stages(declared: Declared) -> Iterator[ProofStage]:
    sizes = [(3, False), (3, True), (6, False), *([(9, False)] if declared.thorough else [])]
    for k, (most, zeros) in enumerate(sizes):
        if declared.zeros or not zeros:
            name = "each pattern of zeros and ones" if zeros else "probabilities below 1"
            data = f"every corpus of up to {counted(most, 'token')}"
            data += " in its domain" if declared.domain else ""
            yield ProofStage(name, data, partial(_tasks, most, zeros, declared), needed=k == 0)


STAGES = {"perplexity": stages}
