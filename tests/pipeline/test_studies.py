import csv
from pathlib import Path
from typing import get_args

import h5py
import numpy as np
import pytest
from projects import Project, place

from newkind import IncrementalClassifier
from newkind.backbones import Embedder
from newkind.cli.finetune import finetune_view
from newkind.cli.presets import select_preset
from newkind.errors import NewkindError
from newkind.params.file import editing_params, load_params
from newkind.params.schema import Study
from newkind.project.setup.template import TEMPLATE
from newkind.stages import study


def blobs(path, classes, tested):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(classes), 16)
    views = {v: 4 * rng.normal(size=(classes, 12))[y] + rng.normal(size=(len(y), 12)) for v in "ab"}
    split = np.where(tested & (np.arange(len(y)) % 4 == 0), "test", "train")
    np.savez(path, label=y, split=split, **views)
    return path


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_bytes((TEMPLATE / "params.yaml").read_bytes())


def means(name):
    with Path("reports/studies", name, "results.csv").open() as file:
        return {(row["setting"], row["column"]): float(row["mean"]) for row in csv.DictReader(file)}


@pytest.mark.parametrize("name", get_args(Study))
def test_each_study_solves_an_easy_benchmark(here, name):
    incremental = get_args(Study).index(name) < 5
    select_preset("cora", blobs(Path("t.npz"), 6, incremental))
    with editing_params() as document:
        document["studies"].update(seeds=1, paper=None)
        if incremental:
            document["protocol"] = {"base_classes": 4, "steps": 1, "ways": 2}
    study.run(load_params(), name)
    values = list(means(name).values())
    assert min(values) == 0 if name == "convergence" else max(values) == 100
    assert Path("reports/studies", name, "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_preset_and_dvc_repro_make_the_papers_table(tmp_path, vector_cache):
    project = Project.new(tmp_path / "p", vector_cache)
    project.run("newkind", "preset", "cora", "--data", blobs(project / "t.npz", 7, False))
    project.repro()
    assert project.metrics["discovery"]["novel_classes"] == 4
    table = (project / "reports/studies/discovery/table.md").read_text()
    assert "over 5 seeds" in table
    assert "100.00 (0.00)" in table
    assert (
        "paper: iicmvncd & 76.36" in (project / "reports/studies/discovery/table.tex").read_text()
    )


def test_seeds_embed_no_image_twice(here, digits, monkeypatch):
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
        Embedder, "_compute", lambda self, wanted: computed.extend(wanted) or compute(self, wanted)
    )
    study.run(load_params(), "kmeans")
    assert 15 < len(computed) == len({request.key for request in computed}) <= 27


def test_a_study_uses_the_class_names_if_the_project_does(here, digits, monkeypatch):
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
    study.run(load_params(), "sessions")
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
