"""What the engine needs to know of a family, and one function's contract."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic

from emverify.checker.conventions import Conventions
from emverify.checker.domain import Domain, Facts
from emverify.checker.judge import MALFORMED, Expected, Verdict
from emverify.checker.languages.python import PYTHON, Language
from emverify.checker.layouts import MalformedError
from emverify.checker.locating.tables import Watchlist
from emverify.checker.precision import Floats
from emverify.checker.search.dice import Dice, Kinds
from emverify.checker.signatures import DISTRIBUTED, Signature
from emverify.checker.subjects.outcome import Outcome
from emverify.checker.textbook import C, Textbook, Variant, Variants
from emverify.formal.numbers.system import NoClosedFormError

SMALL = 300  # the work up to which a case is cheap enough to recompute for every variant


@dataclass(frozen=True, eq=False)
class Trial(Generic[C]):
    """A case, what the code did with it, and the verdict. `got` is the flattened answer."""

    case: C
    expected: Expected
    outcome: Outcome
    verdict: Verdict
    got: Floats | None = None
    work: float = 0.0

    @property
    def symptom(self) -> str | None:
        return self.verdict.symptom


@dataclass(frozen=True)
class Pattern:
    """A feature of every failure. For each failure, at most `exceptions` passes may have it."""

    message: str
    applies: Callable[[Trial[Any]], object]
    exceptions: float = 0


@dataclass(frozen=True, kw_only=True)
class Sign:
    """A fault of arithmetic. Code that has it fails on most of the cases that are `prone` to it.

    `prone` takes the textbook on a case, and `shows` also a failure and its verdict. Code may
    have the fault on one `variety` of input alone. What shows a `noisy` sign has digits that no
    variant could give.
    """

    message: str
    prone: Callable[[Any], object]
    shows: Callable[[Any, Trial[Any], Verdict], object]
    variety: Callable[[Any], str]
    noisy: bool


def whenever(feature: str, test: Callable[[Any], object]) -> Pattern:
    """The pattern of code that fails on exactly the cases with a feature."""
    return Pattern(f"it fails whenever {feature}", lambda trial: test(trial.case))


@dataclass(frozen=True, kw_only=True)
class Verb:
    """One contract. Its functions take the family's textbook on a case, with no variants."""

    expect: Callable[[Any], Expected | None]  # None where the answer is not defined, or unfair
    stage: str  # the textbook's answer
    closed_form: Callable[[Any], Sequence[object] | None] = lambda _: None  # of the flat answer
    one_sentence: bool = False
    is_sum: bool = False  # the textbook drifts too, so in the extreme regime a drift is a limit
    kinds: Callable[[Kinds], Kinds] = lambda kinds: kinds  # its own, from the family's
    patterns: Callable[[Conventions], Iterable[Pattern]] = lambda _: ()


@dataclass(frozen=True, kw_only=True)
class Family(Generic[C]):
    """A kind of code. For a kind of model, `families.models.model_family` fills in most."""

    verbs: Mapping[str, Verb]
    textbook: type[Textbook[C]]
    kinds: Callable[[Conventions], Kinds]
    argument: Callable[[C, str], Any]  # a fresh value for a parameter
    facts: Callable[[C], Facts]  # what a domain restricts, and a pass says that it covered
    work: Callable[[C], float]  # the cost of a trial, in words of a small HMM
    fit: Callable[[C, Domain], C]  # moved into the domain, as far as drawing it could not
    smaller: Callable[[C], Iterator[C]]  # simpler cases, the boldest first
    siblings: Callable[[C, Dice], Iterator[C]]  # cases that differ in one argument
    twin: Callable[[C, Dice], C]  # the same sizes and text, with unremarkable numbers
    variants: Sequence[Variant]
    patterns: Sequence[Pattern] = ()
    signs: Sequence[Sign] = ()
    may_refuse: Callable[[C, Conventions], str | None] = lambda *_: None  # why a ValueError is fair
    working: Callable[[Any], str] = lambda _: ""  # from the textbook: how the answer follows
    parts: Sequence[str] = ()  # that `fixed` and `prior` may name
    watchlist: Watchlist = field(default_factory=Watchlist)
    reach: str = ""  # how far the textbook's range goes, with "{}" for 10^decades
    units: Mapping[str, str] = field(default_factory=dict)  # what a report calls the sizes


def variants_for(verb: str, variants: Iterable[Variant]) -> list[Variant]:
    return [variant for variant in variants if variant.verbs is None or verb in variant.verbs]


def load_family(name: str) -> Family[Any]:
    """One family alone, so that checking an HMM does not wait for sympy."""
    if name in DISTRIBUTED:
        from emverify.checker.families import distributions

        return distributions.family(name)
    family: Family[Any] = importlib.import_module(f"emverify.checker.families.{name}").FAMILY
    return family


@dataclass(frozen=True, eq=False)
class Function(Generic[C]):
    """What is right for one function. `options` are the optional parameters that it takes."""

    name: str
    signature: Signature
    family: Family[C]
    conventions: Conventions
    domain: Domain = field(default_factory=Domain)
    options: tuple[str, ...] = ()
    rtol: float = 0.0
    language: Language = PYTHON

    @property
    def verb(self) -> Verb:
        return self.family.verbs[self.signature.verb]

    def textbook(self, case: C, variants: Variants = ()) -> Textbook[C]:
        return self.family.textbook(case, self.conventions, variants)

    def arguments(self, case: C) -> dict[str, Any]:
        names = (*self.signature.parameters, *self.options)
        return {name: self.family.argument(case, name) for name in names}

    def select(self, case: C) -> C:
        """The part of a drawn case that this function takes."""
        one = Domain({"sequences": (1, 1)})
        return self.family.fit(case, one) if self.verb.one_sentence else case

    def facts(self, case: C) -> Facts:
        facts = dict(self.family.facts(case))
        if self.verb.one_sentence:
            del facts["sequences"]
        return facts

    def expect(self, case: C) -> Expected | None:
        try:
            expected = self.verb.expect(self.textbook(case))
        except NoClosedFormError:  # a critical cycle, which no ball encloses
            return None
        return expected.relaxed(self.rtol) if expected and self.rtol else expected

    def judge(self, case: C, expected: Expected, outcome: Outcome) -> Trial[C]:
        trial = Trial(case, expected, outcome, Verdict(error=0), work=self.family.work(case))
        if outcome.trouble:
            trouble = Verdict.of(outcome.site or outcome.trouble, outcome.message)
            return (
                trial
                if outcome.refusal and expected.impossible
                else replace(trial, verdict=trouble)
            )
        expected = expected.taking(outcome.value)
        try:
            got = expected.layout.read(outcome.value)
        except MalformedError as error:
            return replace(trial, expected=expected, verdict=Verdict.of(MALFORMED, str(error)))
        verdict = expected.judge(got)
        usable = verdict.symptom != MALFORMED
        return replace(trial, expected=expected, verdict=verdict, got=got if usable else None)
