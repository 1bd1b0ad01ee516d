"""Learn, flag, discover, name, and learn again."""

import tarfile
from collections import Counter, defaultdict
from pathlib import Path

import h5py
import numpy as np
import pytest
from projects import Project, place, write_table


def name_clusters(project, truth_of):
    """Name each cluster after most of its members and drop the rest, as a person would."""
    project.run("newkind", "names")
    rows = project.table("data/names.csv")
    clusters = defaultdict(list)
    for row in rows:
        clusters[row["cluster"]].append(row)
    for members in clusters.values():
        name = Counter(truth_of(row["path"]) for row in members).most_common(1)[0][0]
        members[0]["name"] = name
        for row in members:
            row["action"] = "" if truth_of(row["path"]) == name else "drop"
    write_table(project / "data/names.csv", rows)


def recall(project, *folders):
    project.run("newkind", "predict", *folders, "--out", "out.csv")
    rows = project.table("out.csv")
    return 100 * np.mean([row["best_guess"] == Path(row["path"]).parent.name for row in rows])


def test_named_clusters_become_a_session(project, digits):
    truth = {image.name: image.parent.name for image in digits.glob("train/*/*")}
    name_clusters(project, lambda path: truth[Path(path).name])
    decisions = (project / "data/names.csv").read_bytes()
    tested = project.files("data/truth")
    project.repro("--force", "--single-item", "discover")
    project.run("newkind", "names", fails=True)
    assert (project / "data/names.csv").read_bytes() == decisions

    project.run("newkind", "accept")
    (project / "data/names.csv").write_bytes(decisions)
    assert "not accepted yet" in project.run("newkind", "accept", fails=True)
    project.repro()
    assert project.table("data/truth/named-1.csv") == []
    assert tested.items() <= project.files("data/truth").items()
    for digit in "67":
        place(digits / "test" / digit, project / "new" / digit, slice(8))
    assert recall(project, "new") >= 75
    project.run("newkind", "accept", fails=True)


def test_decisions_on_another_clustering_are_refused(project):
    name_clusters(project, lambda path: "thing")
    project.set("discover.n_clusters", 3)
    project.run("newkind", "stage", "discover")
    params = (project / "params.yaml").read_text()
    assert "another clustering" in project.run("newkind", "accept", fails=True)
    assert (project / "params.yaml").read_text() == params


def test_dismissed_images_stay_away_and_a_learnt_name_refits_its_class(project):
    project.run("newkind", "names")
    rows = project.table("data/names.csv")
    rows[0]["action"], rows[-1]["name"] = "dismiss", "three"
    write_table(project / "data/names.csv", rows)
    assert "adds to the learnt classes three" in project.run("newkind", "accept")
    project.set("discover.n_clusters", "auto")
    assert "unused" not in project.run("dvc", "repro", "discover")
    remaining = {row["id"] for row in project.table("reports/discovery/members.csv")}
    assert remaining
    assert remaining.isdisjoint(row["id"] for row in rows)


def test_a_refit_keeps_what_the_class_learnt_from_pools(tmp_path, vector_cache):
    rng = np.random.default_rng(0)
    means = 2 * rng.normal(size=(3, 16))
    project = Project.new(tmp_path / "tables", vector_cache)
    y = np.repeat(np.arange(3), 50)
    x = means[y] + rng.normal(size=(150, 16))
    np.savez(project / "a.npz", x=x, y=np.where(np.arange(150) < 103, y, -1))
    np.savez(project / "b.npz", x=means[[2, 2]] + rng.normal(size=(2, 16)), y=[2, 2])
    project.run("newkind", "add-session", "a", "a.npz")
    project.run("newkind", "add-session", "b", "b.npz", "--refit", "2")
    project.repro("learn@b")
    with h5py.File(project / "models/b.h5") as snapshot:
        # Its five labels alone would span four directions.
        assert snapshot["classes.loadings"][2].any(axis=1).sum() >= 16


@pytest.fixture(scope="module")
def grocery(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grocery")
    with tarfile.open(real_data / "images/grocery-part.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    photos = folder / "grocery-part"
    classes = sorted(path.name for path in (photos / "train").iterdir())
    order = np.random.default_rng(0).permutation(classes).tolist()
    return photos, order[:15], order[15:]


def test_grocery_loop(grocery, tmp_path, vector_cache):
    photos, labelled, novel = grocery
    project = Project.new(tmp_path / "shop", vector_cache)
    for name in labelled:
        place(photos / "train" / name, project / "photos/first" / name)
    for name in novel:
        place(photos / "train" / name, project / "photos/first/unlabelled")
    project.run("newkind", "add-session", "first", "photos/first")
    project.repro()
    tests = [photos / "test" / name for name in novel]
    recall(project, *tests)
    flagged = 100 * np.mean([row["unknown"] == "true" for row in project.table("out.csv")])

    name_clusters(project, lambda path: Path(path).name.rpartition("_")[0])
    project.run("newkind", "accept")
    project.repro()
    after = recall(project, *tests)
    print(f"Of the novel classes, {flagged:.1f}% were flagged before, and {after:.1f}% right after")
    assert flagged >= 75
    assert after >= 85


def test_grocery_over_two_labelled_sessions(grocery, tmp_path, vector_cache):
    photos, *sessions = grocery
    project = Project.new(tmp_path / "shop", vector_cache)
    for session, classes in zip(("first", "second"), sessions, strict=True):
        for name in classes:
            place(photos / "train" / name, project / "photos" / session / name)
        project.run("newkind", "add-session", session, f"photos/{session}")
    project.repro()
    accuracy = recall(project, photos / "test")
    print(f"Accuracy on the test folder: {accuracy:.1f}%")
    assert accuracy >= 93
