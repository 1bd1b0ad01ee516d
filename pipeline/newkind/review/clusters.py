"""The clusters of the pipeline's last run, and what decisions have made of them since."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from newkind.errors import NewkindError
from newkind.numerics.pca import leading_components
from newkind.storage import layout
from newkind.storage.manifests import DISMISSED, LABELLED, read_json, read_manifest

_PART = re.compile(r"([cm]\d{1,9})([ab]{0,20})")


class Candidate(NamedTuple):
    """A cluster as the app offers it: whole, halved or merged, and less what has been decided."""

    rows: np.ndarray  # its images, typical ones first
    label: str = ""  # the class that it seems to be more of


class Clustering(NamedTuple):
    clusters: dict[str, Candidate]  # c0, c1... may be new classes; m0, m1... are more of old ones
    unknown: np.ndarray  # the rows that discovery was offered, the strangest first

    def cluster(self, key: str, points: np.ndarray) -> Candidate:
        """`c3` is a cluster, `c3a` and `c3b` are its halves, and `c3a-c5` is two together."""
        parts = []
        for part in key.split("-"):
            match = _PART.fullmatch(part)
            if not match or match[1] not in self.clusters:
                raise NewkindError("That cluster is gone, as the pipeline has run. Choose another.")
            rows, label = self.clusters[match[1]]
            for half in match[2]:
                rows = rows[_halves(points[rows]) == (half == "b")]
            parts.append(rows)
        # Interleaved, so that the first page shows every part.
        places = np.concatenate([np.linspace(0, 1, len(rows)) for rows in parts])
        rows = pd.unique(np.concatenate(parts)[np.argsort(places, kind="stable")])
        return Candidate(rows, label if len(parts) == 1 else "")


def read_clustering(ids: pd.Index) -> Clustering:
    """What reports/discovery says of these images, by their places in `ids`."""
    if not (layout.MEMBERS.exists() and layout.CLUSTERS.exists()):
        return Clustering({}, np.empty(0, int))
    members, summary = read_manifest(layout.MEMBERS), read_json(layout.CLUSTERS)
    members = members.reindex(columns=[*{*members, "more_of", "like_dismissed"}], fill_value="-1")
    members = members.assign(at=ids.get_indexer(members.id))
    members = members[(members["at"] >= 0) & (members.like_dismissed != "1")]
    clusters = {f"c{n}": Candidate(rows) for n, rows in _grouped(members, "cluster")}
    for n, rows in _grouped(members, "more_of"):
        clusters[f"m{n}"] = Candidate(rows, str(summary["more_of"][n]["nearest_known"]))
    offered = members[members.offered == "1"]
    order = np.argsort(-offered.unknown_score.to_numpy(float), kind="stable")
    return Clustering(clusters, offered["at"].to_numpy()[order])


def as_decided(
    cluster: Candidate, ledger: pd.DataFrame, rejections: dict[str, list[int]], classes: list[str]
) -> Candidate | None:
    """Without the rows that are said not to belong, and with the label that most others got.

    None where most of the decided images were dismissed.
    """
    roles, labels = (ledger[column].to_numpy()[cluster.rows] for column in ("role", "label"))
    votes = Counter(labels[(roles == LABELLED) | (roles == DISMISSED)]).most_common(1)
    label = votes[0][0] if votes else cluster.label
    if votes and not label:
        return None
    label = label if label in classes else ""
    return Candidate(cluster.rows[~np.isin(cluster.rows, rejections.get(label, []))], label)


def _grouped(members: pd.DataFrame, column: str) -> Iterator[tuple[int, np.ndarray]]:
    for number, rows in members.groupby(members[column].astype(int))["at"]:
        if number >= 0:
            yield number, rows.to_numpy()


def _halves(points: np.ndarray) -> np.ndarray:
    """Two-means, started from the sides of the first principal axis. True is the smaller half."""
    if len(points) < 2 or not len(axes := leading_components(points, 1).axes):
        return np.zeros(len(points), bool)
    side = (points - points.mean(axis=0)) @ axes[0] > 0
    for _ in range(10):
        a, b = points[~side].mean(axis=0), points[side].mean(axis=0)
        side = (points - (a + b) / 2) @ (b - a) > 0
    return side if side.mean() <= 0.5 else ~side
