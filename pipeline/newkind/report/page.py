"""Choosing what the page shows, within bounds that keep it small at any number of classes."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from newkind.errors import counted, some
from newkind.report import charts, wording
from newkind.report.thumbnails import thumbnails
from newkind.storage.manifests import LABELLED, TEST, sample_names

MISTAKES, MISTAKE_PICTURES = 3000, 400  # named, and shown, of each kind
SUSPECTS = 24
SKIPPED = 200
SHEET, SHEET_LEAST, ALL_SHEETS = 24, 6, 1000  # pictures per cluster at most and least, and in all
TRACES = 6


class Results(NamedTuple):
    """What the page is made from. docs/formats.md describes each file; table cells are text.

    Attributes
    ----------
    metrics : dict
        reports/metrics.json.
    details : dict
        reports/evaluation/details.json.
    discovery : dict
        reports/discovery/clusters.json.
    predictions : DataFrame
        reports/evaluation/predictions.csv, with a row for each held-out sample.
    suspects : DataFrame
        reports/evaluation/suspects.csv, with a row for each label that may be wrong.
    members : DataFrame
        reports/discovery/members.csv, with a row for each unlabelled sample.
    ledger : DataFrame
        The last session's ledger.csv, with a row for each sample so far.
    skipped : DataFrame
        The files that any session left out, and why.
    """

    metrics: dict[str, Any]
    details: dict[str, Any]
    discovery: dict[str, Any]
    predictions: pd.DataFrame
    suspects: pd.DataFrame
    members: pd.DataFrame
    ledger: pd.DataFrame
    skipped: pd.DataFrame


def render(results: Results) -> str:
    """Make the whole page, with its styles, script and pictures inside it.

    Parameters
    ----------
    results : Results
        Its paths start at the working directory. An image that is not there is shown by its name.

    Returns
    -------
    str
        HTML that needs no other file and no network.

    Examples
    --------
    >>> Path("index.html").write_text(render(results), encoding="utf-8")  # doctest: +SKIP
    """
    tested = results.predictions[results.predictions.label.isin(results.details["classes"])]
    outcome = np.select(
        [tested.unknown.astype(int) == 1, tested.label == tested.best_guess],
        ["unknown", "right"],
        "wrong",
    )
    tested = tested.assign(outcome=outcome.astype(object))
    wrong = _mistakes(tested[tested.outcome == "wrong"], ["label", "best_guess"])
    unknown = _mistakes(tested[tested.outcome == "unknown"], ["label"])
    suspects, clusters = _samples(results.suspects[:SUSPECTS]), _clusters(results)
    classes = _classes(results, tested)
    shown = [*suspects, *(s for group in wrong + unknown + clusters for s in group["samples"])]
    pool = results.members.unknown_score.to_numpy(float)
    counts = {
        "tested": tested.outcome.value_counts().to_dict(),
        "test": int((tested.judged_by == TEST).sum()),
        "images": len(results.ledger),
        "labelled": int((results.ledger.role == LABELLED).sum()),
        "pool": len(pool),
        "pool_unknown": int((pool > results.details.get("threshold", -np.inf)).sum()),
        "suspects": len(results.suspects),
        "clusters": len(results.discovery["clusters"]),
    }
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "some": some,
        "percent": wording.percent,
    }
    environment.globals["noun"] = "row" if (results.ledger.row != "").any() else "image"
    return environment.get_template("page.html").render(
        metrics=results.metrics,
        details=results.details,
        discovery=results.discovery,
        counts=counts,
        step=wording.next_step(results.details, counts, classes),
        classes=classes,
        wrong=wrong,
        unknown=unknown,
        most_mistakes=MISTAKES,
        suspects=suspects,
        clusters=clusters,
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
    right = (tested.outcome == "right").groupby(tested.label)
    labelled = results.ledger.label[results.ledger.role == LABELLED].value_counts()
    counts = {"labelled": labelled, "tested": right.size(), "right": right.sum()}
    counts["wrong"] = (tested.outcome == "wrong").groupby(tested.label).sum()
    table = pd.DataFrame({key: c.reindex(names, fill_value=0) for key, c in counts.items()})
    table = table.assign(recall=100 * table.right / table.tested.where(table.tested > 0))
    return table.sort_values("recall", kind="stable").reset_index(names="name").to_dict("records")


def _mistakes(rows: pd.DataFrame, by: list[str]) -> list[dict[str, Any]]:
    """Rows in groups, the largest first: `samples` to show as pictures, and `names` of the rest."""
    groups, shown, named = [], 0, 0
    samples = _samples(rows)
    for places in sorted(rows.groupby(by).indices.values(), key=len, reverse=True):
        own = [samples[place] for place in places[: MISTAKES - named]]
        if not own:
            break
        pictured = own[: MISTAKE_PICTURES - shown]
        names = [sample["name"] for sample in own[len(pictured) :]]
        groups.append(own[0] | {"count": len(places), "samples": pictured, "names": names})
        shown, named = shown + len(pictured), named + len(own)
    return groups


def _clusters(results: Results) -> list[dict[str, Any]]:
    """The clusters, then the groups that may be more of a class, with samples from each."""
    kinds = {
        "cluster": results.discovery["clusters"],
        "more_of": results.discovery.get("more_of", []),
    }
    most = min(SHEET, max(SHEET_LEAST, ALL_SHEETS // max(sum(map(len, kinds.values())), 1)))
    clusters = []
    for column, found in kinds.items():
        for number, cluster in enumerate(found):
            members = results.members[results.members[column] == str(number)]
            # Evenly spaced from typical to doubtful, so that the sheet does not flatter.
            chosen = np.linspace(0, len(members) - 1, min(most, len(members))).round().astype(int)
            samples = _samples(members.iloc[chosen])
            clusters.append(cluster | {"column": column, "number": number, "samples": samples})
    return clusters


def _charts(results: Results, tested: pd.DataFrame) -> dict[str, charts.Chart]:
    drawn = {}
    sessions = results.details["sessions"]
    if len(scored := [s for s in sessions if "accuracy" in s]) > 1:
        accuracy = {"Accuracy": [s["accuracy"] for s in scored]}
        drawn["accuracy"] = charts.lines(accuracy, [s["session"] for s in scored], "%")
    groups = {
        "Held-out, of learnt classes": tested,
        "Held-out, of other classes": results.predictions.drop(tested.index),
        "Unlabelled": results.members,
    }
    scores = {n: g.unknown_score.to_numpy(float) for n, g in groups.items() if len(g)}
    if scores and "threshold" in results.details:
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
