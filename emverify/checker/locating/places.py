"""The place of a cause in the user's code, and the input on which to look for it."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from emverify.checker.diagnosis.causes import Cause
from emverify.checker.diagnosis.evidence import NO_ANSWER
from emverify.checker.family import SMALL, Trial
from emverify.checker.locating.reading import WatchedCall, file_and_line, location_at, right_tables
from emverify.checker.locating.recording import Recording
from emverify.checker.locating.watching import watch
from emverify.checker.report import Location
from emverify.checker.search.trials import TINY, Search

CANDIDATES = 12


def locations(search: Search, causes: Sequence[Cause]) -> list[Location | None]:
    """A place for each cause, or None. A line goes to the first cause that leads to it."""
    found: dict[Cause, Location] = {}
    for cause in causes:
        try:
            place = _locate(search, cause)
        except NO_ANSWER:  # the code's variables may hold anything, and must not cost the report
            continue
        if place and not any((p.file, p.line) == (place.file, place.line) for p in found.values()):
            found[cause] = place
    return [found.get(cause) for cause in causes]


def _locate(search: Search, cause: Cause) -> Location | None:
    function, trial = search.function, cause.trial
    if cause.is_mismatch or cause.earlier or search.hung or cause.regimes[0] == "extreme":
        return None
    if trial.outcome.trouble == "exception":
        recording = _recorded(search, trial.case)
        if recording is None or recording.outcome.site != trial.outcome.site:
            return None
        site = recording.raised_at
        return site and location_at(
            site, None, f"It raised at {file_and_line(site)}:\n  {site.source}"
        )
    if trial.got is None:
        return None
    watchlist, dice = function.family.watchlist, search.deck.dice(function, "probe", 0)
    probes = [function.family.fit(case, function.domain) for case in watchlist.probes(dice)]
    richest = (
        both for case in _richest(search, cause) for both in (watchlist.blurred(case, dice), case)
    )
    for case in itertools.chain(probes, richest):
        watched = search.attempt(case, trial.expected.regime)
        verdict = watched and watched.got is not None and watched.symptom and cause.lens(watched)
        if watched and verdict and (recording := _recorded(search, watched.case)):
            is_probe = any(case is probe for probe in probes)
            read = partial(WatchedCall, function, watched, verdict, recording, is_probe=is_probe)
            call = read(cause.others)
            return (read(()) if call.is_after_effect() else call).location()
    return None


def _richest(search: Search, cause: Cause) -> Iterator[Any]:
    """The small failing case whose tables are the easiest to tell apart."""

    def richness(trial: Trial[Any]) -> int:
        tables = right_tables(search.function, trial.case)
        return len(
            {
                log
                for table in tables
                for log in table.logs.ravel().round(9).tolist()
                if math.isfinite(log)
            }
        )

    failures = (t for t in search.rounds[cause.regimes[0]].trials if t.symptom and t.work <= TINY)
    shown = list(itertools.islice(filter(cause.lens, reversed(list(failures))), CANDIDATES))
    shown += [cause.trial] if cause.trial.work <= SMALL else []
    if shown:
        yield max(shown, key=richness).case


def _recorded(search: Search, case: Any) -> Recording | None:
    function = search.function
    outcome = search.subject.run(watch, function.name, function.arguments(case), function.options)
    return outcome.value if isinstance(outcome.value, Recording) else None
