import shutil

import h5py
import numpy as np
from projects import Project, place

from newkind.params.file import load_params
from newkind.storage.images import SUFFIXES


def test_init_keeps_what_the_folder_holds(tmp_path, vector_cache):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/.gitignore").write_text("mine")
    project = Project(tmp_path / "p", vector_cache)
    project.run("newkind", "init", ".")
    assert (project / ".gitignore").read_text().startswith("mine\n")
    assert "newkind add-session" in project.run("dvc", "repro", fails=True)
    assert "already has" in project.run("newkind", "init", ".", fails=True)


def test_git_ignores_every_kind_of_photo_and_an_exported_model(finished):
    names = [f"a{case(suffix)}" for suffix in SUFFIXES for case in (str.lower, str.upper)]
    assert finished.run("git", "check-ignore", *names, "a.onnx").split() == [*names, "a.onnx"]


def test_a_session_can_follow_a_deleted_one(project):
    project.set("sessions", None)
    project.run("newkind", "add-session", "again", "photos/base")
    assert load_params(project / "params.yaml").chain == ["again"]


def test_add_session_keeps_comments_and_finds_a_label_files_images(project, digits):
    before = (project / "params.yaml").read_text()
    place(digits / "train/5", project / "photos/my fives", slice(1))
    (project / "l.csv").write_text("File;Class\nphotos/my fives/0015.png;five\n")
    refused = {"2025": "l.csv", "base": "l.csv", "x": "nowhere", "y": ".", "z": "dvc.yaml"}
    for name, path in refused.items():
        project.run("newkind", "add-session", name, path, fails=True)
    project.run("newkind", "add-session", "third", "l.csv")
    assert (project / "params.yaml").read_text() == (
        before + "  third: {after: more, data: photos/my fives, labels: l.csv}\n"
    )
    assert "# swap backbones here" in before


def test_check_finds_problems_before_the_long_work(project, digits):
    (project / "photos/base/train/=1+1/broken.png").unlink()
    output = project.run("newkind", "check")
    assert "more: 8 labelled in 2 classes, 48 unlabelled, 8 test" in output
    assert "0 vectors to embed" in output

    more = project / "photos/more"
    place(digits / "train/5", more / "train/threes", slice(50, 52))
    shutil.copy(min((more / "train/three").iterdir()), more / "train/four")
    shutil.copy(min((more / "test/four").iterdir()), more / "train/four")
    (more / "train/raw").mkdir()
    (more / "train/raw/1.CR2").touch()
    output = project.run("newkind", "check", fails=True)
    for problem in ("rename-class threes three", "two labels", "copy of a test image", "train/raw"):
        assert problem in output

    project.set("sessions.more.refit", ["zwei"])
    assert "Did you mean 'zwei é'" in project.run("newkind", "check", fails=True)


def test_predict_uses_the_snapshots_backbones_and_keeps_names_as_text(project, digits):
    project.set("backbones.resnet18.model", "resnet50.a1_in1k")
    output = project.run(
        "newkind", "predict", "photos/base", "photos/more/unlabelled", "--out", "out.csv"
    )
    assert "broken.png: the file is empty" in output
    rows = project.table("out.csv")
    assert ",".join(rows[0]) == "path,label,best_guess,confidence,unknown,unknown_score"
    assert len(rows) == 108
    assert "'=1+1" in {row["label"] for row in rows}
    assert all(
        row["label"] == ("" if row["unknown"] == "true" else row["best_guess"]) for row in rows
    )
    known = [row for row in rows if "unlabelled" not in row["path"]]
    assert np.mean([row["best_guess"].lstrip("'") in row["path"] for row in known]) > 0.9
    novel = {image.name for image in digits.glob("train/[67]/*")}
    flagged = [row["unknown"] == "true" for row in rows if row["path"].rpartition("/")[2] in novel]
    assert np.mean(flagged) > 0.9


def test_embed_gives_the_pipelines_vectors(project):
    project.run("newkind", "embed", "photos/base/test", "--view", "resnet18", "--out", "f.h5")
    with (
        h5py.File(project / "f.h5") as ours,
        h5py.File(project / "features/base/resnet18.h5") as all_,
    ):
        row = list(all_["id"]).index(ours["id"][0])
        assert ours["features"].shape == (12, 512)
        assert ours["path"].asstr()[0].startswith("photos/base/test/")
        np.testing.assert_array_equal(ours["features"][0], all_["features"][row])


def test_tables_run_alone_with_third_party_methods(tmp_path, vector_cache):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(6), 40)
    views = {
        name: 3 * rng.normal(size=(6, 8))[y] + rng.normal(size=(240, 8)) for name in ("rna", "1 b")
    }
    project = Project.new(tmp_path / "tables", vector_cache)
    np.savez(project / "omics.npz", y=y, **views)
    (project / "pipeline/mine.py").write_text(
        "import newkind\n"
        "class Doubter(newkind.IncrementalClassifier):\n"
        "    def assess(self, views):\n"
        "        verdict = super().assess(views)\n"
        "        return verdict._replace(unknown_score=verdict.unknown_score * 0 + 7)\n"
        "class Three(newkind.Discoverer):\n"
        "    def fit(self, views, y):\n"
        "        self.n_clusters = 3\n"
        "        return super().fit(views, y)\n"
    )
    project.run("newkind", "add-session", "all", "omics.npz")
    assert load_params(project / "params.yaml").views == ["rna", "v_1_b"]
    project.set("protocol", {"base_classes": 3, "novel_classes": 3})
    project.set("sessions.all.part", 0)
    project.set("learn.method", "mine:Doubter")
    project.set("discover.method", "mine.Three")
    project.set("discover.n_clusters", 5)
    project.repro()
    assert project.metrics["discovery"]["accuracy"] > 95
    assert {row["unknown_score"] for row in project.table("reports/discovery/members.csv")} == {
        "7.0"
    }
    assert "final_accuracy" not in project.metrics["incremental"]
    assert "Accuracy is not measured" in (project / "reports/index.html").read_text()
