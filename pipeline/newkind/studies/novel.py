"""Clustering the novel classes, with their count given: the IICMVNCD paper's tables and studies."""

from typing import Any

import numpy as np
from sklearn.base import clone

from newkind.discovery import Discoverer
from newkind.errors import NewkindError
from newkind.evaluation import clustering_scores
from newkind.studies.benchmark import Benchmark
from newkind.studies.results import StudyTable

MEASURES = {"accuracy": "ACC", "nmi": "NMI", "purity": "purity"}
LAMBDAS = [f"1e{power}" for power in range(6)]


def discovery(benchmark: Benchmark, ours: Any, seeds: int) -> StudyTable:
    """Table 2."""
    models = {"iicmvncd": _iicmvncd(), getattr(ours, "method", type(ours).__name__): ours}
    runs = {name: _runs(benchmark, model, seeds) for name, model in models.items()}
    note = "The paper's row is its best test result over a grid of lambdas."
    return StudyTable("Clustering of the novel classes", runs, "", "%", "bar", note)


def ablation(benchmark: Benchmark, ours: Any, seeds: int) -> StudyTable:
    """Table 3."""
    settings = {
        "without both": (False, False),
        "without alpha": (False, True),
        "without the labelled set": (True, False),
        "whole method": (True, True),
    }
    runs = {
        name: [
            {"ACC": run["ACC"]}
            for run in _runs(benchmark, _iicmvncd(weigh_views=alpha), seeds, labelled)
        ]
        for name, (alpha, labelled) in settings.items()
    }
    return StudyTable("iicmvncd without its parts", runs, "", "%", "bar")


def lambdas(benchmark: Benchmark, ours: Any, seeds: int) -> StudyTable:
    grid = {
        (first, second): [
            run["ACC"]
            for run in _runs(
                benchmark, _iicmvncd(lambda_1=float(first), lambda_2=float(second)), seeds
            )
        ]
        for first in LAMBDAS
        for second in LAMBDAS
    }
    runs = {
        f"lambda_1 = {first}": [{b: grid[first, b][s] for b in LAMBDAS} for s in range(seeds)]
        for first in LAMBDAS
    }
    best = max(grid, key=lambda pair: np.mean(grid[pair]))
    note = (
        f"Best on the test labels, which a user does not have: {np.mean(grid[best]):.2f}, "
        f"at lambdas of {best[0]} and {best[1]}."
    )
    return StudyTable("iicmvncd's ACC over its two lambdas", runs, "lambda_2", note=note)


def convergence(benchmark: Benchmark, ours: Any, seeds: int) -> StudyTable:
    runs = {}
    for seed in range(seeds):
        trace = np.asarray(_fit(benchmark, _iicmvncd(), seed)[0].objective_)
        runs[f"seed {seed}"] = [{str(i): gap for i, gap in enumerate(trace - trace[-1], start=1)}]
    return StudyTable("iicmvncd's convergence", runs, "iteration", "objective above its last value")


def _iicmvncd(**params: Any) -> Discoverer:
    return Discoverer(method="iicmvncd", **params)


def _fit(
    benchmark: Benchmark, model: Any, seed: int, labelled: bool = True
) -> tuple[Any, np.ndarray]:
    """The fitted model, and the truth for its unlabelled rows."""
    protocol = benchmark.protocol.model_copy(update={"seed": seed})
    if protocol.steps or protocol.base_shots or protocol.old_share or not protocol.novel_classes:
        raise NewkindError(
            "This study needs a protocol of base_classes and novel_classes alone, "
            "such as that of `newkind preset uci-digit`."
        )
    (part,) = benchmark.parts(protocol)
    known = part.labelled if labelled else part.labelled[:0]
    labels = [*benchmark.labels[known], *[""] * len(part.pool)]
    model = clone(model).set_params(n_clusters=protocol.novel_classes, random_state=seed)
    model.fit(benchmark.vectors(np.concatenate([known, part.pool]), benchmark.views), labels)
    return model, benchmark.labels[part.pool]


def _runs(
    benchmark: Benchmark, model: Any, seeds: int, labelled: bool = True
) -> list[dict[str, float]]:
    runs = []
    for seed in range(seeds):
        fitted, truth = _fit(benchmark, model, seed, labelled)
        # The paper scores its choice among all k clusters, the known ones included.
        raw = getattr(fitted, "method", None) == "iicmvncd"
        scores = clustering_scores(truth, fitted.assignment_ if raw else fitted.labels_)
        runs.append({heading: scores[name] for name, heading in MEASURES.items()})
    return runs
