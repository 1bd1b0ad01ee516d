import re
from pathlib import Path
from typing import get_args

import h5py
import numpy as np
import pandas as pd
import pytest
from projects import Project, place

from newkind import Discoverer, IncrementalClassifier
from newkind.backbones import Embedder
from newkind.cli import benchmarking
from newkind.errors import NewkindError
from newkind.evaluation import clustering_scores
from newkind.params.file import editing_params, load_params
from newkind.params.schema import Study
from newkind.project.benchmarking.finetuning import finetune_view
from newkind.project.benchmarking.presets import select_preset
from newkind.project.benchmarking.studies import STUDIES, run_study
from newkind.studies.benchmark import Benchmark
from newkind.studies.published import read_presets

Y = np.repeat(np.arange(6), 60)


def blobs(path, classes):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(classes), 16)
    views = {v: 4 * rng.normal(size=(classes, 12))[y] + rng.normal(size=(len(y), 12)) for v in "ab"}
    np.savez(path, label=y, **views)
    return path


def needles(**variables):
    """Select a benchmark of long, overlapping classes, on which a method's settings matter."""
    rng = np.random.default_rng(0)
    centres, axes = rng.normal(size=(2, 6, 12))
    along = 1.5 * rng.normal(size=(len(Y), 1)) * axes[Y]
    views = {
        "shape": centres[Y] + along + 0.7 * rng.normal(size=(len(Y), 12)),
        "noise": rng.normal(size=(len(Y), 48)),
    }
    np.savez("t.npz", label=Y, **views, **variables)
    select_preset("cora", Path("t.npz"))
    return {view: views[view] for view in load_params().views}


def table(name, seeds):
    """Run a study, and give each row of its table as a list of means."""
    with editing_params() as document:
        document["studies"].update(seeds=seeds, paper=None)
    run_study(load_params(), name)
    assert Path("reports/studies", name, "plot.png").read_bytes().startswith(b"\x89PNG")
    results = pd.read_csv(f"reports/studies/{name}/results.csv")
    return results.groupby("setting")["mean"].agg(list).to_dict()


def assert_same_table(found, expected):
    assert found.keys() == expected.keys()
    for row, cells in expected.items():
        assert found[row] == pytest.approx(cells, abs=1e-3), row
    assert len({tuple(cells) for cells in found.values()}) > len(found) // 2  # so a mix-up shows


def parts(**changes):
    """The rows of each session, as the protocol cuts them."""
    params = load_params()
    return Benchmark(params).parts(params.protocol.model_copy(update=changes))


def accuracies(
    all_views, seed, views=("shape", "noise"), base_shots=None, method="kppca", **params
):
    """After each session, by the public classifier."""
    model, test = IncrementalClassifier(method=method, random_state=seed, **params), []
    for part in parts(seed=seed, base_shots=base_shots):
        rows, test = np.append(part.labelled, part.pool), [*test, *part.test]
        y = [*Y[part.labelled], *[-1] * len(part.pool)]
        model.add_session({v: all_views[v][rows] for v in all_views if v in views}, y, ids=rows)
        yield 100 * model.score({v: all_views[v][test] for v in views}, Y[test])


LEARNING = {
    "sessions": {
        f"{method}, {' + '.join(views)}": {"method": method, "views": views}
        for method in ("kppca", "adaptive")
        for views in (["shape"], ["noise"], ["shape", "noise"])
    },
    "kmeans": {"k-means": {"q": 0}, "kppca": {"q": 10}},
    "components": {f"q = {q}": {"q": q} for q in (0, 5, 10, 20, 30, 50)}
    | {"full covariance": {"q": 60}},
    "base": {"2-shot base": {"base_shots": 2}, "full base": {}},
    "tau": {f"tau = {tau}": {"tau": tau} for tau in (0, 1, 1.64, 1.96, 2.56)}
    | {"no filter": {"tau": 1000}},
}


@pytest.mark.parametrize("name", LEARNING)
def test_each_cell_of_a_learning_study_is_what_its_setting_scores(blank_project, name):
    views = needles(split=np.where(np.arange(len(Y)) % 3, "train", "test"))
    with editing_params() as document:
        document["protocol"] = {"base_classes": 4, "steps": 1, "ways": 2, "shots": 2}
    seeds = range(2 if len(LEARNING[name]) == 2 else 1)
    expected = {
        row: np.mean([list(accuracies(views, seed, **setting)) for seed in seeds], axis=0)
        for row, setting in LEARNING[name].items()
    }
    assert_same_table(table(name, len(seeds)), expected)
    assert max(cells[-1] for cells in expected.values()) > 60  # chance is 17


def discovered(views, labelled=True, method="iicmvncd", **params):
    """The public discoverer, fitted to the benchmark's pool; and the pool's true classes."""
    (part,) = parts()
    known = part.labelled if labelled else part.labelled[:0]
    rows, y = np.append(known, part.pool), [*Y[known], *[-1] * len(part.pool)]
    model = Discoverer(method=method, n_clusters=3, random_state=0, **params)
    return model.fit({name: x[rows] for name, x in views.items()}, y), Y[part.pool]


def scores(views, measures=("accuracy",), **setting):
    model, truth = discovered(views, **setting)
    clusters = model.assignment_ if model.method == "iicmvncd" else model.labels_
    return [clustering_scores(truth, clusters)[measure] for measure in measures]


def test_the_discovery_study_scores_both_methods(blank_project):
    views, measures = needles(), ("accuracy", "nmi", "purity")
    expected = {m: scores(views, measures, method=m) for m in ("iicmvncd", "adaptive")}
    assert_same_table(table("discovery", seeds=1), expected)


