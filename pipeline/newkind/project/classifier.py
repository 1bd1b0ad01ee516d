"""The project's classifier."""

import filecmp
from pathlib import Path
from typing import Any

from newkind.learning import IncrementalClassifier
from newkind.params.schema import Params
from newkind.params.sessions import INIT
from newkind.project.methods import build, plugin_class
from newkind.storage import layout


def new_classifier(params: Params) -> Any:
    """An unfitted classifier, as the `learn` section describes it."""
    return build("learn", params.learn, IncrementalClassifier)


def load_classifier(params: Params, session: str, root: Path = Path()) -> Any:
    """The snapshot of `session`, or None if no class had been learnt by then."""
    snapshot, empty = root / layout.snapshot(session), root / layout.snapshot(INIT)
    if snapshot.exists() and empty.exists() and filecmp.cmp(snapshot, empty, shallow=False):
        return None
    # The class comes from params.yaml, so that a snapshot from elsewhere cannot choose code to run.
    kind = plugin_class(params.learn, root) or IncrementalClassifier
    return kind.load(snapshot)
