"""Probabilistic latent semantic analysis: an observation is a document and one of its words."""

from emverify import Model, TreeGrammar

DOCUMENTS, TOPICS, WORDS = ("d1", "d2"), (0, 1), ("cat", "dog", "tax")


def H(x):
    choices = [("s", (z, x[0]), [z]) for z in TOPICS]
    return TreeGrammar("s", choices + [(z, (x[1], z)) for z in TOPICS])


ROWS = {d: dict.fromkeys(TOPICS, "1/2") for d in DOCUMENTS}
MODEL = Model(ROWS | {z: dict.fromkeys(WORDS, "1/3") for z in TOPICS}, H)
CORPUS = [("d1", "cat"), ("d1", "dog"), ("d2", "tax"), ("d2", "cat")]


def em_step(q, corpus):
    n = {b: dict.fromkeys(row, 0.0) for b, row in q.items()}
    for d, w in corpus:
        total = sum(q[d][z] * q[z][w] for z in TOPICS)
        for z in TOPICS:
            n[d][z] += (share := q[d][z] * q[z][w] / total)
            n[z][w] += share
    return {
        b: {a: c / s for a, c in n[b].items()} if (s := sum(n[b].values())) else q[b] for b in q
    }
