"""What a project's last session changed."""

from typing import Any

import numpy as np
import pandas as pd

from newkind.evaluation.cross_validation import answers, take
from newkind.params.schema import Params
from newkind.project.estimators.classifier import load_classifier
from newkind.project.scoring.trial import Trial
from newkind.storage import layout
from newkind.storage.manifests import LABELLED, POOL, read_manifest
from newkind.storage.selection import FeatureStore

MOST_UNLABELLED = 2000  # a sample that gives their shares to about two points


def last_changes(params: Params, store: FeatureStore, trial: Trial | None) -> dict[str, Any]:
    """Counts of what is new, and how the last two snapshots answer the same images."""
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
    if earlier is None or trial is None:
        return changes
    # Only images of which neither classifier has learnt a label can compare them.
    seen = trial.learnt_groups[trial.learnt_groups.index.isin(old.index)]
    fresh = np.flatnonzero(~trial.rows.group.isin(seen) & trial.rows.label.isin(earlier.classes_))
    if len(fresh):
        rows = trial.rows.iloc[fresh]
        said = {"right_before": answers(earlier, take(trial.views, fresh)), "right_now": rows}
        changes["compared"] = len(rows)
        changes |= {
            key: _percent(_given(own) == rows.label.to_numpy()) for key, own in said.items()
        }
    if len(pool := now[now.role == POOL].sort_values("id")[:MOST_UNLABELLED]):
        views = store.select(pool)[1]
        first, second = (_given(answers(model, views)) for model in (earlier, latest))
        changes |= {
            "unknown_before": _percent(first == ""),
            "unknown_now": _percent(second == ""),
            "answers_changed": _percent(first != second),
        }
    return changes


def _given(said: pd.DataFrame) -> np.ndarray:
    """The label that `predict` gives: "" for an unknown."""
    return np.where(said.unknown, "", said.best_guess)


def _percent(hits: np.ndarray) -> float:
    return float(100 * hits.mean())


def _labels(ledger: pd.DataFrame) -> pd.Series:
    return ledger[ledger.role == LABELLED].set_index("id").label
