"""Adapters for released libraries: the same plain functions that a user would write."""

from importlib import metadata
from pathlib import Path

IN_R = "mclust", "mixtools", "depmixS4"
NAMES = (
    "hmmlearn",
    "hmmlearn-scaling",
    "nltk",
    "nltk-float32",
    "sacrebleu",
    "pomegranate",
    "pomegranate-float32",
    "dynamax",
    "torchmetrics",
    "scikit-learn",
    *IN_R,
)


def path(name: str) -> Path:
    suffix = ".R" if name in IN_R else ".py"
    return Path(__file__).with_name(name.replace("-", "_") + suffix)


def title(name: str) -> str:
    """The name, with the version that is installed."""
    if name in IN_R:  # R itself tells, once it runs
        return name
    try:
        return f"{name} {metadata.version(_distribution(name))}"
    except metadata.PackageNotFoundError:
        return name


def install_command(name: str) -> str:
    if name in IN_R:
        return f"""Rscript -e 'install.packages("{name}")'"""
    return f"pip install {_distribution(name)}"


def _distribution(name: str) -> str:
    return name if name == "scikit-learn" else name.partition("-")[0]
