"""Run one of the papers' tables or studies on the project's benchmark."""

from typing import get_args

from newkind.errors import NewkindError, did_you_mean
from newkind.params.schema import Params, Study
from newkind.project.estimators.classifier import new_classifier
from newkind.project.estimators.discoverer import new_discoverer
from newkind.storage import layout
from newkind.studies import incremental, novel
from newkind.studies.benchmark import Benchmark
from newkind.studies.results import quoted, write_results


def run(params: Params, name: str) -> None:
    if name not in get_args(Study):
        raise NewkindError(f"There is no study {name!r}. {did_you_mean(name, get_args(Study))}")
    params.require_sessions()
    if hasattr(incremental, name):
        study, ours = getattr(incremental, name), new_classifier(params)
    else:
        study, ours = getattr(novel, name), new_discoverer(params)
    results = study(Benchmark(params), ours, params.studies.seeds)
    print(write_results(layout.STUDIES / name, results, quoted(params.studies.paper, name)))
    print(f"The tables and the plot are in {layout.STUDIES / name}")
