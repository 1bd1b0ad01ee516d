"""Comparing a project's classifier with its earlier self."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from newkind.datasets.decisions import CLUSTER, PERSON
from newkind.evaluation.cross_validation import answers
from newkind.params.schema import Params
from newkind.project.estimators.classifier import load_classifier
from newkind.project.scoring.trial import Trial, outcomes
from newkind.storage import layout
from newkind.storage.manifests import LABELLED, POOL, read_manifest
from newkind.storage.selection import FeatureStore

MOST_UNLABELLED = 2000  # a sample that gives their shares to about two points
FEWEST_IN_BATCH = 20  # labels; fewer give a range too wide to tell anything


def last_changes(params: Params, store: FeatureStore, trial: Trial) -> dict[str, Any]:
    """Counts of what is new, and how the last two snapshots answer the same images.

    Parameters
    ----------
    params : Params
        A project of two sessions or more.
    store : FeatureStore
        The vectors of every session.
    trial : Trial
        The last classifier's answers for images that it has not learnt from.
    """
    before, now = (read_manifest(layout.ledger(name)) for name in params.chain[-2:])
    old, new = _labels(before), _labels(now)
    kept = new.index.intersection(old.index)
    changes = {
        "since": params.chain[-2],
        "images": int((~now.id.isin(before.id)).sum()),
        "labels": len(new) - len(kept),
        "corrected": int((old[kept] != new[kept]).sum()),
        "classes": sorted(set(new) - set(old)),
        "classes_gone": sorted(set(old) - set(new)),
    }
    earlier, latest = (load_classifier(params, name) for name in params.chain[-2:])
    if earlier is None or latest is None:
        return changes
    # Only images of which neither classifier has learnt a label can compare them.
    if len(rows := trial.unseen_by(before)):
        changes["compared"] = len(rows)
        changes["right_before"] = outcomes(trial.answered_by(earlier, rows))["right"]
        changes["right_now"] = outcomes(rows)["right"]
    if len(pool := now[now.role == POOL].sort_values("id")[:MOST_UNLABELLED]):
        views = store.select(pool)[1]
        first, second = (_given(answers(model, views)) for model in (earlier, latest))
        changes |= {
            "unknown_before": _percent(first == ""),
            "unknown_now": _percent(second == ""),
            "answers_changed": _percent(first != second),
        }
    return changes


def new_batch(params: Params, trial: Trial) -> dict[str, Any] | None:
    """How the latest batch of images with known classes fared, before it was learnt.

    Cross-validation cannot see that all labels come from a few occasions. A batch that came later
    shows what a new occasion costs. Labels that were asked for as hard cases, or given to whole
    clusters, do not stand for their batch and are left out.

    Returns
    -------
    The `outcomes` with the name of the `session`; or None if no session brought enough labels.
    """
    fair = trial.rows.id[~trial.rows.source.isin([PERSON, CLUSTER])]
    for parent, name in reversed(list(pairwise(params.chain))):
        brought = fair[fair.isin(read_manifest(layout.samples(name)).id)]
        if len(brought) >= FEWEST_IN_BATCH:
            rows = trial.unseen_by(read_manifest(layout.ledger(parent)))
            if len(rows := rows[rows.id.isin(brought)]) >= FEWEST_IN_BATCH:
                said = trial.answered_by(load_classifier(params, parent), rows)
                return {"session": name, **outcomes(said)}
    return None


def _given(said: pd.DataFrame) -> np.ndarray:
    """The label that `predict` gives: "" for an unknown."""
    return np.where(said.unknown, "", said.best_guess)


def _percent(hits: np.ndarray) -> float:
    return float(100 * hits.mean())


def _labels(ledger: pd.DataFrame) -> pd.Series:
    return ledger[ledger.role == LABELLED].set_index("id").label
