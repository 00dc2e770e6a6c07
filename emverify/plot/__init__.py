"""Pictures. They need the extra `plot`: matplotlib for charts, Graphviz for diagrams."""

from emverify.plot.charts import likelihood, posteriors
from emverify.plot.diagrams import states, tree
from emverify.plot.output import save

__all__ = ["likelihood", "posteriors", "save", "states", "tree"]
