"""The estimators that params.yaml asks for: ours, or a class named by its import path."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import newkind
from newkind.errors import NewkindError, suggest
from newkind.params.schema import EstimatorSection, Params
from newkind.storage import layout


def new_classifier(params: Params) -> Any:
    return _build("learn", params.learn, newkind.IncrementalClassifier)


def new_discoverer(params: Params) -> Any:
    return _build("discover", params.discover, newkind.Discoverer)


def load_classifier(params: Params, session: str, root: Path = Path()) -> Any:
    # The class comes from params.yaml, so that a snapshot from elsewhere cannot choose code to run.
    kind = _plugin(params.learn, root) or newkind.IncrementalClassifier
    return kind.load(root / layout.snapshot(session))


def _plugin(section: EstimatorSection, root: Path = Path()) -> Any:
    if not {".", ":"} & set(section.method):
        return None
    sys.path.append(str((root / layout.CODE.parent).resolve()))
    try:
        return resolve_name(section.method)
    except (ImportError, AttributeError, ValueError) as error:
        raise NewkindError(
            f"The method {section.method!r} cannot be imported ({error}). Write it as "
            f"module:Class, and install the module or put it under {layout.CODE.parent}/."
        ) from error


def _build(name: str, section: EstimatorSection, ours: Any) -> Any:
    plugin = _plugin(section)
    estimator = plugin() if plugin else ours(method=section.method)
    options, accepted = section.model_extra or {}, estimator.get_params()
    for key in options.keys() - accepted.keys():
        remedy = suggest(key, [*accepted, *type(section).model_fields])
        raise NewkindError(f"params.yaml: {name}.{key} is not a parameter. {remedy}")
    estimator.set_params(**options)
    try:
        if hasattr(estimator, "check_params"):
            estimator.check_params()
    except NewkindError as error:
        raise NewkindError(f"params.yaml, under `{name}`: {error}") from error
    return estimator
