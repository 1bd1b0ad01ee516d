"""Building the estimator that a section of params.yaml asks for: ours, or a plug-in."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from newkind.errors import NewkindError, did_you_mean
from newkind.params.schema import EstimatorSection
from newkind.storage import layout


def plugin_class(section: EstimatorSection, root: Path = Path()) -> Any:
    """The class that `method` names by its import path, or None for one of our methods."""
    if not section.plugin_module:
        return None
    sys.path.append(str((root / layout.PLUGINS).resolve()))
    try:
        return resolve_name(section.method)
    except (ImportError, AttributeError, ValueError) as error:
        raise NewkindError(
            f"The method {section.method!r} cannot be imported ({error}). Write it as "
            f"module:Class, and install the module or put it under {layout.PLUGINS}/."
        ) from error


def build(name: str, section: EstimatorSection, ours: Any) -> Any:
    """The unfitted estimator that a section of params.yaml describes, with checked parameters.

    Parameters
    ----------
    name : str
        "learn" or "discover", for messages.
    section : EstimatorSection
        That section. Its `method` chooses the class, and its other keys are the parameters.
    ours : type
        The class to use unless `method` names a plug-in.
    """
    plugin = plugin_class(section)
    estimator = plugin() if plugin else ours(method=section.method)
    options, accepted = section.model_extra or {}, estimator.get_params()
    for key in options.keys() - accepted.keys():
        remedy = did_you_mean(key, [*accepted, *type(section).model_fields])
        raise NewkindError(f"params.yaml: {name}.{key} is not a parameter. {remedy}")
    estimator.set_params(**options)
    try:
        if hasattr(estimator, "check_params"):
            estimator.check_params()
    except NewkindError as error:
        raise NewkindError(f"params.yaml, under `{name}`: {error}") from error
    return estimator
