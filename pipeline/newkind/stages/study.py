"""Run one of the papers' tables or studies on the project's benchmark."""

from newkind.params.schema import Params
from newkind.project.benchmarking.studies import run_study


def run(params: Params, name: str) -> None:
    """Write the tables and the plot of the study `name` under reports/studies."""
    print(run_study(params, name))
