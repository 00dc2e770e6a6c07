"""After the samples: try to prove a function, and replay a refutation as one more trial."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from emverify.checker.conventions import Conventions
from emverify.checker.family import Trial
from emverify.checker.precision import Precision
from emverify.checker.report import FunctionProof
from emverify.checker.search.trials import Search
from emverify.checker.signatures import DISTRIBUTED, REGIMES
from emverify.checker.subjects.outcome import Outcome, raised, silence

if TYPE_CHECKING:
    from emverify.proofs.execution.context import SourceLine
    from emverify.proofs.execution.prover import CodeProof
    from emverify.proofs.execution.refuting import RefutingInput

# In counted units of about a microsecond.
WORK, THOROUGH_WORK = 1_200_000, 5_000_000  # for all functions together, and for each
MOST, LEAST = 1_000_000, 150_000  # for one function
REFUTING = "the input that refutes it"


def on_symbols(function: Callable[..., Any], name: str, declared: Any, work: float) -> Outcome:
    """This runs where the function lives."""
    from emverify.proofs.execution.api import prove_function

    try:
        with silence():
            return Outcome(prove_function(name, function, declared, work=work))
    except Exception as error:  # no proof must ever cost the report
        return raised(error)


@dataclass
class Proving:
    """The functions share the work. What one leaves, the next may use."""

    functions: int
    thorough: bool
    work: float = WORK
    proofs: list[FunctionProof] = field(default_factory=list)

    def add(self, search: Search, *, marked: bool) -> None:
        """`marked`: the function has expected failures, which must not hide a refutation."""
        share = self.work / (self.functions - len(self.proofs))
        work = THOROUGH_WORK if self.thorough else min(max(share, LEAST), MOST)
        self.proofs.append(self._proof(search, work, marked))

    def _proof(
        self, search: Search, work: float, marked: bool, *, guarded: bool = False
    ) -> FunctionProof:
        name = search.function.name
        if search.hung or not search.history:
            return FunctionProof(name, "unknown", reason="it gave no answer to the samples")
        declared = replace(self._declared(search), guarded=guarded)
        outcome = search.subject.run(on_symbols, name, name, declared, work)
        if outcome.trouble:
            return FunctionProof(name, "unknown", reason=f"on symbols {outcome.message}")
        found: CodeProof = outcome.value
        self.work -= found.work
        if found.refutation:
            proof = _replayed(search, found.refutation, marked)
            if proof.status == "unknown" and not guarded and _has_counts(search):
                return self._proof(search, work / 2, marked, guarded=True)
            return proof
        if found.status != "proved":
            return FunctionProof(name, "unknown", reason=found.reason + _at(found.place))
        # BLEU has no arithmetic to blame, so a failure on any small corpus counts against it.
        small = REGIMES[:2] if name == "bleu" else REGIMES[:1]
        if any(_fails(search, regime) for regime in small):
            reason = "it is right at the smallest shapes in real arithmetic, but not on the samples"
            return FunctionProof(name, "unknown", reason=reason)
        return FunctionProof(name, "proved", found.scope)

    def _declared(self, search: Search) -> Any:
        from emverify.proofs.execution.claims.declared import Declared, WrittenOutModel

        function, own = search.function, search.subject.contents.own
        given = function.conventions
        return Declared(
            log_base=given.log_base,
            prior=given.prior or None,
            keep_zeros=given.keep_zeros,
            fixed=tuple(given.fixed),
            end="end" in function.options,
            float32=given.dtype == "float32",
            covariance=given.forms[0],
            covariance_types=given.forms if "covariance_type" in function.options else (),
            reg_covar=given.reg_covar if "covs" in function.signature.parameters else 0,
            min_covar=given.min_covar if "covs" in function.signature.parameters else 0,
            grammars=given.grammars,
            bleu_scale=given.bleu_scale,
            bleu_options={
                "smoothing": given.bleu_smoothing,
                "effective_order": given.bleu_effective_order,
                "reference_length": given.bleu_reference,
                "lowercase": given.bleu_lowercase,
            },
            domain=function.domain.declared(),
            own=WrittenOutModel(own.q, own.parts, own.observations, own.grammars) if own else None,
            thorough=self.thorough,
        )


def _has_counts(search: Search) -> bool:
    """Whether it is a step of tables, whose rows may get any distribution if they underflow."""
    function = search.function
    tables = function.signature.family not in DISTRIBUTED
    return tables and function.name.endswith(("em_step", "_train"))


def _fails(search: Search, regime: str) -> bool:
    return regime in search.rounds and any(trial.symptom for trial in search.rounds[regime].trials)


def _at(place: "SourceLine | None") -> str:
    return f" ({Path(place.file).name}, line {place.line})" if place else ""


def _replayed(search: Search, found: "RefutingInput", marked: bool) -> FunctionProof:
    """Only the checker's own judge makes it a failure."""
    name = search.function.name
    trial = search.attempt(_case(search, found), REGIMES[-1])
    if found.exact and not (trial and trial.symptom):
        trial = _without_floor(search, found)
    excused = trial and trial.expected.regime == "extreme" and not found.exact
    if trial is None or not trial.symptom or excused:
        reason = f"it may differ from the definition{_at(found.place)}, but within what is allowed"
        return FunctionProof(name, "unknown", reason=reason)
    on_edge = bool(search.function.facts(trial.case).get("zeros"))
    harder = REGIMES[max(REGIMES.index(trial.expected.regime), on_edge) :]
    chosen = [regime for regime in harder if regime in search.rounds]
    regime = "boundary" if "boundary" in chosen else next(iter(chosen), None)
    if regime is None:
        reason = f"it is wrong on an input of the regime {harder[0]}, which was left out"
        return FunctionProof(name, "unknown", reason=reason)
    if marked or not any(_fails(search, r) for r in REGIMES[: REGIMES.index(regime) + 1]):
        search.rounds[regime].trials.append(trial)
        search.rounds[regime].kinds[trial] = REFUTING
    forms = found.forms._asdict() if found.forms else None
    return FunctionProof(
        name, "refuted", branch=_at(found.place).strip(" ()") or None, closed_forms=forms
    )


