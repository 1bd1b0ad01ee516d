"""Offer candidate classes among the unlabelled images of all sessions."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from newkind.datasets.groups import sample_groups
from newkind.discovery import Cluster, Discoverer
from newkind.errors import counted
from newkind.params.schema import Params
from newkind.project.data.samples import final_ledger
from newkind.project.estimators.classifier import load_classifier
from newkind.project.estimators.discoverer import new_discoverer
from newkind.storage import layout
from newkind.storage.manifests import DISMISSED, LABELLED, POOL, write_json, write_manifest
from newkind.storage.selection import FeatureStore


def run(params: Params) -> None:
    ledger, store = final_ledger(params), FeatureStore(params.chain, params.views)
    rows, views = store.select(ledger[ledger.role.isin([LABELLED, POOL, DISMISSED])])
    rows = rows.assign(label=rows.label.where(rows.role == LABELLED, ""))
    model = load_classifier(params, params.chain[-1])
    judged = model is not None and params.discover.pool == "unknown"
    table = _judgement(model, rows, views).assign(cluster=-1, typicality=0.0)
    table = table.assign(more_of=-1, like_dismissed=0, offered=table.offered if judged else 1)

    discoverer = new_discoverer(params)
    settings = discoverer.get_params()
    screens = has_fit_parameter(discoverer, "unknown") and settings.get("method") != "iicmvncd"
    more_of: list[Cluster] = []
    if screens or judged:  # another method is left with the rows that ours takes for novel
        ours = discoverer if screens else Discoverer(random_state=settings.get("random_state", 0))
        _fit(
            ours,
            views,
            rows,
            groups=sample_groups(rows, views),
            dismissed=(rows.role == DISMISSED).to_numpy(),
            unknown=table.offered.to_numpy(bool) if judged else None,
        )
        more_of = ours.more_of_
        _record_screening(table, rows.role != LABELLED, ours)
    clustered = rows.role != LABELLED
    if not screens:
        clustered = (rows.role == POOL) & ((table.cluster >= 0) | (not judged))
        # The rows keep their order, since all selections are in storage order.
        some, views = store.select(rows[clustered | (rows.role == LABELLED)])
        _fit(discoverer, views, some)
    _record_clusters(table, clustered, discoverer, keep_guesses=screens and judged)

    members = table[rows.role == POOL]
    members = members.sort_values(["cluster", "typicality", "id"], ascending=[True, False, True])
    write_manifest(layout.MEMBERS, members)
    write_json(layout.CLUSTERS, _summary(discoverer, more_of, members, params))
    inside, pool = np.sum(members.cluster >= 0), counted(len(members), "unlabelled row")
    print(f"{counted(discoverer.n_clusters_, 'cluster')}, with {inside} of {pool}")
    for group in more_of:
        print(f"{group.size} rows may be more of {group.nearest_known!r}")


def _judgement(model: Any, rows: pd.DataFrame, views: Any) -> pd.DataFrame:
    """The last snapshot's view of each row. Before the first class, every row is unknown."""
    table = rows[["id", "path", "row"]]
    if model is None:
        return table.assign(unknown_score=1.0, offered=1, known="")
    verdict = model.assess(views)
    return table.assign(
        unknown_score=verdict.unknown_score.round(4),
        offered=verdict.unknown.astype(int),
        known=np.asarray(model.classes_, object)[verdict.best],
    )


def _fit(discoverer: Any, views: Any, rows: pd.DataFrame, **extras: Any) -> None:
    count = discoverer.get_params().get("n_clusters")
    if isinstance(count, int) and count > np.sum(rows.role == POOL):
        discoverer.set_params(n_clusters="auto")
    discoverer.fit(views, rows.label.to_numpy(), **extras)
    if isinstance(count, int) and count > discoverer.n_clusters_:
        print(f"Too few new rows are left for {count} clusters")


def _record_screening(table: pd.DataFrame, which: pd.Series, found: Any) -> None:
    table.loc[which, "cluster"] = found.labels_
    table.loc[which, "more_of"] = found.more_of_labels_
    table.loc[which, "like_dismissed"] = found.like_dismissed_.astype(int)
    table.loc[(table.cluster >= 0) | (table.more_of >= 0), "offered"] = 1
    for number, group in enumerate(found.more_of_):
        table.loc[table.more_of == number, "known"] = group.nearest_known


def _record_clusters(table: pd.DataFrame, which: pd.Series, found: Any, keep_guesses: bool) -> None:
    table.loc[which, "cluster"] = found.labels_
    table.loc[which, "typicality"] = np.round(found.typicality_, 4)
    if not keep_guesses:
        known = np.array([*found.classes_, ""], object)
        table.loc[which, "known"] = known[np.minimum(found.assignment_, len(known) - 1)]
    table.loc[table.cluster >= 0, "known"] = ""


def _summary(
    discoverer: Any, more_of: list[Cluster], members: pd.DataFrame, params: Params
) -> dict[str, Any]:
    clustered = members[members.cluster >= 0]
    membership = "".join(sorted(clustered.id + clustered.cluster.astype(str).astype(object)))
    return {
        # Starts with a letter, so that no spreadsheet takes it for a number.
        "clustering": "c" + hashlib.sha256(membership.encode()).hexdigest()[:12],
        "method": params.discover.method,
        "classes": discoverer.classes_.tolist(),
        "view_weights": discoverer.view_weights_,
        "objective": [float(value) for value in discoverer.objective_],
        "clusters": [_described(cluster) for cluster in discoverer.clusters_],
        "more_of": [_described(group) for group in more_of],
    }


def _described(cluster: Any) -> dict[str, Any]:
    return {
        "size": cluster.size,
        "sightings": getattr(cluster, "sightings", 0) or cluster.size,
        "confidence": round(cluster.confidence, 4),
        "nearest_known": cluster.nearest_known,
    }
