"""Score the snapshots and the clusters. No other stage reads the truth."""

from typing import Any

import numpy as np
import pandas as pd

from newkind import evaluation
from newkind.backbones import checksum
from newkind.errors import some
from newkind.evaluation.cross_validation import ANSWERS, answers, take
from newkind.evaluation.incremental import session_accuracies
from newkind.params.schema import Params
from newkind.project.estimators.classifier import load_classifier
from newkind.project.scoring.changes import last_changes
from newkind.project.scoring.trial import Trial, try_classifier
from newkind.storage import layout
from newkind.storage.manifests import (
    LABELLED,
    POOL,
    TEST,
    read_json,
    read_manifest,
    write_json,
    write_manifest,
)
from newkind.storage.selection import FeatureStore

SAMPLE = ["id", "path", "row", "label"]
PREDICTIONS = [*SAMPLE, *ANSWERS, "judged_by", "group"]


def run(params: Params) -> None:
    ledger = read_manifest(layout.ledger(params.chain[-1]))
    truth = pd.concat([read_manifest(layout.truth(name)) for name in params.chain])
    truth = ledger.drop(columns="label").merge(truth.drop_duplicates("id", keep="last"))
    model = load_classifier(params, params.chain[-1])
    classes = [] if model is None else model.classes_.tolist()
    trial, rows, suspects = None, pd.DataFrame(columns=PREDICTIONS), pd.DataFrame()
    store = FeatureStore(params.chain, params.views)
    if classes:
        known = pd.concat([ledger[ledger.role == LABELLED], truth[truth.role == TEST]])
        trial = try_classifier(params, model, store, known)
        rows, suspects = trial.rows, trial.suspects

    sessions, scores = _by_session(params, trial)
    scores["incremental"]["classes"] = len(classes)
    own = rows[rows.label.isin(classes)]
    if len(own):
        scores["predict"] = _outcomes(own)
    clusters = read_json(layout.CLUSTERS)
    scores["discovery"] = {
        **_discovery_scores(truth[truth.role == POOL], classes, clusters["method"]),
        "clusters": len(clusters["clusters"]),
    }
    details = {"sessions": sessions, "classes": classes, **_basis(model, trial, own)}
    details["snapshot_sha256"] = checksum([layout.snapshot(params.chain[-1])])
    if len(params.chain) > 1:
        details["changes"] = last_changes(params, store, trial)

    write_json(layout.METRICS, _rounded(scores))
    write_json(layout.DETAILS, _rounded(details))
    write_manifest(layout.PREDICTIONS, _as_written(rows[PREDICTIONS]))
    write_manifest(layout.SUSPECTS, suspects.reindex(columns=[*SAMPLE, "likelier"]))
    _write_plots(sessions)
    print(_summary(scores, details), f"The figures are in {layout.METRICS}", sep="\n")


def _by_session(params: Params, trial: Trial | None) -> tuple[list[dict], dict[str, Any]]:
    """A record of each session, and the field's scores: on the test rows, if there are any."""
    rows = trial.rows if trial else pd.DataFrame(columns=PREDICTIONS)
    tested = np.flatnonzero(rows.judged_by == TEST)
    if has_tests := len(tested) > 0:
        rows = rows.iloc[tested]
    right = np.zeros((len(params.chain), len(rows)), bool)
    learnt_in = np.full(len(rows), -1)
    sessions = []
    for number, name in enumerate(params.chain):
        sessions.append({"session": name, "classes": 0, "trace": [], "unused_labels": {}})
        if (model := load_classifier(params, name)) is None:
            continue
        sessions[-1] |= {
            "classes": len(model.classes_),
            "trace": list(model.trace_),
            "unused_labels": model.unused_labels_,
        }
        learnt_in[(learnt_in < 0) & rows.label.isin(model.classes_)] = number
        if trial and has_tests:
            said = answers(model, take(trial.views, tested))
            right[number] = said.best_guess.to_numpy() == rows.label.to_numpy()

    known = learnt_in >= 0
    if not known.any():
        return sessions, {"incremental": {}}
    right[-1] = rows.best_guess == rows.label
    by_session = session_accuracies(right[:, known], learnt_in[known])
    incremental: dict[str, Any] = evaluation.incremental_scores(right[:, known], learnt_in[known])
    if not has_tests:  # only the last session is cross-validated
        by_session = dict([by_session.popitem()])
        incremental = {
            k: v for k, v in incremental.items() if k not in ("average_accuracy", "forgetting")
        }
    for number, accuracy in by_session.items():
        sessions[number]["accuracy"] = accuracy
    confidence, score, unknown = (rows[column].to_numpy() for column in ANSWERS[1:])
    incremental |= {
        "calibration_error": evaluation.calibration_error(confidence[known], right[-1, known]),
        "sessions": {params.chain[number]: value for number, value in by_session.items()},
    }
    open_set = evaluation.open_set_scores(~known, score, unknown, right[-1])
    return sessions, {"incremental": incremental, "open_set": open_set}


