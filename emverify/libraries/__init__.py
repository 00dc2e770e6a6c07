"""Adapters for released libraries: the same plain functions that a user would write."""

from importlib import metadata
from pathlib import Path

NAMES = (
    "hmmlearn",
    "hmmlearn-scaling",
    "nltk",
    "sacrebleu",
    "pomegranate",
    "pomegranate-float32",
    "dynamax",
    "torchmetrics",
    "scikit-learn",
)


def path(name: str) -> Path:
    return Path(__file__).with_name(f"{name.replace('-', '_')}.py")


def title(name: str) -> str:
    """The name, with the version that is installed."""
    try:
        return f"{name} {metadata.version(_distribution(name))}"
    except metadata.PackageNotFoundError:
        return name


def install_command(name: str) -> str:
    return f"pip install {_distribution(name)}"


def _distribution(name: str) -> str:
    return name if name == "scikit-learn" else name.partition("-")[0]
