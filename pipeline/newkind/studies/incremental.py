"""Accuracy after each session: the k-PPCAs paper's main tables and its studies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from newkind.errors import NewkindError
from newkind.evaluation import accuracy
from newkind.learning import IncrementalClassifier, supported
from newkind.studies.benchmark import Benchmark
from newkind.studies.results import StudyTable

FULL = 10**6  # more components than any view has


def sessions(benchmark: Benchmark, ours: Any, seeds: int) -> StudyTable:
    """Tables 1 to 3: each view alone, then all together, by kppca and the project's method."""
    choices = dict.fromkeys([*((view,) for view in benchmark.views), tuple(benchmark.views)])
    models = {"kppca": _kppca(), getattr(ours, "method", type(ours).__name__): ours}
    runs = {
        f"{method}, {' + '.join(views)}": _runs(benchmark, model, seeds, views)
        for views in choices
        for method, model in models.items()
    }
    return StudyTable("Accuracy after each session", runs)


def kmeans(benchmark: Benchmark, ours: Any, seeds: int) -> StudyTable:
    """Table 4."""
    models = {"k-means": _kppca(q=0), "kppca": _kppca()}
    return StudyTable(
        "kppca against k-means", {n: _runs(benchmark, m, seeds) for n, m in models.items()}
    )


def components(benchmark: Benchmark, ours: Any, seeds: int) -> StudyTable:
    """Table 5."""
    counts = {f"q = {q}": q for q in (0, 5, 10, 20, 30, 50)} | {"full covariance": FULL}
    runs = {name: _runs(benchmark, _kppca(q=q), seeds) for name, q in counts.items()}
    return StudyTable("kppca by number of components", runs)


def base(benchmark: Benchmark, ours: Any, seeds: int) -> StudyTable:
    """Table 6."""
    shots = {f"{benchmark.protocol.shots}-shot base": benchmark.protocol.shots, "full base": None}
    runs = {name: _runs(benchmark, _kppca(), seeds, base_shots=n) for name, n in shots.items()}
    return StudyTable("kppca with a few-shot or fully labelled base session", runs)


def tau(benchmark: Benchmark, ours: Any, seeds: int) -> StudyTable:
    """Table 7."""
    limits = {f"tau = {t}": t for t in (0, 1, 1.64, 1.96, 2.56)} | {"no filter": 1e9}
    runs = {name: _runs(benchmark, _kppca(tau=t), seeds) for name, t in limits.items()}
    return StudyTable("kppca by extreme-value threshold", runs)


def _kppca(**params: Any) -> IncrementalClassifier:
    return IncrementalClassifier(method="kppca", **params)


def _runs(
    benchmark: Benchmark, model: Any, seeds: int, views: Sequence[str] = (), **changes: Any
) -> list[dict[str, float]]:
    views = views or benchmark.views
    runs = []
    for seed in range(seeds):
        parts = benchmark.parts(benchmark.protocol.model_copy(update={"seed": seed, **changes}))
        if not len(parts[0].test):
            raise NewkindError("This study needs test rows, and the benchmark has none.")
        learner, run = clone(model).set_params(random_state=seed), {}
        for step, part in enumerate(parts):
            vectors, labels, images = benchmark.session(part, views)
            extras = {"ids": images, "groups": images, **benchmark.priors(labels, views)}
            learner.add_session(vectors, labels, **supported(learner.add_session, extras))
            test = np.concatenate([earlier.test for earlier in parts[: step + 1]])
            test = test[np.isin(benchmark.labels[test].astype(str), learner.classes_)]
            predicted = learner.predict(benchmark.vectors(test, views))
            run[str(step)] = accuracy(benchmark.labels[test], predicted)
        runs.append(run)
    return runs
