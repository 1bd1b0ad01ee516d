"""Class names as vectors, in each view that has a text tower."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from newkind.backbones.text import embed_names


def name_features(
    records: Mapping[str, Any], labels: Iterable[str]
) -> dict[str, dict[str, np.ndarray]]:
    """A (d,) vector for each view and class. `records` are the headers of the views' features."""
    classes = sorted(set(labels) - {""})
    vectors = {view: embed_names(record, classes) for view, record in records.items() if classes}
    return {
        view: dict(zip(classes, rows, strict=True))
        for view, rows in vectors.items()
        if rows is not None
    }
