"""Scoring the clusters, where the true classes of unlabelled images are known."""

from typing import Any

import numpy as np
import pandas as pd

from newkind.evaluation import clustering_scores, gcd_scores
from newkind.storage import layout
from newkind.storage.manifests import read_json, read_manifest


def discovery_scores(truth: pd.DataFrame, classes: list[str]) -> dict[str, Any]:
    """The `discovery` part of the metrics.

    Every image of a novel class counts, so one that was never flagged as unknown is an error.

    Parameters
    ----------
    truth : DataFrame
        The `id` and true `label` of unlabelled images. Only a benchmark has any.
    classes : list of str
        The classes that have been learnt.
    """
    found = read_json(layout.CLUSTERS)
    count = {"clusters": len(found["clusters"])}
    pool = read_manifest(layout.MEMBERS).merge(truth[["id", "label"]])
    is_old = pool.label.isin(classes).to_numpy()
    if is_old.all():
        return count
    labels, clusters = pool.label.to_numpy(), pool.cluster.to_numpy(int)
    known_class = pd.Index(classes).get_indexer(pool.known)
    assignment = np.where(clusters >= 0, clusters + len(classes), known_class)
    if found["method"] == "iicmvncd":  # its paper scores the choice among all k clusters
        clusters = np.where(pool.offered == "1", assignment, -1)
    return {
        **clustering_scores(labels[~is_old], clusters[~is_old]),
        "novel_classes": len(set(labels[~is_old])),
        "gcd": gcd_scores(labels, assignment, is_old),
        **count,
    }
