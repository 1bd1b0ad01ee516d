"""Each thing that a stage reads changes its fingerprint, and no other stage's."""

import os
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from newkind.params.file import editing_params, load_params
from newkind.project.checks import code
from newkind.project.checks.fingerprints import fingerprints
from newkind.project.checks.workspace import watch_own_inputs
from newkind.project.data.inputs import Inputs
from newkind.project.editing.sessions import add_session
from newkind.project.setup.template import TEMPLATE
from newkind.storage import layout

PIPELINE = (TEMPLATE / "dvc.yaml.in").read_text()
STAGES = sorted(set(re.findall(r"newkind stage (\w+)", PIPELINE)) - {"check"})
CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def changed(photos):
    """Gives the fingerprints that have changed since it was last called."""
    photos.add("a", "fox/1.jpg")
    last = {}

    def compare():
        params = load_params()
        now = fingerprints(params, Inputs(params), params.chain)
        differing = {path for path in now if last.get(path) != now[path]}
        last.update(now)
        return {p.relative_to(layout.FINGERPRINTS).with_suffix("").as_posix() for p in differing}

    compare()
    return compare


def test_each_stage_depends_on_all_the_modules_that_it_imports(photos):
    script = (
        "import importlib, sys\n"
        "for stage in sys.argv[1:]:\n"
        "    importlib.import_module('newkind.stages.' + stage)\n"
        "    ours = [name for name in sys.modules if name.startswith('newkind')]\n"
        "    print(*(sys.modules.pop(name).__name__ for name in ours))"
    )
    lines = subprocess.check_output([sys.executable, "-c", script, *STAGES], text=True).splitlines()
    for stage, line in zip(STAGES, lines, strict=True):
        modules, _ = code.StageCode(load_params()).imports(stage)
        assert {*line.split(), "newkind.params.schema"} <= set(modules)
        body = PIPELINE.partition(f"newkind stage {stage}")[2].partition("outs:")[0]
        assert f"- {layout.FINGERPRINTS}/{stage}" in body


def test_a_pipeline_names_none_of_our_files():
    assert not re.search(r"\.py\b|pipeline/|\$\{code", PIPELINE)


def test_a_plug_in_and_what_it_imports_are_watched(changed):
    Path("pipeline").mkdir()
    Path("pipeline/mine.py").write_text("def f():\n    from helpers import part\n")
    Path("pipeline/helpers").mkdir()
    Path("pipeline/helpers/part.py").write_text("x = 1\n")
    with editing_params() as document:
        document["discover"]["method"] = "mine:Method"
    assert changed() == {"discover", "study"}
    Path("pipeline/helpers/part.py").write_text("x = 2\n")
    assert changed() == {"discover", "study"}


def test_shot_lists_are_watched(changed):
    Path("lists").mkdir()
    with editing_params() as document:
        document["protocol"] = {"base_classes": 1, "shot_lists": "lists"}
        document["sessions"]["a"]["part"] = 0
    changed()
    Path("lists/session_1.txt").write_text("0\n")
    assert changed() == {"scan/a", "study"}


def test_weights_are_watched_wherever_they_lie(changed, tmp_path_factory):
    weights = tmp_path_factory.mktemp("elsewhere") / "mine.pth"
    weights.write_text("one")
    with editing_params() as document:
        document["backbones"]["resnet18"].update(model="resnet18", weights=str(weights))
    changed()
    weights.write_text("two")
    assert changed() == {"extract/a/resnet18"}


def test_a_linked_subfolder_and_an_edit_that_keeps_the_date_are_watched(changed, photos):
    photos.draw("elsewhere/1.jpg")
    Path("a/owl").symlink_to("../elsewhere")
    assert changed() == {"scan/a"}
    photos.draw("elsewhere/2.jpg")
    assert changed() == {"scan/a"}
    image = Path("elsewhere/2.jpg")
    before = image.stat()
    image.write_bytes(image.read_bytes()[::-1])
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed() == {"scan/a"}
    image.touch()
    assert changed() == set()


def test_another_version_of_a_library_is_watched(changed, monkeypatch, tmp_path):
    Path("site/scikit_learn-9.0.dist-info").mkdir(parents=True)
    Path("site/scikit_learn-9.0.dist-info/METADATA").write_text("Name: scikit-learn\nVersion: 9.0")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert {"learn", "discover"} <= (stages := changed()) and "scan/a" not in stages


def test_a_tables_heading_is_watched(changed):
    Path("t").mkdir()
    Path("t/rna.csv").write_text("id,g\nx,1\ny,2\n")
    add_session("t", Path("t"))
    changed()
    Path("t/rna.csv").write_text("id,gene\nx,1\ny,2\n")
    assert "extract/t/resnet18" in changed()


def test_the_checkout_starts_to_watch_once_it_has_photos(photos):
    layout.PIPELINE.write_text((CHECKOUT / "dvc.yaml").read_text())
    watch_own_inputs(load_params(CHECKOUT / "params.yaml"))
    assert "always_changed" not in layout.PIPELINE.read_text()
    photos.add("a", "fox/1.jpg")
    watch_own_inputs(load_params())
    assert "always_changed: true" in layout.PIPELINE.read_text()


def test_no_dvc_is_allowed_that_is_older_than_the_one_tested():
    listed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    (dvc,) = (r.specifier for r in map(Requirement, listed) if r.name == "dvc")
    assert metadata.version("dvc") in dvc
    assert "3.67.1" not in dvc


def test_another_frame_extracts_again(changed):
    with editing_params() as document:
        document["frame"]["trim"]["top"] = 0.1
    assert changed() == {"study", *(f"extract/a/{view}" for view in load_params().views)}
