"""Genetic linkage (Dempster, Laird and Rubin 1977): cells of 1/2 + p/4, (1−p)/4, (1−p)/4, p/4.

A fixed first choice picks a branch. Two of the branches then toss one shared coin.
"""

from emverify import Model, TreeGrammar, formal

WAYS = {  # for each cell: the branches that lead to it, and the side that the coin must show
    "AB": [("sure", None), ("left", "heads")],
    "Ab": [("left", "tails")],
    "aB": [("right", "tails")],
    "ab": [("right", "heads")],
}


def H(cell):
    rules = [("cell", (branch, "branch"), [side] if side else []) for branch, side in WAYS[cell]]
    return TreeGrammar("cell", rules + [(side, (side, "coin")) for _, side in WAYS[cell] if side])


q = {
    "branch": {"sure": "1/2", "left": "1/4", "right": "1/4"},
    "coin": {"heads": "p", "tails": "1 - p"},
}
model = Model(q, H)
corpus = {"AB": 125, "Ab": 18, "aB": 20, "ab": 34}

if __name__ == "__main__":
    print("p ↦", formal.em_map(model, corpus)["p"])
    (best,) = formal.fixed_points(model, corpus)
    print("fixed point:", best.at["p"])
    print("rate of convergence:", formal.convergence_rate(model, corpus, best.at).evalf(6))
    print(formal.information(model, corpus, best.at.evalf()))
