"""Keep an image classifier growing: learn new classes, flag unknowns, discover novel ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from newkind.discovery import Discoverer
    from newkind.discovery.suggest import suggest
    from newkind.inference import load
    from newkind.learning import IncrementalClassifier

__all__ = ["Discoverer", "IncrementalClassifier", "load", "suggest"]

_HOMES = {
    "Discoverer": "newkind.discovery",
    "IncrementalClassifier": "newkind.learning",
    "load": "newkind.inference",
    "suggest": "newkind.discovery.suggest",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without numpy and scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'newkind' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
