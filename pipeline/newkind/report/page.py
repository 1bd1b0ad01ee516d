"""Choosing what the page shows, within bounds that keep it small at any number of classes."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from newkind.report import charts
from newkind.report.thumbnails import thumbnails
from newkind.storage.manifests import LABELLED, sample_names

PAIRS, PAIR_EXAMPLES = 8, 5
SUSPECTS = 24
SKIPPED = 200
SHEET, SHEET_LEAST, ALL_SHEETS = 120, 6, 1500  # pictures per cluster at most and least, and in all
TRACES = 6


class Results(NamedTuple):
    metrics: dict[str, Any]
    details: dict[str, Any]
    discovery: dict[str, Any]
    predictions: pd.DataFrame
    suspects: pd.DataFrame
    members: pd.DataFrame
    ledger: pd.DataFrame
    skipped: pd.DataFrame


def render(results: Results) -> str:
    tested = results.predictions[results.predictions.label.isin(results.details["classes"])]
    pairs, suspects = _confused_pairs(tested), _samples(results.suspects[:SUSPECTS])
    clusters = _clusters(results)
    shown = [*suspects, *(sample for group in pairs + clusters for sample in group["samples"])]
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        metrics=results.metrics,
        details=results.details,
        discovery=results.discovery,
        tested=len(tested),
        classes=_classes(results, tested),
        pairs=pairs,
        suspects=suspects,
        clusters=clusters,
        members=[cluster["members"] for cluster in clusters],
        charts=_charts(results, tested),
        pictures=thumbnails({s["id"]: s["path"] for s in shown if not s["row"]}),
        skipped=results.skipped[:SKIPPED].to_dict("records"),
        skipped_count=len(results.skipped),
    )


def _samples(rows: pd.DataFrame) -> list[dict[str, str]]:
    return rows.assign(name=sample_names(rows)).to_dict("records")


def _classes(results: Results, tested: pd.DataFrame) -> list[dict[str, Any]]:
    """Each class's counts, the weakest class first and the untested ones last."""
    names = results.details["classes"]
    right = (tested.label == tested.best_guess).groupby(tested.label)
    labelled = results.ledger.label[results.ledger.role == LABELLED].value_counts()
    counts = {"labelled": labelled, "tested": right.size(), "right": right.sum()}
    table = pd.DataFrame({key: c.reindex(names, fill_value=0) for key, c in counts.items()})
    table = table.assign(recall=100 * table.right / table.tested.where(table.tested > 0))
    return table.sort_values("recall", kind="stable").reset_index(names="name").to_dict("records")


def _confused_pairs(tested: pd.DataFrame) -> list[dict[str, Any]]:
    wrong = tested[tested.label != tested.best_guess].groupby(["label", "best_guess"])
    return [
        {
            "label": pair[0],
            "guess": pair[1],
            "count": count,
            "samples": _samples(wrong.get_group(pair)[:PAIR_EXAMPLES]),
        }
        for pair, count in wrong.size().nlargest(PAIRS).items()
    ]


def _clusters(results: Results) -> list[dict[str, Any]]:
    """Each cluster's contact sheet: its most typical members, then the doubtful ones."""
    found = results.discovery["clusters"]
    most = min(SHEET, max(SHEET_LEAST, ALL_SHEETS // max(len(found), 1)))
    by_cluster = results.members.groupby("cluster")
    clusters = []
    for number, cluster in enumerate(found):
        members = _samples(by_cluster.get_group(str(number)))
        samples = members if len(members) <= most else members[: most // 2] + members[-most // 2 :]
        listed = [(member["id"], member["name"]) for member in members]
        clusters.append(cluster | {"samples": samples, "members": listed})
    return clusters


def _charts(results: Results, tested: pd.DataFrame) -> dict[str, charts.Chart]:
    drawn = {}
    sessions = results.details["sessions"]
    if scored := [s for s in sessions if "accuracy" in s]:
        accuracy = {"Accuracy": [s["accuracy"] for s in scored]}
        drawn["accuracy"] = charts.lines(accuracy, [s["session"] for s in scored], "%")
    groups = {
        "Test images of learnt classes": tested,
        "Test images of other classes": results.predictions.drop(tested.index),
        "Unlabelled images": results.members,
    }
    if scores := {n: g.unknown_score.to_numpy(float) for n, g in groups.items() if len(g)}:
        drawn["unknown"] = charts.histograms(scores, results.details["threshold"])
    objective = results.discovery["objective"]
    traces = {
        "learning": {s["session"]: s["trace"] for s in sessions[-TRACES:] if s["trace"]},
        "objective": {"Objective": [value - objective[-1] for value in objective]}
        if objective
        else {},
    }
    for name, series in traces.items():
        if series:
            steps = range(1, max(map(len, series.values())) + 1)
            drawn[name] = charts.lines(series, [str(step) for step in steps])
    return drawn
