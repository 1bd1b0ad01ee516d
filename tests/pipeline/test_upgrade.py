"""A project that 0.1.0 made, with an accepted and a dismissed cluster."""

import shutil
import tarfile
from pathlib import Path

import pytest
from projects import Project, tag
from ruamel.yaml import YAML

OWN = """
  # Mine
  count:
    cmd: ls photos/first > count.txt
    deps: [reports/metrics.json]
    outs: [count.txt]
"""


@pytest.fixture
def released(tmp_path, vector_cache):
    project = Project.new(tmp_path / "project", vector_cache)
    with tarfile.open(Path(__file__).with_name("released-0.1.0.tar.gz")) as archive:
        for entry in filter(tarfile.TarInfo.isfile, archive):
            (project / entry.name).parent.mkdir(parents=True, exist_ok=True)
            (project / entry.name).write_bytes(archive.extractfile(entry).read())
    (project / "pipeline/newkind").symlink_to(tmp_path / "an-environment-that-has-gone")
    return project


def test_an_upgraded_project_keeps_its_decisions_split_and_own_stages(released):
    accepted = {row["path"] for row in released.table("data/accepted/named-1.csv")}
    dismissed = {row["path"] for row in released.table("data/dismissed.csv")}
    before = {
        row["path"]: row["role"] for row in released.table("data/manifests/named-1/ledger.csv")
    }
    with (released / "dvc.yaml").open("a") as pipeline:
        pipeline.write(OWN)
    assert "newkind upgrade" in released.run("dvc", "repro", fails=True)

    tagged, moved, hidden = *sorted(accepted)[:2], min(dismissed)
    tag(released / tagged)
    assert "kept your own: count" in released.run("newkind", "upgrade")
    assert "is up to date" in released.run("newkind", "upgrade")
    assert "pipeline/" not in (released / "dvc.yaml").read_text()
    assert "/data/listings/" in (released / ".gitignore").read_text()
    for path in (moved, hidden):
        tag(released / path)
        (released / path).rename(released / f"{path}.jpg")
    released.repro()

    ledger = released.table("data/manifests/named-1/ledger.csv")
    assert {row["path"].replace(".jpg.jpg", ".jpg"): row["role"] for row in ledger} == before
    assert sum(row["label"] == "four" for row in ledger) == len(accepted) > 5
    offered = {row["path"] for row in released.table("reports/discovery/members.csv")}
    assert offered.isdisjoint({*dismissed, f"{hidden}.jpg"})
    assert (released / "count.txt").exists()


def test_photos_that_went_before_the_upgrade_can_be_archived(released, tmp_path):
    shutil.rmtree(released / "photos")
    released.env["NEWKIND_CACHE"] = str(tmp_path / "empty-cache")
    released.run("newkind", "upgrade")
    assert "newkind archive first" in released.run("dvc", "repro", fails=True)
    released.run("newkind", "archive", "first")
    assert "named-1: 3 classes" in released.run("dvc", "repro", "learn@named-1")


def test_a_stage_that_fetches_photos_still_runs_first(released):
    with (released / "dvc.yaml").open("a") as pipeline:
        pipeline.write("  fetch:\n    cmd: ./fetch\n    outs: [photos]\nplots: [mine.csv]\n")
    released.run("newkind", "upgrade")
    upgraded = YAML(typ="safe").load(released / "dvc.yaml")
    assert (upgraded["stages"]["check"]["deps"], upgraded["plots"]) == (["photos"], ["mine.csv"])


def test_dvc_finds_the_shared_weights_and_archives_of_an_upgraded_project(released):
    released.run("newkind", "upgrade")
    shared = ["weights/mine.pth", "data/archive/first"]
    (released / shared[1]).mkdir(parents=True)
    for file in (shared[0], f"{shared[1]}/listing.csv"):
        (released / file).write_text(file)
    released.run("dvc", "add", *shared)
    for path in shared:
        (released / path).rename(released.root.parent / Path(path).name)
    status = released.run("dvc", "status")
    assert all(f"{path}.dvc" in status for path in shared)
