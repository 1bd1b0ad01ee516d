"""Stand-in labels for classes that have a name but no label yet."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from newkind.arrays import blocks
from newkind.datasets.decisions import rejected_classes

# Fewer teach the classifier too little; more take in the images of classes that nobody named.
IMAGES_PER_NAME = 8


def guess_labels(
    rows: pd.DataFrame,
    views: Mapping[str, Any],
    names: Mapping[str, Mapping[str, np.ndarray]],
    wanted: Sequence[str],
) -> np.ndarray:
    """The labels of `rows`, with each `wanted` name on the unlabelled rows that it fits best.

    Parameters
    ----------
    rows : n rows of a ledger, with `label` and `not`.
    views : {view: (n, d) vectors}.
    names : {view: {class: (d,) text vector}}, for the wanted classes and all their rivals.
    wanted : the classes to guess. One that is no row's best name gets no label.
    """
    classes = list(next(iter(names.values())))
    fit = sum(_cosines(views[v], np.stack([text[c] for c in classes])) for v, text in names.items())
    fit = np.asarray(fit)  # (n, classes)
    best = fit.argmax(axis=1)
    runner_up = np.sort(fit, axis=1)[:, -2] if len(classes) > 1 else 0
    order = np.argsort(runner_up - fit.max(axis=1), kind="stable")

    labels, rejected = rows.label.to_numpy(copy=True), rows["not"].map(rejected_classes).to_numpy()
    for name in wanted:
        fitting = order[(best[order] == classes.index(name)) & (labels[order] == "")]
        labels[[row for row in fitting if name not in rejected[row]][:IMAGES_PER_NAME]] = name
    return labels


def _cosines(vectors: Any, texts: np.ndarray) -> np.ndarray:
    def unit(x: np.ndarray) -> np.ndarray:
        return x / np.linalg.norm(x, axis=1, keepdims=True)

    return np.concatenate([unit(vectors[b]) @ unit(texts).T for b in blocks(vectors.shape[0])])
