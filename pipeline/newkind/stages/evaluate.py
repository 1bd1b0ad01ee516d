"""Score the snapshots and the clusters. No other stage of a project reads the truth."""

from newkind.params.schema import Params
from newkind.project.scoring.outputs import summary, write_scores
from newkind.project.scoring.scores import score_project
from newkind.storage import layout


def run(params: Params) -> None:
    """Write reports/metrics.json, reports/evaluation and reports/plots."""
    scores = score_project(params)
    write_scores(scores)
    print(summary(scores), f"The figures are in {layout.METRICS}", sep="\n")
