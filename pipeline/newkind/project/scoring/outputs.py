"""A project's scores as files, and as a sentence."""

from typing import Any

import pandas as pd

from newkind.errors import some
from newkind.evaluation.cross_validation import ANSWERS
from newkind.project.scoring.scores import Scores
from newkind.storage import layout
from newkind.storage.manifests import write_json, write_manifest

SAMPLE = ["id", "path", "row", "label"]


def write_scores(scores: Scores) -> None:
    """Write the metrics, the tables that the report reads, and the data of DVC's plots."""
    write_json(layout.METRICS, _rounded(scores.metrics))
    write_json(layout.DETAILS, _rounded(scores.details))
    rows = scores.trial.rows.reindex(columns=[*SAMPLE, *ANSWERS, "judged_by", "group"])
    rows = rows.astype({"confidence": float, "unknown_score": float, "unknown": int})
    write_manifest(layout.PREDICTIONS, rows.round({"confidence": 4, "unknown_score": 4}))
    write_manifest(layout.SUSPECTS, scores.trial.suspects.reindex(columns=[*SAMPLE, "likelier"]))
    _write_plots(scores.details["sessions"])


def summary(scores: Scores) -> str:
    """The report's headline, for the terminal."""
    if "predict" not in scores.metrics:
        return "Accuracy is not measured: no class has test images, or labels from two groups."
    untested = scores.details["untested"]
    return (
        "Of {images} images that it had not seen, the classifier labels {right:.0f}% rightly "
        "({right_low:.0f} to {right_high:.0f}), {wrong:.0f}% wrongly, and leaves {unknown:.0f}% "
        "unknown."
    ).format(**scores.metrics["predict"]) + (
        f" Not tested: {some(untested, 5)}." if untested else ""
    )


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
