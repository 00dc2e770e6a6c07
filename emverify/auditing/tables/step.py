"""One step of a model that is all tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from emverify.auditing.steps import RecordedStep
from emverify.auditing.tables.snapshots import Snapshots
from emverify.checker.case import Case
from emverify.checker.family import load_family
from emverify.checker.judge import Numbers
from emverify.checker.textbook import Variant
from emverify.checker.verbs import contracts, variants
from emverify.checker.verbs.em import EM
from emverify.formal.models import HMM, PCFG, Event


@dataclass(frozen=True)
class TableStep(RecordedStep[Case]):
    snapshots: Snapshots

    @cached_property
    def em(self) -> EM:
        return self.family()[0](self.case, self.conventions)

    def numbers(self) -> Numbers:
        return contracts.step(self.em, self.snapshots.layout)

    def family(self) -> tuple[type[EM], Iterable[Variant]]:
        if not isinstance(self.case.model, HMM | PCFG):
            return EM, variants.VARIANTS
        family = load_family("hmm" if isinstance(self.case.model, HMM) else "pcfg")
        assert issubclass(family.textbook, EM)
        return family.textbook, family.variants

    def work(self) -> float:
        return sum(self.case.lengths) * 2 + len(self.got) / 100

    def label(self, at: int) -> tuple[str, Event]:
        return self.snapshots.name(at), self.snapshots.event(at)
