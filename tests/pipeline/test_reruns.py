"""What `dvc repro` runs again after each kind of change."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
from projects import Project, place, write_table

import newkind

LAST = {"discover", "evaluate", "report"}
LEARN = {"learn@base", "learn@more"}


def test_a_second_run_does_nothing(project):
    assert project.repro() == (set(), 0)


def test_swapping_a_backbone_and_back(project):
    before = project.files()
    project.set("backbones.other", {"library": "timm", "model": "resnet18.tv_in1k", "size": 64})
    project.set("views", ["clip-vit-b32", "other"])
    ran, embedded = project.repro()
    assert ran == {"extract@base-other", "extract@more-other"} | LEARN | LAST
    assert embedded > 0

    project.set("views", ["clip-vit-b32", "resnet18"])
    assert project.repro() == (set(), 0)
    assert project.files() == before


def test_appending_a_session_leaves_earlier_ones_alone(project, digits):
    earlier = project.files("features", "models")
    place(digits / "train/5", project / "photos/third/five", slice(2))
    project.run("newkind", "add-session", "third", "photos/third")
    ran, _ = project.repro()
    own = {
        "scan@third",
        "index@third",
        "extract@third-clip-vit-b32",
        "extract@third-resnet18",
        "learn@third",
    }
    assert ran == own | LAST
    assert earlier.items() <= project.files("features", "models").items()


def test_frozen_classes_keep_their_bits_and_no_snapshot_repeats_vectors(project):
    with h5py.File(project / "models/more.h5") as snapshot:
        assert len(snapshot["memory.ids"]) and "view0.memory" not in snapshot
    project.set("learn.old_classes", "frozen")
    project.repro("learn@more")
    base, more = (
        newkind.IncrementalClassifier.load(project / f"models/{name}.h5")
        for name in ("base", "more")
    )
    earlier = np.isin(more.classes_, base.classes_)
    assert 0 < earlier.sum() < len(earlier)
    for before, after in zip(base.state_.models, more.state_.models, strict=True):
        assert before.tobytes() == after[earlier].tobytes()


def test_a_classifier_parameter_embeds_nothing_and_shows_in_dvc(project):
    project.set("learn.method", "kppca")
    project.set("discover.method", "iicmvncd")
    assert project.repro() == (LEARN | LAST, 0)
    assert "incremental.final_accuracy" in project.run("dvc", "metrics", "show")
    changed = json.loads(project.run("dvc", "metrics", "diff", "--json"))
    assert "incremental.calibration_error" in changed["reports/metrics.json"]
    project.run("dvc", "plots", "show")
    assert "Accuracy after each session" in (project / "dvc_plots/index.html").read_text()


def test_a_corrected_label_embeds_nothing_and_a_new_image_only_itself(project, digits):
    features = project.files("features")
    image = min((project / "photos/more/train/three").iterdir())
    image.rename(project / "photos/more/train/four/renamed.png")
    ran, embedded = project.repro("learn@more")
    assert (embedded, "learn@more" in ran, "learn@base" in ran) == (0, True, False)
    assert project.files("features") == features

    place(digits / "train/9", project / "photos/more/unlabelled", slice(100, 101))
    assert project.repro("extract@more-resnet18")[1] == 2  # for both views, from one decoding
    assert project.repro("extract@more-clip-vit-b32") == ({"extract@more-clip-vit-b32"}, 0)


def test_two_cold_runs_give_identical_files(finished, tmp_path):
    again = Project.new(tmp_path / "again", tmp_path / "empty-cache")
    shutil.copytree(finished / "photos", again / "photos")
    shutil.copy(finished / "params.yaml", again.root)
    assert again.repro()[1] > 0
    assert again.files() == finished.files()


def test_hidden_truth_reaches_no_snapshot_and_no_cluster(project):
    fitted = project.files("models", "reports/discovery")
    accuracy = project.metrics["incremental"]["final_accuracy"]
    pool = [
        row["id"] for row in project.table("data/manifests/more/labels.csv") if not row["label"]
    ]
    for session in ("base", "more"):
        rows = project.table(f"data/truth/{session}.csv")
        rows += [{"id": id_, "role": "pool", "label": id_[0]} for id_ in pool if session == "more"]
        labels = np.random.default_rng(0).permutation([row["label"] for row in rows])
        scrambled = [row | {"label": label} for row, label in zip(rows, labels, strict=True)]
        write_table(project / f"data/truth/{session}.csv", scrambled)
    for stage in (["learn", "base"], ["learn", "more"], ["discover"], ["evaluate"]):
        project.run("newkind", "stage", *stage)
    assert project.files("models", "reports/discovery") == fitted
    assert project.metrics["incremental"]["final_accuracy"] < accuracy


def test_an_upgrade_reruns_the_stages_whose_code_changed(project, tmp_path):
    installed = tmp_path / "site/newkind"
    shutil.copytree(Path(newkind.__file__).parent, installed)
    project.env["PYTHONPATH"] = str(installed.parent)
    with (installed / "report/charts.py").open("a") as code:
        code.write("# a newer release\n")
    assert project.repro() == ({"report"}, 0)


def test_dvc_status_is_clean_in_the_checkout(tmp_path, vector_cache):
    checkout, copy = Path(__file__).parents[2], Project.new(tmp_path / "checkout", vector_cache)
    shutil.copytree(checkout / "pipeline", copy / "pipeline", dirs_exist_ok=True)
    for name in ("dvc.yaml", "params.yaml", "constraints.txt"):
        shutil.copy(checkout / name, copy.root)
    copy.repro("init")
    unrun = set(json.loads(copy.run("dvc", "status", "--json")))
    assert "scan@base" in unrun
    assert not [stage for stage in unrun if stage in ("check", "init") or "dvc.yaml" in stage]
