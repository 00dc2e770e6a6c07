"""Two coins (Do and Batzoglou's example): a hidden choice of coin, then ten tosses of it."""

from emverify import Model, TreeGrammar, numeric

TOSSES = 10


def H(heads):
    """One sequence with that many heads. Its order does not change the counts."""
    sides = ["heads"] * heads + ["tails"] * (TOSSES - heads)
    rules = [("start", (coin, "choice"), [(side, coin) for side in sides]) for coin in "AB"]
    rules += [((side, coin), (side, coin)) for coin in "AB" for side in ("heads", "tails")]
    return TreeGrammar("start", rules)


q = {
    "choice": {"A": 0.5, "B": 0.5},
    "A": {"heads": 0.6, "tails": 0.4},
    "B": {"heads": 0.5, "tails": 0.5},
}
model = Model(q, H, length=lambda heads: TOSSES)
corpus = [5, 9, 8, 4, 7]

if __name__ == "__main__":
    for _ in range(10):
        model = numeric.em_step(model, corpus, fixed=["choice"])
    print(model)
