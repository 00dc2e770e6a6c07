"""IBM Model 1 with no null word: each target word is the translation of a hidden source word."""

from fractions import Fraction

from emverify import Model, TreeGrammar, formal


def H(pair):
    source, target = (side.split() for side in pair)
    rules = [("pair", None, [("word", j) for j in range(len(target))])]
    for i, origin in enumerate(source):
        rules.append((i, (i, ("position", len(source)))))
        rules += [(("word", j), (word, origin), [i]) for j, word in enumerate(target)]
    return TreeGrammar("pair", rules)


def uniform(corpus):
    """The starting model, and the conditions to keep fixed: the choices of a position."""
    targets = sorted({word for _, target in corpus for word in target.split()})
    lengths = sorted({len(source.split()) for source, _ in corpus})
    positions = {("position", n): dict.fromkeys(range(n), Fraction(1, n)) for n in lengths}
    row = dict.fromkeys(targets, Fraction(1, len(targets)))
    t = {origin: row for source, _ in corpus for origin in source.split()}
    return Model(t | positions, H, length=lambda pair: len(pair[1].split())), list(positions)


corpus = [("das haus", "the house"), ("das buch", "the book"), ("ein buch", "a book")]
model, fixed = uniform(corpus)

if __name__ == "__main__":
    for step in (1, 2, 3):
        model = formal.em_step(model, corpus, fixed=fixed)
        print(f"t(the|das) after step {step}:", model.q["the", "das"])
