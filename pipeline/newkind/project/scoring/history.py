"""How each session's snapshot does, in the measures of class-incremental learning."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from newkind import evaluation
from newkind.evaluation.cross_validation import answers, take
from newkind.evaluation.incremental import session_accuracies
from newkind.params.schema import Params
from newkind.project.estimators.classifier import describe_snapshot, load_classifier
from newkind.project.scoring.trial import Trial
from newkind.storage.manifests import TEST


class SessionRecord(NamedTuple):
    """One session's snapshot, tried on the n `scored_rows` of a trial."""

    record: dict[str, Any]  # what the report says of the session
    knows: np.ndarray  # (n,) whether it has learnt the row's class
    right: np.ndarray  # (n,) whether its best guess is right; only test rows are tried


def scored_rows(trial: Trial) -> pd.DataFrame:
    """The test rows if there are any, as the field uses; or else the cross-validated ones."""
    is_test = trial.rows.judged_by == TEST
    return trial.rows[is_test] if is_test.any() else trial.rows


def session_records(params: Params, trial: Trial) -> list[SessionRecord]:
    """Describe each session's snapshot, and try it on the test rows if there are any."""
    rows, sessions = scored_rows(trial), []
    test_views = take(trial.views, rows.index.to_numpy()) if (rows.judged_by == TEST).any() else {}
    for name in params.chain:
        learnt = describe_snapshot(params, name)
        knows, right = rows.label.isin(learnt["classes"]).to_numpy(), np.zeros(len(rows), bool)
        if test_views and learnt["classes"]:
            said = answers(load_classifier(params, name), test_views)
            right = said.best_guess.to_numpy() == rows.label.to_numpy()
        record = {"session": name, **learnt, "classes": len(learnt["classes"])}
        sessions.append(SessionRecord(record, knows, right))
    return sessions


def incremental_metrics(
    params: Params, trial: Trial, sessions: list[SessionRecord]
) -> dict[str, Any]:
    """The `incremental` and `open_set` parts of the metrics. Each record gets its `accuracy`."""
    rows, knows = scored_rows(trial), np.array([session.knows for session in sessions])
    known = knows.max(axis=0)
    if not known.any():
        return {"incremental": {}}
    right = np.array([session.right for session in sessions])  # (sessions, n)
    right[-1] = rows.best_guess == rows.label
    history = right[:, known], knows.argmax(axis=0)[known]
    by_session = session_accuracies(*history)
    incremental: dict[str, Any] = evaluation.incremental_scores(*history)
    if not (rows.judged_by == TEST).any():  # only the last session is cross-validated
        by_session = dict([by_session.popitem()])
        for key in ("average_accuracy", "forgetting"):
            incremental.pop(key, None)
    for number, accuracy in by_session.items():
        sessions[number].record["accuracy"] = accuracy

    confidence = rows.confidence.to_numpy()[known]
    incremental["calibration_error"] = evaluation.calibration_error(confidence, right[-1, known])
    incremental["sessions"] = {params.chain[number]: x for number, x in by_session.items()}
    score, flagged = rows.unknown_score.to_numpy(), rows.unknown.to_numpy()
    open_set = evaluation.open_set_scores(~known, score, flagged, right[-1])
    return {"incremental": incremental, "open_set": open_set}
