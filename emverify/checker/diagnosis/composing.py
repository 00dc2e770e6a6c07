"""Explain each table of a wrong answer, with the help of what the other tables show."""

from dataclasses import replace
from typing import Any

from emverify.checker.diagnosis.accounts import OR_ELSE, Account, Trials
from emverify.checker.diagnosis.evidence import Evidence, Explanation, messages, tables_of
from emverify.checker.family import Trial
from emverify.checker.judge import Numbers
from emverify.checker.textbook import Variants


def explain(evidence: Evidence, trials: Trials, known: Explanation | None = None) -> Explanation:
    """The faults in each table. The first failures among `trials` are the clearest."""
    answered = _distinct(trials)
    names = dict.fromkeys(name for trial in answered for name in trial.expected.layout.tables)
    tables, found = [Account(evidence, answered, name) for name in names], dict(known or {})

    def grow(table: Account) -> None:
        """From what the other tables show. Of two equal accounts, theirs is taken."""
        others = [variants for name, variants in found.items() if name != table.name]
        singles = [(variant,) for variants in others for variant in variants]
        starts = dict.fromkeys([*others, *singles, found.get(table.name, ())])
        allowed = list(filter(table.allows, starts))
        enough = [start for start in allowed if len(start) == 1 and table.is_given_by(start)]
        found[table.name] = table.best(map(table.grown, enough or allowed))

    for table in (*tables, *tables[:-1]):
        grow(table)
    if known is None:
        for table in tables:
            found[table.name] = table.combined(found[table.name], list(found.values()))
        for table in reversed(tables):
            grow(table)
    found = {table.name: table.needed(found[table.name]) for table in tables}
    for message in messages(found):
        found = _with_rival(tables, found, message)
    return found


def _with_rival(tables: list[Account], found: Explanation, message: str) -> dict[str, Variants]:
    """A variant that won by itself may be no better than a loser, once others have joined it."""
    own = [table for table in tables if table.name in tables_of(found, message)]
    rivals = {v.message: v for table in own for v in table.rivals.get(message, ())}
    for rival in rivals.values():
        if all(table.could_swap(found[table.name], message, rival) for table in own):
            both = OR_ELSE.join([message, rival.message])
            return {
                name: tuple(replace(v, message=both) if v.message == message else v for v in some)
                for name, some in found.items()
            }
    return dict(found)


def _distinct(trials: Trials) -> list[Trial[Any]]:
    """Those with an answer. The same numbers twice are no further evidence; the same path is."""
    found: dict[object, Trial[Any]] = {}
    for trial in trials:
        if trial.got is not None:
            numbers = trial.got.tobytes() + trial.expected.values.tobytes()
            telling = trial.symptom and isinstance(trial.expected, Numbers)
            found.setdefault(numbers if telling else trial, trial)
    return list(found.values())
