"""A distribution of your own: the exponential, here in a mixture of waiting times."""

from emverify import Distribution, Mixture, numeric


class Exponential(Distribution):
    """f(x) = λ e^(−λx), for x ≥ 0."""

    outcomes = "a time from 0 up"

    def __init__(self, rate):
        super().__init__(rate=rate)

    def accepts(self, x):
        return x >= 0

    def log_density(self, x, math):
        return math.log(self.rate) - self.rate * x

    def maximise(self, x, r, options, math):
        return {"rate": r.sum() / (r @ x)}

    def draw(self, random, count):
        return random.exponential(1 / self.rate, count)


model = Mixture(["1/2", "1/2"], [Exponential(1), Exponential("1/4")])
corpus = [0.1, 0.3, 0.4, 2.5, 7, 12]

if __name__ == "__main__":
    print(numeric.train(model, corpus).model)
