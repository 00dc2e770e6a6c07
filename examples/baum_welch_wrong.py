"""One line of this step is wrong, though its rows sum to 1 and it trains without complaint.

Run `emverify check examples/baum_welch_wrong.py` to see which.
"""

import numpy as np
from baum_welch import backward, forward, normalise


def hmm_em_step(start, trans, emit, sequences):
    firsts, moves, says = np.zeros_like(start), np.zeros_like(trans), np.zeros_like(emit)
    for obs in sequences:
        alpha, scale = forward(start, trans, emit, obs)
        beta = backward(trans, emit, obs, scale)
        gamma = alpha * beta
        firsts += gamma[0]
        moves += trans * (alpha[:-1].T @ (emit.T[obs[1:]] * beta[1:] / scale[1:, None]))
        says[:, obs] += gamma.T
    return normalise(firsts, start), normalise(moves, trans), normalise(says, emit)