class _WithoutFloor(Conventions):
    @property
    def precision(self) -> Precision:
        return replace(super().precision, floor=1e-315, decades=307)


def _without_floor(search: Search, found: "RefutingInput") -> Trial[Any] | None:
    """Posteriors below 1e-290 are not judged, as they may have underflowed. This one has not.

    If it is wrong, the search goes on under that stricter judge, which can shrink and explain it.
    """
    usual = search.function
    failed = any(_fails(search, regime) for regime in REGIMES)
    if failed or "posteriors" not in usual.name or usual.conventions.dtype != "float64":
        return None
    search.function = replace(usual, conventions=_WithoutFloor(**vars(usual.conventions)))
    trial = search.attempt(_case(search, found), REGIMES[-1])
    if not (trial and trial.symptom):
        search.function = usual
    return trial


def _case(search: Search, found: "RefutingInput") -> Any:
    """The arguments as a case of their family, with no float changed by normalising."""
    given = found.arguments
    match search.function.signature.family:
        case "perplexity":
            return tuple(tuple(sentence.tolist()) for sentence in given["probs"])
        case "bleu":
            from emverify.checker.families.bleu.cases import Translations

            pairs = zip(given["hypotheses"], given["references"], strict=True)
            segments = tuple(tuple(map(tuple, [first, *others])) for first, others in pairs)
            return Translations(segments, given["max_order"])
        case family if family in DISTRIBUTED:
            return _of_points(given, DISTRIBUTED[family].split(), search.function.conventions)
        case "own":
            values = np.array([p for row in given["q"].values() for p in row.values()])
            return search.history[0].case.with_values(values).with_text(found.observations)
        case "pcfg":
            from emverify.checker.families.pcfg.grammar import Grammar

            sentences = given.get("sentences") or [given["words"]]
            case = Grammar(given["rules"], given["start"]).case(map(tuple, sentences))
            return case.with_values(np.array(list(given["rules"].values())))
    from emverify.checker.families.hmm.tables import Tables

    moves = np.column_stack([given[name] for name in ("trans", "end") if name in given])
    if "padded" in given:
        rows = [row[:n] for row, n in zip(given["padded"], given["lengths"], strict=True)]
    else:
        rows = given.get("sequences") or [given["obs"]]
    tables = Tables(given["start"], moves, given["emit"])
    case = tables.case(tuple(x.tolist()) for x in rows)
    return case.with_values(np.concatenate([table.ravel() for table in tables]))


def _of_points(given: dict[str, Any], names: list[str], conventions: Conventions) -> Any:
    from emverify.checker.families.distributions.case import PointCase, expanded

    parts, form = {name: given[name] for name in names}, conventions.forms[0]
    form = given.get("covariance_type", form)
    if "covs" in parts:
        parts["covs"] = expanded(parts["covs"], form, parts["means"].shape)
    data = given.get("sequences") or [given.get("X", given.get("obs"))]
    return PointCase(parts, tuple(np.asarray(x, dtype=float) for x in data), form)
