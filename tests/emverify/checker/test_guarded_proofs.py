"""A step that guards its division by a count is proved where no count underflows."""

import builtins

import numpy as np
import pytest

from emverify import check


def counts(start, trans, emit, sequences):
    first, moves, words = np.zeros_like(start), np.zeros_like(trans), np.zeros_like(emit)
    for obs in sequences:
        alpha, beta = [start * emit[:, obs[0]]], [np.ones(len(start))]
        for word in obs[1:]:
            alpha.append(alpha[-1] @ trans * emit[:, word])
        for word in obs[:0:-1]:
            beta.insert(0, trans @ (emit[:, word] * beta[0]))
        p = alpha[-1].sum()
        first += alpha[0] * beta[0] / p
        for t, word in enumerate(obs):
            words[:, word] += alpha[t] * beta[t] / p
            if t:
                moves += np.outer(alpha[t - 1], emit[:, word] * beta[t]) * trans / p
    return first, moves, words


def proof_with(least):
    def normalised(table):
        totals = table.sum(-1, keepdims=True)
        with np.errstate(all="ignore"):
            return np.where(totals > least, table / totals, 1 / table.shape[-1])

    def step(start, trans, emit, sequences):
        return tuple(map(normalised, counts(start, trans, emit, sequences)))

    return check(hmm_em_step=step, regimes=["ordinary"]).proofs[0]


@pytest.mark.parametrize(("least", "conditional"), [(0, False), (1e-300, True)])
def test_a_harmless_guard_is_proved_and_nothing_stays_substituted(least, conditional):
    before, importer = dict(globals()), builtins.__import__
    proof = proof_with(least)
    assert proof.status == "proved"
    assert ("expected count is between 0 and 1e-290" in proof.scope) == conditional
    assert globals().keys() - before.keys() <= {"__warningregistry__"}
    assert all(globals()[name] is value for name, value in before.items())
    assert builtins.__import__ is importer


def test_a_guard_that_touches_counts_which_floats_hold_is_not_proved():
    assert proof_with(1e-200).status != "proved"
