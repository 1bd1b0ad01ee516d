"""Score the snapshots and the clusters. No other stage reads the truth."""

from typing import Any

import numpy as np
import pandas as pd

from newkind import evaluation
from newkind.evaluation.incremental import session_accuracies
from newkind.evaluation.suspects import find_suspects
from newkind.params.schema import Params
from newkind.project.classifier import load_classifier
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

NO_TEST = (
    "Accuracy is not measured: no learnt class has test images. A class gives some up once it has "
    "index.min_labels labels, in three groups or more if it has groups; or add train/ and test/ "
    "folders, or a split column."
)
NO_NOVEL_TEST = "Unknown detection is not measured: no test image is of a class left unlearnt."
NO_POOL_TRUTH = "The clusters are not scored: no unlabelled image is known to be of a new class."


def run(params: Params) -> None:
    ledger = read_manifest(layout.ledger(params.chain[-1]))
    truth = pd.concat([read_manifest(layout.truth(name)) for name in params.chain])
    truth = truth.drop_duplicates("id", keep="last").merge(ledger[["id", "path", "row"]])
    store = FeatureStore(params.chain, params.views)

    tested = truth[truth.role == TEST]
    predictions, sessions, scores, model = _test(params, store, tested)
    clusters = read_json(layout.CLUSTERS)
    scores["discovery"] = {
        **_discovery_scores(truth[truth.role == POOL], model.classes_, clusters["method"]),
        "clusters": len(clusters["clusters"]),
    }

    write_json(layout.METRICS, _rounded(scores))
    write_manifest(layout.PREDICTIONS, predictions)
    labelled = pd.concat([ledger[ledger.role == LABELLED][truth.columns], tested])
    write_manifest(layout.SUSPECTS, _suspects(store, labelled))
    _write_plots(sessions)
    missing = {
        NO_TEST: "final_accuracy" not in scores["incremental"],
        NO_NOVEL_TEST: "auroc" not in scores.get("open_set", {}),
        NO_POOL_TRUTH: "accuracy" not in scores["discovery"],
    }
    notes = [note for note, applies in missing.items() if applies]
    details = {
        "notes": notes,
        "sessions": sessions,
        "classes": model.classes_.tolist(),
        "view_weights": model.view_weights_,
        "threshold": model.threshold_,
    }
    write_json(layout.DETAILS, _rounded(details))
    print(*notes, f"The figures are in {layout.METRICS}", sep="\n")


def _test(
    params: Params, store: FeatureStore, tested: pd.DataFrame
) -> tuple[pd.DataFrame, list[dict], dict[str, Any], Any]:
    """The last snapshot's predictions, a record per session, the scores, and that snapshot."""
    rows, views = store.select(tested)
    right = np.zeros((len(params.chain), len(rows)), bool)
    learnt_in = np.full(len(rows), -1)
    sessions = []
    for number, name in enumerate(params.chain):
        model = load_classifier(params, name)
        verdict = model.assess(views)
        guesses = np.asarray(model.classes_, object)[verdict.best]
        right[number] = guesses == rows.label.to_numpy()
        learnt_in[(learnt_in < 0) & rows.label.isin(model.classes_)] = number
        sessions.append(
            {
                "session": name,
                "classes": len(model.classes_),
                "trace": list(model.trace_),
                "unused_labels": model.unused_labels_,
            }
        )

    known = learnt_in >= 0
    scores: dict[str, Any] = {"incremental": {"classes": len(model.classes_)}}
    if known.any():
        by_session = session_accuracies(right[:, known], learnt_in[known])
        for number, accuracy in by_session.items():
            sessions[number]["accuracy"] = accuracy
        scores["incremental"] |= evaluation.incremental_scores(right[:, known], learnt_in[known])
        scores["incremental"] |= {
            "calibration_error": evaluation.calibration_error(
                verdict.confidence[known], right[-1, known]
            ),
            "sessions": {params.chain[number]: value for number, value in by_session.items()},
        }
        scores["open_set"] = evaluation.open_set_scores(
            ~known, verdict.unknown_score, verdict.unknown, right[-1]
        )
    predictions = rows[["id", "path", "row", "label"]].assign(
        best_guess=guesses,
        confidence=verdict.confidence.round(4),
        unknown_score=verdict.unknown_score.round(4),
        unknown=verdict.unknown.astype(int),
    )
    return predictions, sessions, scores, model


def _discovery_scores(truth: pd.DataFrame, classes: np.ndarray, method: str) -> dict[str, Any]:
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


def _suspects(store: FeatureStore, labelled: pd.DataFrame) -> pd.DataFrame:
    rows, views = store.select(labelled)
    codes, classes = pd.factorize(rows.label)
    suspects, likelier = find_suspects(views, codes)
    return rows.iloc[suspects][["id", "path", "row", "label"]].assign(likelier=classes[likelier])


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
