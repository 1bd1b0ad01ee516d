"""All the figures of a project's report."""

from typing import Any, NamedTuple

import pandas as pd

from newkind.backbones.loading.weights import checksum
from newkind.datasets.decisions import CLUSTER, SPOT_CHECK
from newkind.params.schema import Params
from newkind.project.estimators.classifier import load_classifier
from newkind.project.scoring.changes import last_changes, new_batch
from newkind.project.scoring.clusters import discovery_scores
from newkind.project.scoring.history import incremental_metrics, session_records
from newkind.project.scoring.trial import Trial, outcomes, try_classifier
from newkind.storage import layout
from newkind.storage.manifests import LABELLED, POOL, TEST, read_manifest
from newkind.storage.selection import FeatureStore


class Scores(NamedTuple):
    """What the stage `evaluate` writes. docs/formats.md lists the keys.

    Attributes
    ----------
    metrics : dict
        The figures that DVC compares between commits.
    details : dict
        What else the report shows: each session's record, and what the headline rests on.
    trial : Trial
        The answer for each image that was tested, and the labels that are likely wrong.
    """

    metrics: dict[str, Any]
    details: dict[str, Any]
    trial: Trial


def score_project(params: Params) -> Scores:
    """Measure the last snapshot, the earlier ones and the clusters against the truth."""
    last = params.chain[-1]
    ledger, store = read_manifest(layout.ledger(last)), FeatureStore(params.chain, params.views)
    truth = pd.concat([read_manifest(layout.truth(name)) for name in params.chain])
    truth = ledger.drop(columns="label").merge(truth.drop_duplicates("id", keep="last"))
    known = pd.concat([ledger[ledger.role == LABELLED], truth[truth.role == TEST]])

    model = load_classifier(params, last)
    classes = [] if model is None else model.classes_.tolist()
    trial = try_classifier(params, model, store, known) if classes else Trial.empty()
    of_learnt_classes = trial.rows[trial.rows.label.isin(classes)]

    sessions = session_records(params, trial)
    metrics = incremental_metrics(params, trial, sessions)
    metrics["incremental"]["classes"] = len(classes)
    if len(of_learnt_classes):
        metrics["predict"] = outcomes(of_learnt_classes)
    metrics["discovery"] = discovery_scores(truth[truth.role == POOL], classes)

    details = {
        "sessions": [session.record for session in sessions],
        "classes": classes,
        "untested": sorted(set(classes) - set(of_learnt_classes.label)),
        "guessed": getattr(model, "metadata_", {}).get("guessed", []),
        **(_basis(model, trial, of_learnt_classes) if classes else {}),
        "snapshot_sha256": checksum([layout.snapshot(last)]),
    }
    if len(params.chain) > 1:
        details["changes"] = last_changes(params, store, trial)
    if batch := new_batch(params, trial):
        details["new_batch"] = batch
    return Scores(metrics, details, trial)


def _basis(model: Any, trial: Trial, tested: pd.DataFrame) -> dict[str, Any]:
    """What the headline rests on, and the figures for the labels that bias it least."""
    basis = {
        "twins": trial.twins,
        "sources": tested.source.value_counts().to_dict(),
        "view_weights": model.view_weights_,
        "threshold": model.threshold_,
    }
    subsets = {
        "without_clusters": tested.source != CLUSTER,
        "spot_check": tested.source == SPOT_CHECK,
    }
    for name, chosen in subsets.items():
        if 0 < chosen.sum() < len(tested):
            basis[name] = outcomes(tested[chosen])
    return basis
