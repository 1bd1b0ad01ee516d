"""Crashes and full disks lose nothing, and leave nothing half-written."""

import os
import signal
import sys

import pytest

# No file may pass 64 bytes. The first write past that fails as on a full disk, or kills the stage.
CRAMPED = """
import os, resource, signal, sys
from newkind.cli import main
if sys.argv.pop(1) == "killed":
    signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))
main()
"""

STAGES = {
    "init": "models/init.h5",
    "scan more": "data/listings/more.csv",
    "index more": "data/manifests/more/samples.csv",
    "extract more resnet18": "features/more/resnet18.h5",
    "learn more": "models/more.h5",
    "discover": "reports/discovery/members.csv",
    "evaluate": "reports/metrics.json",
    "report": "reports/index.html",
}


@pytest.mark.parametrize("stage", STAGES)
def test_stage_that_dies_while_writing(project, stage):
    whole = project.files()
    (project / STAGES[stage]).unlink()
    command = (sys.executable, "-B", "-c", CRAMPED)
    assert "Error" in project.run(*command, "full", "stage", *stage.split(), fails=True)
    killed = project.start(*command, "killed", "stage", *stage.split())
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    assert not (project / STAGES[stage]).exists()

    project.run("newkind", "stage", *stage.split())
    assert project.files() == whole


def test_dvc_repro_finishes_after_kill_9(project):
    whole = project.files()
    process = project.start("dvc", "repro", "--force", start_new_session=True)
    assert any("newkind stage learn" in line for line in process.stdout)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    project.repro()
    assert project.files() == whole


def test_image_that_changed_since_index_is_refused(project, digits):
    image = project / "photos/more/unlabelled/new.png"
    first, second = sorted((digits / "test/8").iterdir())[:2]
    image.write_bytes(first.read_bytes())
    project.run("newkind", "stage", "scan", "more")
    project.run("newkind", "stage", "index", "more")
    image.write_bytes(second.read_bytes())
    assert "changed" in project.run("newkind", "stage", "extract", "more", "resnet18", fails=True)


def test_swapped_views_of_equal_width_are_noticed(project):
    (project / "features/more/resnet18.h5").replace(project / "features/more/clip-vit-b32.h5")
    project.run("newkind", "stage", "extract", "more", "resnet18")
    assert "Use one backbone" in project.run("newkind", "stage", "learn", "more", fails=True)


def test_damaged_snapshot(project):
    snapshot = project / "models/more.h5"
    snapshot.write_bytes(snapshot.read_bytes()[:5000])
    assert "is damaged" in project.run("newkind", "predict", "photos", "--out", "o.csv", fails=True)
