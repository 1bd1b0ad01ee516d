"""Cluster the unresolved unknowns of all sessions, as the last snapshot sees them."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from newkind.discovery.unknowns import settle_unknowns
from newkind.params.schema import Params
from newkind.project.classifier import load_classifier
from newkind.project.discoverer import new_discoverer
from newkind.project.samples import final_ledger
from newkind.storage import layout
from newkind.storage.manifests import LABELLED, POOL, write_json, write_manifest
from newkind.storage.selection import FeatureStore


def run(params: Params) -> None:
    last = params.chain[-1]
    ledger = final_ledger(params)
    store = FeatureStore(params.chain, params.views)
    unresolved = ledger.role == POOL
    pool, views = store.select(ledger[unresolved])
    model = load_classifier(params, last)
    verdict = model.assess(views)
    labelled, offered = ledger[ledger.role == LABELLED], np.ones(len(pool), bool)
    if params.discover.pool == "unknown":
        rows, views = store.select(pd.concat([labelled, pool]))
        offered = settle_unknowns(views, rows.label.to_numpy(), verdict.unknown)

    rows, views = store.select(pd.concat([labelled, pool[offered]]))
    discoverer = new_discoverer(params)
    count = discoverer.get_params().get("n_clusters")
    if isinstance(count, int) and count > offered.sum():
        print(f"Too few rows are left for {count} clusters, so their number is estimated")
        discoverer.set_params(n_clusters="auto")
    discoverer.fit(views, rows.label.to_numpy())
    known = np.array([*discoverer.classes_, ""], object)
    raw = discoverer.assignment_

    # The offered rows keep their order, since all selections are in storage order.
    members = pool[["id", "path", "row"]].assign(
        unknown_score=verdict.unknown_score.round(4),
        offered=offered.astype(int),
        known=np.asarray(model.classes_, object)[verdict.best],
        cluster=-1,
        typicality=0.0,
    )
    members.loc[offered, "known"] = known[np.where(raw < len(known) - 1, raw, -1)]
    members.loc[offered, "cluster"] = discoverer.labels_
    members.loc[offered, "typicality"] = np.round(discoverer.typicality_, 4)
    members = members.sort_values(["cluster", "typicality", "id"], ascending=[True, False, True])
    write_manifest(layout.MEMBERS, members)
    write_json(layout.CLUSTERS, _summary(discoverer, members, params))
    print(f"{discoverer.n_clusters_} clusters among {offered.sum()} of {len(pool)} unlabelled rows")


def _summary(discoverer: Any, members: pd.DataFrame, params: Params) -> dict[str, Any]:
    clustered = members[members.cluster >= 0]
    membership = "".join(sorted(clustered.id + clustered.cluster.astype(str).astype(object)))
    return {
        # Starts with a letter, so that no spreadsheet takes it for a number.
        "clustering": "c" + hashlib.sha256(membership.encode()).hexdigest()[:12],
        "method": params.discover.method,
        "classes": discoverer.classes_.tolist(),
        "view_weights": discoverer.view_weights_,
        "objective": [float(value) for value in discoverer.objective_],
        "clusters": [
            {"size": c.size, "confidence": round(c.confidence, 4), "nearest_known": c.nearest_known}
            for c in discoverer.clusters_
        ],
    }