def test_the_ablation_leaves_out_what_each_row_says(blank_project):
    views = needles()
    expected = {
        "whole method": scores(views),
        "without alpha": scores(views, weigh_views=False),
        "without the labelled set": scores(views, labelled=False),
        "without both": scores(views, labelled=False, weigh_views=False),
    }
    assert_same_table(table("ablation", seeds=1), expected)


def test_the_grid_has_lambda_1_down_and_lambda_2_across(blank_project):
    views = needles()
    grid = np.array(list(table("lambdas", seeds=1).values()))
    assert grid.shape == (6, 6)
    assert grid[0, 5] != grid[5, 0]
    for down, across in [(0, 5), (5, 0), (1, 2)]:
        expected = scores(views, lambda_1=10.0**down, lambda_2=10.0**across)
        assert [grid[down, across]] == pytest.approx(expected, abs=1e-3)
    assert (
        f"does not have: {grid.max():.2f}," in Path("reports/studies/lambdas/table.md").read_text()
    )


def test_the_objective_falls_and_levels_off(blank_project):
    model, _ = discovered(needles())
    gaps = table("convergence", seeds=1)["seed 0"]
    assert gaps == pytest.approx(model.objective_ - model.objective_[-1], abs=0.01)
    falls = -np.diff(gaps)
    assert 3 < len(gaps) < model.max_iter
    assert falls.min() >= 0
    assert falls[-1] < falls[0] / 100


def test_every_study_and_preset_is_offered(blank_project):
    assert list(STUDIES) == list(get_args(Study))
    for names, text in [(STUDIES, benchmarking.STUDIES), (read_presets(), benchmarking.PRESETS)]:
        assert set(re.findall(r"([\w-]+)[,.]", text)) == set(names)
    with pytest.raises(NewkindError, match="Did you mean 'lambdas'"):
        run_study(load_params(), "lambda")


def test_a_preset_and_dvc_repro_make_the_papers_table(tmp_path, vector_cache):
    project = Project.new(tmp_path / "p", vector_cache)
    project.run("newkind", "preset", "cora", "--data", blobs(project / "t.npz", 7))
    project.repro()
    assert project.metrics["discovery"]["novel_classes"] == 4
    table = (project / "reports/studies/discovery/table.md").read_text()
    assert "over 5 seeds" in table
    assert table.count("100.00 (0.00)") == 2 * 3  # methods by measures
    assert (
        "paper: iicmvncd & 76.36" in (project / "reports/studies/discovery/table.tex").read_text()
    )


def test_seeds_embed_no_image_twice(blank_project, digits, monkeypatch):
    for digit in "012":
        place(digits / "train" / digit, Path("d/train", digit), slice(200 // 3, 200 // 3 + 4))
        place(digits / "test" / digit, Path("d/test", digit), slice(20, 21))
    select_preset("digits", Path("d"))
    with editing_params() as document:
        document.update(
            views=["resnet18"], protocol={"base_classes": 1, "steps": 2, "ways": 1, "shots": 2}
        )
        document["index"]["crops"] = 1
    computed, compute = [], Embedder._compute
    monkeypatch.setattr(
        Embedder,
        "_compute",
        lambda self, wanted, beside: computed.extend(wanted) or compute(self, wanted, beside),
    )
    run_study(load_params(), "kmeans")
    assert 15 < len(computed) == len({request.key for request in computed}) <= 27


def test_a_study_uses_the_class_names_if_the_project_does(blank_project, digits, monkeypatch):
    for digit, name in (("0", "zero"), ("1", "one")):
        place(digits / "train" / digit, Path("d/train", name), slice(3))
        place(digits / "test" / digit, Path("d/test", name), slice(1))
    select_preset("digits", Path("d"))
    with editing_params() as document:
        document.update(views=["clip-vit-b32"], sessions={"base": document["sessions"]["base"]})
        document.update(protocol={"base_classes": 2})
        document["index"]["crops"], document["studies"]["seeds"] = 0, 1
        document["learn"]["class_names"] = True
    given, add_session = [], IncrementalClassifier.add_session

    def spy(self, *rows, **options):
        given.append(set(options["name_features"]["clip-vit-b32"]))
        return add_session(self, *rows, **options)

    monkeypatch.setattr(IncrementalClassifier, "add_session", spy)
    run_study(load_params(), "sessions")
    assert given == [{"zero", "one"}] * 2


def test_a_preset_never_replaces_a_users_sessions(project, monkeypatch):
    monkeypatch.chdir(project.root)
    with pytest.raises(NewkindError, match="sessions of its own"):
        select_preset("cifar100", None)


def test_finetuned_weights_are_a_view_and_changing_them_changes_its_features(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.set("backbones.small", {"library": "timm", "model": "resnet18.tv_in1k", "size": 32})
    (project / "photos/more").rename(project / "away")  # it must not need later sessions
    finetune_view("small", "tuned", 1, None)
    finetune_view("small", "longer", 2, None)
    (project / "away").rename(project / "photos/more")
    project.set("views", ["tuned"])
    project.set("extract.precision", "exact")

    def features():
        assert project.repro("extract@base-tuned")[1] == 60
        with h5py.File("features/base/tuned.h5") as file:
            return file["features"][()]

    before = features()
    Path("weights/longer/model.safetensors").replace("weights/tuned/model.safetensors")
    assert not np.allclose(features(), before, atol=1e-3)
