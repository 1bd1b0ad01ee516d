"""The project's classifier."""

from pathlib import Path
from typing import Any

from newkind.learning import IncrementalClassifier
from newkind.params.schema import Params
from newkind.project.methods import build, plugin_class
from newkind.storage import layout


def new_classifier(params: Params) -> Any:
    """An unfitted classifier, as the `learn` section describes it."""
    return build("learn", params.learn, IncrementalClassifier)


def load_classifier(params: Params, session: str, root: Path = Path()) -> Any:
    """The snapshot of `session`."""
    # The class comes from params.yaml, so that a snapshot from elsewhere cannot choose code to run.
    kind = plugin_class(params.learn, root) or IncrementalClassifier
    return kind.load(root / layout.snapshot(session))
