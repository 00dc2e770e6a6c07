"""Pictures. They need the extra `plot`: matplotlib for charts, Graphviz for diagrams."""

from emverify.plot.charts import likelihood, posteriors, surface
from emverify.plot.diagrams import states, tree
from emverify.plot.output import save
from emverify.plot.paths import trellis
from emverify.plot.points import densities

__all__ = ["densities", "likelihood", "posteriors", "save", "states", "surface", "tree", "trellis"]