def _outcomes(rows: pd.DataFrame) -> dict[str, float]:
    matches = (rows.best_guess == rows.label).to_numpy()
    shares = evaluation.outcome_shares(matches, rows.unknown.to_numpy(), rows.group.to_numpy())
    return {**shares, "images": len(rows), "groups": rows.group.nunique()}


def _basis(model: Any, trial: Trial | None, own: pd.DataFrame) -> dict[str, Any]:
    """What the headline rests on, and what it leaves out."""
    if trial is None:
        return {"untested": [], "guessed": []}
    basis = {
        "untested": sorted(set(model.classes_.tolist()) - set(own.label)),
        "guessed": getattr(model, "metadata_", {}).get("guessed", []),
        "twins": trial.twins,
        "sources": own.source.value_counts().to_dict(),
        "view_weights": model.view_weights_,
        "threshold": model.threshold_,
    }
    for name, chosen in {
        "without_clusters": own.source != "cluster",
        "spot_check": own.source == "spot-check",
    }.items():
        if 0 < chosen.sum() < len(own):
            basis[name] = _outcomes(own[chosen])
    return basis


def _summary(scores: dict[str, Any], details: dict[str, Any]) -> str:
    if "predict" not in scores:
        return "Accuracy is not measured: no class has test images, or labels from two groups."
    untested = f" Not tested: {some(details['untested'], 5)}." if details["untested"] else ""
    return (
        "Of {images} images that it had not seen, the classifier labels {right:.0f}% rightly "
        "({right_low:.0f} to {right_high:.0f}), {wrong:.0f}% wrongly, and leaves {unknown:.0f}% "
        "unknown."
    ).format(**scores["predict"]) + untested


def _as_written(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.astype({"confidence": float, "unknown_score": float, "unknown": int})
    return rows.round({"confidence": 4, "unknown_score": 4})


def _discovery_scores(truth: pd.DataFrame, classes: list[str], method: str) -> dict[str, Any]:
    """Every unresolved row counts, so a novel row that was never flagged as unknown is an error."""
    pool = read_manifest(layout.MEMBERS).merge(truth[["id", "label"]])
    is_old = pool.label.isin(classes).to_numpy()
    if is_old.all():
        return {}
    labels, clusters = pool.label.to_numpy(), pool.cluster.to_numpy(int)
    in_known = pd.Index(classes).get_indexer(pool.known)
    raw = np.where(clusters >= 0, clusters + len(classes), in_known)
    if method == "iicmvncd":  # its paper scores the choice among all k clusters
        clusters = np.where(pool.offered == "1", raw, -1)
    return {
        **evaluation.clustering_scores(labels[~is_old], clusters[~is_old]),
        "novel_classes": len(set(labels[~is_old])),
        "gcd": evaluation.gcd_scores(labels, raw, is_old),
    }


def _write_plots(sessions: list[dict]) -> None:
    accuracy = [
        (number, s["session"], s["classes"], round(s["accuracy"], 3))
        for number, s in enumerate(sessions)
        if "accuracy" in s
    ]
    columns = ["step", "session", "classes", "accuracy"]
    write_manifest(layout.PLOTS / "accuracy.csv", pd.DataFrame(accuracy, columns=columns))
    traces = [(s["session"], i, value) for s in sessions for i, value in enumerate(s["trace"], 1)]
    convergence = pd.DataFrame(traces, columns=["session", "iteration", "change"])
    write_manifest(layout.PLOTS / "convergence.csv", convergence.reset_index(names="step"))


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
