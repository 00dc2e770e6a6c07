"""HMMs that emit Gaussians or mixtures of them, with any form of covariance, unscaled."""

import numpy as np


def densities(means, covs, X, form):
    """With the axes of `means`, but the points in place of the coordinates."""
    eye = np.eye(X.shape[1])
    if form == "tied":
        covs = covs[..., None, :, :]
    elif form != "full":
        covs = (covs if form == "diag" else covs[..., None])[..., None] * eye
    away = X - means[..., None, :]
    distances = (away @ np.linalg.inv(covs) * away).sum(axis=-1)
    return np.exp(-distances / 2) / np.sqrt(np.linalg.det(2 * np.pi * covs))[..., None]


def passes(start, trans, emit):
    alpha, beta = [start * emit[:, 0]], [np.ones(len(start))]
    for t in range(1, emit.shape[1]):
        alpha.append(alpha[-1] @ trans * emit[:, t])
        beta.insert(0, trans @ (emit[:, -t] * beta[0]))
    return np.array(alpha), np.array(beta), alpha[-1].sum()


def expect(start, trans, emits):
    firsts, moves, gammas = 0, 0, []
    for emit in emits:
        alpha, beta, p = passes(start, trans, emit)
        gammas.append(alpha * beta / p)
        firsts += gammas[-1][0] / len(emits)
        moves += trans * (alpha[:-1].T @ (emit.T[1:] * beta[1:])) / p
    totals = moves.sum(axis=1, keepdims=True)
    return firsts, np.divide(moves, totals, out=trans, where=totals > 0), np.vstack(gammas).T


def maximise(r, X, form):
    n = r.sum(axis=-1)
    safe = np.where(n > 0, n, 1)[..., None]
    away = X - (means := r @ X / safe)[..., None, :]
    scatter = (away * r[..., None]).mT @ away
    tied = scatter.sum(axis=-3) / n.sum(axis=-1)[..., None, None]
    diag = np.diagonal(scatter, axis1=-2, axis2=-1) / safe
    forms = {"full": scatter / safe[..., None], "diag": diag, "spherical": diag.mean(axis=-1)}
    return means, forms.get(form, tied)


def gaussian_hmm_log_likelihood(start, trans, means, covs, obs, covariance_type="full"):
    return np.log(passes(start, trans, densities(means, covs, obs, covariance_type))[2])


def gaussian_hmm_em_step(start, trans, means, covs, sequences, covariance_type="full"):
    emits = [densities(means, covs, X, covariance_type) for X in sequences]
    start, trans, r = expect(start, trans, emits)
    return start, trans, *maximise(r, np.vstack(sequences), covariance_type)


def gmm_hmm_log_likelihood(start, trans, weights, means, covs, obs, covariance_type="full"):
    joint = weights[..., None] * densities(means, covs, obs, covariance_type)
    return np.log(passes(start, trans, joint.sum(axis=1))[2])


def gmm_hmm_em_step(start, trans, weights, means, covs, sequences, covariance_type="full"):
    joints = [weights[..., None] * densities(means, covs, X, covariance_type) for X in sequences]
    start, trans, gamma = expect(start, trans, [joint.sum(axis=1) for joint in joints])
    joint = np.concatenate(joints, axis=-1)
    r = joint * (gamma / joint.sum(axis=1))[:, None]
    weights = r.sum(axis=-1) / gamma.sum(axis=-1)[:, None]
    return start, trans, weights, *maximise(r, np.vstack(sequences), covariance_type)
