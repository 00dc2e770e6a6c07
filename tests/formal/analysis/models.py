"""Small models whose dynamics are known, or can be found by other means."""

from emverify import HMM, Model, TreeGrammar

EMIT = [[0.9, 0.1], [0.2, 0.8]]
STICKY = HMM.from_arrays(["1/2", "1/2"], [["p", "1 - p"], ["1 - p", "p"]], EMIT)
TWO = HMM.from_arrays(["1/2", "1/2"], [["a", "1 - a"], ["1 - b", "b"]], EMIT)
RUNS = [[0, 0, 0, 1, 1, 0, 0, 1, 1, 1]]


def observed(**rows):
    """Nothing is hidden: an observation is an event (outcome, row)."""
    q = {b: dict(enumerate(row)) for b, row in rows.items()}
    return Model(q, lambda event: TreeGrammar("s", [("s", event)]))


def coins(tosses, weight="1/2", a="a", b="b"):
    """A hidden choice of coin; the observation is the number of heads."""

    def H(heads):
        sides = ["H"] * heads + ["T"] * (tosses - heads)
        rules = [("s", (coin, "choice"), [(side, coin) for side in sides]) for coin in "AB"]
        return TreeGrammar("s", rules + [((s, coin), (s, coin)) for coin in "AB" for s in "HT"])

    rows = {"choice": ("A", "B", weight), "A": ("H", "T", a), "B": ("H", "T", b)}
    return Model({row: {x: p, y: f"1 - {p}"} for row, (x, y, p) in rows.items()}, H)
