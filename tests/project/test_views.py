"""A project's views beside one another: what they share, and what they must not."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from in_process import run_stages
from PIL import Image

from newkind.errors import NewkindError
from newkind.params.file import editing_params, load_params
from newkind.project.benchmarking.finetuning import finetune_view
from newkind.project.checks import inspection
from newkind.project.editing.archive import check_archives
from newkind.project.editing.sessions import add_session
from newkind.stages import extract
from newkind.storage import layout
from newkind.storage.features import FeatureFile


@pytest.fixture(autouse=True)
def indexed(blank_project):
    """Six photos that no cache knows, with both of ResNet-18's views."""
    for number in range(6):
        Path(f"a/{number % 2}").mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng().integers(0, 256, (32, 32, 3), np.uint8)
        Image.fromarray(pixels).save(f"a/{number % 2}/{number}.png")
    add_session("a", Path("a"))
    with editing_params() as document:
        document["views"].remove("clip-vit-b32")
    run_stages("index")


@pytest.mark.parametrize("fault", ["damaged file", "no weights"])
def test_a_view_is_extracted_whatever_ails_another(fault):
    if fault == "damaged file":
        layout.features("a", "resnet18-inner").parent.mkdir(parents=True)
        layout.features("a", "resnet18-inner").write_bytes(b"cut short")
    else:
        Path("broken.pth").write_bytes(b"cut short")
        with editing_params() as document:
            document["backbones"]["resnet18-inner"].update(model="resnet18", weights="broken.pth")
    extract.run(load_params(), "a", "resnet18")
    assert FeatureFile(layout.features("a", "resnet18")).features.shape == (6, 512)


def test_the_estimate_counts_a_network_once_for_all_its_views(monkeypatch):
    monkeypatch.setattr(inspection, "expected_rate", lambda *_: 1 / 60)
    assert "12 vectors to embed: about 6.0 minutes" in "".join(inspection.inspect_project())


def test_a_tuned_backbone_keeps_its_entrys_layers_and_frame():
    own = {"size": 32, "whole": False, "trim": {"top": 0.1}}
    with editing_params() as document:
        document["backbones"]["resnet18-inner"].update(own)
    finetune_view("resnet18-inner", "tuned", 1, None)
    before, after = map(load_params().backbone, ("resnet18-inner", "tuned"))
    assert after == before.model_copy(update={"model": "local-dir:weights/tuned"})


def test_an_archive_refuses_another_frame_by_name():
    run_stages("extract")
    shutil.copytree(layout.features("a", "resnet18").parent, layout.ARCHIVE / "a")
    shutil.copy(layout.listing("a"), layout.archived_listing("a"))
    with editing_params() as document:
        document["sessions"]["a"]["archived"] = True
    check_archives(load_params())
    with editing_params() as document:
        document["frame"]["trim"] = {"bottom": 0.1}
    with pytest.raises(NewkindError, match="`frame`"):
        check_archives(load_params())
