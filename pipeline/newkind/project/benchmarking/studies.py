"""Running one of the papers' studies on the project's benchmark."""

from newkind.errors import NewkindError, did_you_mean
from newkind.params.schema import Params
from newkind.project.estimators.classifier import new_classifier
from newkind.project.estimators.discoverer import new_discoverer
from newkind.storage import layout
from newkind.studies import incremental, novel
from newkind.studies.benchmark import Benchmark
from newkind.studies.published import quoted
from newkind.studies.results import write_results

# Each study, and what builds the project's own method, which it may set beside the paper's.
STUDIES = {
    "sessions": (incremental.sessions, new_classifier),
    "kmeans": (incremental.kmeans, new_classifier),
    "components": (incremental.components, new_classifier),
    "base": (incremental.base, new_classifier),
    "tau": (incremental.tau, new_classifier),
    "discovery": (novel.discovery, new_discoverer),
    "ablation": (novel.ablation, new_discoverer),
    "lambdas": (novel.lambdas, new_discoverer),
    "convergence": (novel.convergence, new_discoverer),
}


def run_study(params: Params, name: str) -> str:
    """Write a study's tables and plot, and give the table with a note of where they are."""
    if name not in STUDIES:
        raise NewkindError(f"There is no study {name!r}. {did_you_mean(name, STUDIES)}")
    params.require_sessions()
    study, new_method = STUDIES[name]
    ours, folder = new_method(params), layout.STUDIES / name
    table = study(Benchmark(params), ours, params.studies.seeds)
    markdown = write_results(folder, table, quoted(params.studies.paper, name))
    return f"{markdown}\nThe tables and the plot are in {folder}"
