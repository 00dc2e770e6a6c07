"""Probabilistic context-free grammars."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from emverify.formal.models import PCFG
from emverify.proofs.execution.claims.declared import Declared, sentences_of
from emverify.proofs.execution.claims.tables import (
    FreeTables,
    Pattern,
    entries_of,
    log_likelihood_task,
    logarithm,
    patterns,
)
from emverify.proofs.execution.standins.scalars import SymbolicFloat
from emverify.proofs.execution.tasks import (
    Demand,
    ProofStage,
    ProofTask,
)

Words = Sequence[str]


class FreeGrammar(FreeTables):
    """`sides` has each left side's right sides, with a letter for each symbol. `S` is the start."""

    def __init__(self, sides: Mapping[str, str], start: str, live: Pattern | None = None) -> None:
        def symbol(letter: str) -> str:
            return {"S": start, start: "S"}.get(letter, letter)

        rows = {left: [r.strip() for r in rights.split("|")] for left, rights in sides.items()}
        rules = {
            (symbol(left), tuple(map(symbol, right))): Fraction(1, len(row))
            for left, row in rows.items()
            for right in row
        }
        self.rules, self.start = list(rules), start
        model = PCFG(rules, start)
        names = {
            e: f"q({a} → {' '.join(r) or 'ε'})"
            for e, (a, r) in zip(model.q.events, rules, strict=True)
        }
        super().__init__(model, names.__getitem__, live)

    def arguments(self, **data: Any) -> dict[str, Any]:
        rules = {
            rule: SymbolicFloat(x.exact) for rule, x in zip(self.rules, self.values, strict=True)
        }
        return {"rules": rules, "start": self.start, **data}


def pcfg_log_likelihood(
    free: FreeGrammar, corpus: Sequence[Words], declared: Declared
) -> ProofTask:
    arguments, want = free.arguments(words=list(corpus[0])), logarithm(free.likelihood(corpus[0]))
    return log_likelihood_task(free.variables, arguments, want, declared)


def pcfg_em_step(
    free: FreeGrammar, corpus: Sequence[Words], declared: Declared
) -> ProofTask | None:
    if (step := free.step(corpus, declared)) is None:
        return None

    def judge(got: Any) -> list[Demand]:
        values, others = entries_of(got, free.rules)
        return step.judge(values) + others

    arguments = free.arguments(sentences=list(map(list, corpus)))
    return ProofTask(free.variables, arguments, judge, large=step.large)


class GrammarShape(NamedTuple):
    sides: Mapping[str, str]
    length: int
    sequences: int = 1
    zeros: bool = False
    start: str = "S"


_ONE = {"S": "SS | a | b"}
_TWO = {"X": "XX | XS | SX | SS | a | b", "S": "XX | XS | SX | SS | a | b"}
_SPARSE = {"S": "SX | a", "X": "XS | A"}  # its words differ in case alone
_KINDS = {
    "acyclic": [GrammarShape({"S": "XS | SbX | X", "X": "XX | a"}, 3)],
    "general": [
        GrammarShape({"S": "XaSX | b", "X": "b | "}, 3),
        GrammarShape({"S": "X | SS | a", "X": "S | b"}, 2),
    ],
}
_KINDS["general"][:0] = _KINDS["acyclic"]


def _shapes(declared: Declared, several: bool) -> Iterator[tuple[GrammarShape, bool]]:
    """Each with whether it is needed."""
    yield from ((GrammarShape(_ONE, 3), True), (GrammarShape(_TWO, 2, start="T"), True))
    shapes = [GrammarShape(_ONE, 2, 2), GrammarShape(_ONE, 1, 3)] if several else []
    if declared.zeros:
        shapes += [GrammarShape(_ONE, 2, zeros=True), GrammarShape(_SPARSE, 3, zeros=True)]
    shapes += [*_KINDS.get(declared.grammars, []), GrammarShape(_TWO, 3, start="T")]
    shapes += [GrammarShape(_SPARSE, 3, 2)] if several else []
    shapes += [GrammarShape(_ONE, 4)]
    if declared.thorough:
        shapes += [GrammarShape(_ONE, 6), GrammarShape(_TWO, 4, start="T")]
        shapes += [GrammarShape(_TWO, 2, 2, start="T")] if several else []
    yield from ((shape, False) for shape in shapes)


def pcfg_stages(claim: Callable[..., ProofTask | None], declared: Declared) -> Iterator[ProofStage]:
    several = claim is pcfg_em_step
    for shape, needed in _shapes(declared, several):
        start, lengths = (
            declared.domain.get("start_symbol", shape.start),
            declared.lengths(shape.length),
        )
        words = sorted(set("".join(shape.sides.values())) & set("abA"))
        count = declared.size("sequences", shape.sequences) if several else 1
        name = "; ".join(
            f"{left} → {rights.removesuffix(' ') + ' ε' if rights.endswith(' ') else rights}"
            for left, rights in shape.sides.items()
        )
        name = f"the grammar [{name}]" + (", with each pattern of zeros" if shape.zeros else "")
        tasks = partial(
            _pcfg_tasks, claim, shape, start, partial(sentences_of, words, lengths), count, declared
        )
        yield ProofStage(name, declared.each_corpus(count, lengths), tasks, count, needed)


def _pcfg_tasks(
    claim: Callable[..., ProofTask | None],
    shape: GrammarShape,
    start: str,
    sentences: Callable[[], Sequence[Words]],
    count: int,
    declared: Declared,
) -> Iterator[ProofTask | None]:
    sizes = [rights.count("|") + 1 for rights in shape.sides.values()]
    for live in patterns(sizes) if shape.zeros else [None]:
        free = FreeGrammar(shape.sides, start, live)
        yield from (
            claim(free, corpus, declared) for corpus in declared.corpora(sentences(), count)
        )


STAGES = {
    "pcfg_log_likelihood": partial(pcfg_stages, pcfg_log_likelihood),
    "pcfg_em_step": partial(pcfg_stages, pcfg_em_step),
}
