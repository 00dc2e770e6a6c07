"""Right code for all six families with distributions. The tests edit it to plant faults."""

import numpy as np
from scipy import stats  # noqa: F401
from scipy.special import gammaln, logsumexp, xlog1py, xlogy

FORM, RIDGE, FLOOR, PRIOR, FIXED, DTYPE = "full", 0.0, 0.0, 0.0, (), np.float64


def whole(covs, means):
    eye = np.eye(means.shape[-1], dtype=DTYPE)
    if FORM == "tied":
        return np.repeat(covs[..., None, :, :], means.shape[-2], axis=-3)
    if FORM == "full":
        return covs
    return covs[..., None] * eye if FORM == "diag" else covs[..., None, None] * eye


def normal(X, mean, cov):
    factor = np.linalg.cholesky(cov)
    distance = np.sum(np.linalg.solve(factor, (X - mean).T) ** 2, axis=0)
    logdet = 2 * np.log(factor.diagonal()).sum()
    return -0.5 * (distance + logdet + len(mean) * float(np.log(2 * np.pi)))


def poisson(X, rate):
    return np.sum(xlogy(X, rate) - rate - gammaln(X + 1), axis=1)


def bernoulli(X, p):
    return np.sum(xlogy(X, p) + xlog1py(1 - X, -p), axis=1)


def log_densities(q, X):
    if "means" in q:
        pairs = zip(q["means"], whole(q["covs"], q["means"]), strict=True)
        return np.transpose([normal(X, mean, cov) for mean, cov in pairs])
    density, rows = (poisson, q["rates"]) if "rates" in q else (bernoulli, q["probs"])
    return np.transpose([density(X, row) for row in rows])


def mix(q, X):
    joint = np.log(q["weights"]) + log_densities(q, X)
    total = logsumexp(joint, axis=1)
    return total, np.exp(joint - total[:, None])


def normalise(counts, old):
    counts = counts + PRIOR
    totals = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, totals, out=old.copy(), where=totals > 0)


def maximise(q, X, r):
    name = next(name for name in ("means", "rates", "probs") if name in q)
    n, new = r.sum(axis=0), q[name].copy()
    live = np.flatnonzero(n > 10 * np.finfo(DTYPE).tiny)
    for k in live if name not in FIXED else ():
        new[k] = r[:, k] / n[k] @ X
    if name != "means":
        return {name: np.minimum(new, 1) if name == "probs" else new}
    covs, d = whole(q["covs"], new).copy(), range(X.shape[1])
    for k in live:
        away = X - new[k]
        covs[k] = (r[:, k] / n[k] * away.T) @ away
    if FORM == "tied" and len(live):
        covs[:] = np.tensordot(n / n.sum(), covs, 1)
    if FORM == "spherical":
        covs[:, d, d] = covs[:, d, d].mean(axis=1, keepdims=True)
    covs[:, d, d] = np.maximum(covs[:, d, d] + RIDGE, FLOOR)
    forms = {"full": covs, "tied": covs[0], "diag": covs[:, d, d], "spherical": covs[:, 0, 0]}
    return {"means": new, "covs": forms[FORM]}


def mixture_step(q, X, r):
    return {"weights": normalise(r.sum(axis=0), q["weights"]), **maximise(q, X, r)}


def states(q):
    own = [name for name in q if name not in ("start", "trans")]
    return [{name: q[name][i] for name in own} for i in range(len(q["start"]))]


def emissions(q, obs):
    if "weights" in q:
        return np.transpose([mix(state, obs)[0] for state in states(q)])
    return log_densities(q, obs)


def passes(q, obs):
    add, e, trans = np.logaddexp.reduce, emissions(q, obs), np.log(q["trans"])
    alpha, beta = np.zeros_like(e), np.zeros_like(e)
    alpha[0] = np.log(q["start"]) + e[0]
    for t in range(1, len(e)):
        alpha[t] = add(alpha[t - 1][:, None] + trans, axis=0) + e[t]
        beta[-1 - t] = add(trans + e[-t] + beta[-t], axis=1)
    total = add(alpha[-1])
    xi = np.exp(alpha[:-1, :, None] + trans + (e + beta)[1:, None] - total)
    return total, np.exp(alpha + beta - total), xi.sum(axis=0)


def log_likelihood(q, X):
    return passes(q, X)[0] if "start" in q else mix(q, X)[0].sum()


def posteriors(q, X):
    return passes(q, X)[1] if "start" in q else mix(q, X)[1]


def viterbi(q, obs):
    e, trans, pointers = emissions(q, obs), np.log(q["trans"]), []
    best = np.log(q["start"]) + e[0]
    for row in e[1:]:
        ways = best[:, None] + trans
        pointers.append(ways.argmax(axis=0))
        best = ways.max(axis=0) + row
    path = [best.argmax()]
    for row in reversed(pointers):
        path.append(row[path[-1]])
    return path[::-1]


def hmm_step(q, sequences):
    _, gammas, moves = zip(*(passes(q, obs) for obs in sequences), strict=True)
    X, gamma = np.concatenate(sequences), np.concatenate(gammas)
    new = {"start": normalise(sum(g[0] for g in gammas), q["start"])}
    new["trans"] = normalise(sum(moves), q["trans"])
    if "weights" not in q:
        return new | maximise(q, X, gamma)
    rows = [mixture_step(s, X, mix(s, X)[1] * gamma[:, [i]]) for i, s in enumerate(states(q))]
    return new | {name: np.array([row[name] for row in rows]) for name in rows[0]}


def train(q, data, steps=1):
    for _ in range(steps):
        new = hmm_step(q, data) if "start" in q else mixture_step(q, data, mix(q, data)[1])
        q = {name: q[name] if name in FIXED else new[name] for name in q}
    return tuple(q.values())


def contract(parts, verb):
    def cast(x):
        return [cast(item) for item in x] if isinstance(x, list) else x.astype(DTYPE)

    def function(*arguments):
        *tables, data = map(cast, arguments[: len(parts) + 1])
        return verb(dict(zip(parts, tables, strict=True)), data, *arguments[len(parts) + 1 :])

    return function


VERBS = {
    "log_likelihood": log_likelihood,
    "posteriors": posteriors,
    "viterbi": viterbi,
    "em_step": train,
    "train": train,
}
FUNCTIONS = {
    f"{family}_{name}": contract(parts.split(), verb)
    for family, parts in {
        "gaussian_mixture": "weights means covs",
        "poisson_mixture": "weights rates",
        "bernoulli_mixture": "weights probs",
        "gaussian_hmm": "start trans means covs",
        "poisson_hmm": "start trans rates",
        "gmm_hmm": "start trans weights means covs",
    }.items()
    for name, verb in VERBS.items()
    if name != "viterbi" or "start" in parts
}
