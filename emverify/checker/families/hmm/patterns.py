"""What the failures of an HMM may share, where no variant gives them."""

import math

import numpy as np

from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.families.hmm.tables import Tables
from emverify.checker.families.hmm.textbook import BaumWelch
from emverify.checker.families.hmm.variants.changes import shares
from emverify.checker.family import Pattern, whenever


def _longest(case: Case) -> int:
    return max(map(len, case.sentences))


def _comes_back(case: Case) -> bool:
    """Whether a state with under a millionth of the forward or backward weight is likely."""
    return any(
        ((np.minimum(shares(one.forward), shares(one.backward)) < 1e-6) & (one.gamma > 0.1)).any()
        for one in BaumWelch(case, Conventions()).each()
    )


def _spread(case: Case) -> float:
    return max(one.spread for one in BaumWelch(case, Conventions()).chains())


PATTERNS = [
    whenever("a sentence has only one word", lambda case: 1 in map(len, case.sentences)),
    whenever("no sentence has more than one word", lambda case: _longest(case) == 1),
    whenever("the model has only one state", lambda case: Tables.of(case).states == 1),
    whenever("sentences differ in length", lambda case: len(set(case.lengths)) > 1),
    Pattern(
        "it fails where a state falls far behind and then comes back",
        lambda trial: (
            _longest(trial.case) > 6
            and Tables.of(trial.case).start.all()
            and _comes_back(trial.case)
        ),
        exceptions=math.inf,
    ),
    Pattern(
        "it fails only where a state's weight falls far behind the others",
        lambda trial: (
            trial.expected.regime != "extreme"
            and _longest(trial.case) > 50
            and _spread(trial.case) > 100
        ),
        exceptions=math.inf,
    ),
]
