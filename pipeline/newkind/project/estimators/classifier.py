"""The project's classifier."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py

from newkind.learning import IncrementalClassifier
from newkind.params.schema import Params
from newkind.project.estimators.methods import build, plugin_class
from newkind.storage import layout
from newkind.storage.snapshot import read_header

_DESCRIBED = ("classes", "trace", "unused_labels")


def new_classifier(params: Params) -> Any:
    """An unfitted classifier, as the `learn` section describes it."""
    return build("learn", params.learn, IncrementalClassifier)


def load_classifier(params: Params, session: str, root: Path = Path()) -> Any:
    """The snapshot of `session`, or None if no class had been learnt by then.

    Parameters
    ----------
    params : Params
        Its `learn.method` names the class that reads the file.
    session : str
        A session that has been learnt.
    root : Path
        The project's folder.

    Examples
    --------
    >>> load_classifier(load_params(), "first").classes_.tolist()  # doctest: +SKIP
    ['fox', 'hare']
    """
    snapshot = root / layout.snapshot(session)
    if _is_empty(snapshot):
        return None
    # The class comes from params.yaml, so that a snapshot from elsewhere cannot choose code to run.
    kind = plugin_class(params.learn, root) or IncrementalClassifier
    return kind.load(snapshot)


def describe_snapshot(params: Params, session: str) -> dict[str, Any]:
    """The `classes`, `trace` and `unused_labels` of a snapshot, without loading one of ours."""
    if not params.learn.plugin_module:
        header = read_header(layout.snapshot(session))
        classes, trace, unused = (header.get(key, []) for key in _DESCRIBED)
    elif model := load_classifier(params, session):
        classes, trace, unused = model.classes_, model.trace_, model.unused_labels_
    else:
        classes, trace, unused = [], [], {}
    return dict(zip(_DESCRIBED, (list(classes), list(trace), dict(unused)), strict=True))


def _is_empty(snapshot: Path) -> bool:
    # A plug-in may have a format of its own, and loading explains a missing or damaged file.
    with suppress(OSError, RuntimeError), h5py.File(snapshot) as file:
        return file.attrs.get("format") == "newkind-snapshot" and not len(file)
    return False
