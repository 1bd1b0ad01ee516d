"""The stage, run in this process on a project whose session is a table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from blob_views import blobs
from in_process import run_stages

from newkind import Discoverer
from newkind.datasets.decisions import DISMISS, Decision
from newkind.params.file import editing_params
from newkind.project.editing.sessions import add_session
from newkind.project.labelling import sittings
from newkind.storage import layout


class Plain(Discoverer):
    """A plug-in that takes views and labels alone."""

    def fit(self, views, y):
        return super().fit(views, y)


@pytest.fixture
def truth(blank_project):
    """Each row's class, in a project that has labels for classes 0 to 3 and none for 4 and 5."""
    (a, b), y, pool = blobs([20] * 4, [25] * 4 + [50, 30])
    np.savez("first.npz", a=a, b=b, label=y)
    add_session("first", Path("first.npz"))
    y[y < 0] = pool
    return y


def run(truth, learning=None, **discovery):
    with editing_params() as document:
        document["learn"].update(learning or {})
        document["discover"].update({"pool": "unknown", **discovery})
    run_stages("discover")
    members = pd.read_csv(layout.MEMBERS, encoding="utf-8-sig", dtype={"id": str, "known": str})
    return members.assign(truth=truth[members.row]), json.loads(layout.CLUSTERS.read_bytes())


@pytest.mark.parametrize(
    ("learning", "discovery"),
    [
        ({}, {}),
        ({}, {"pool": "all", "n_clusters": 2}),
        ({"method": "kppca"}, {}),
        ({"old_classes": "frozen", "keep": 0.99}, {"random_state": 3}),
        ({}, {"method": "iicmvncd"}),
        ({}, {"method": "test_discover_stage:Plain"}),
    ],
)
def test_offers_the_new_classes_and_only_those(truth, learning, discovery):
    members, summary = run(truth, learning, **discovery)
    assert members.cluster.tolist() == members.truth.map({4: 0, 5: 1}).fillna(-1).tolist()
    old = members[members.truth < 4]
    assert np.mean(old.known == old.truth.astype(str)) > 0.95
    assert [(c["size"], c["sightings"]) for c in summary["clusters"]] == [(50, 50), (30, 30)]
    assert summary["more_of"] == []


def test_a_dismissed_kind_stays_away(truth):
    members, _ = run(truth)
    some = members.id[members.cluster == 0][:30]
    sittings.record([Decision(id_, DISMISS, "", "cluster") for id_ in some])
    members, summary = run(truth)
    assert members.like_dismissed.tolist() == (members.truth == 4).tolist()
    assert members.like_dismissed.sum() == 20
    assert [cluster["size"] for cluster in summary["clusters"]] == [30]
