"""A project goes on without the photos of its archived sessions."""

import shutil

import h5py


def vectors(project):
    with h5py.File(project / "features/base/resnet18.h5") as file:
        rows = zip(file["id"], file["crop"], file["features"][()], strict=True)
        return {id_: vector.tobytes() for id_, crop, vector in rows if crop == b"0"}


def test_parameters_change_without_photos_or_any_cache(project, tmp_path):
    before = vectors(project)
    assert "Archived the 60 samples" in project.run("newkind", "archive", "base")
    shutil.rmtree(project / "photos")
    project.env["NEWKIND_CACHE"] = str(tmp_path / "empty-cache")
    project.env["HF_HUB_OFFLINE"] = "1"
    project.run("newkind", "archive", "more")  # after its photos have gone
    assert "archived already" in project.run("newkind", "archive", "more")
    for folder in (".dvc/cache", "features/base", "data/listings", "data/manifests"):
        shutil.rmtree(project / folder)

    project.set("index.crops", 3)
    project.set("learn.method", "kppca")
    ran, embedded = project.repro()
    assert ("report" in ran, embedded) == (True, 0)
    assert vectors(project) == before
    assert project.metrics["incremental"]["classes"] == 5
    assert "base (archived): 48 labelled" in project.run("newkind", "check")

    results = project.files()
    project.set("backbones.resnet18.size", 64)
    assert "put the photos back" in project.run("dvc", "repro", fails=True)
    assert project.files() == results
