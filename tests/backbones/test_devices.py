"""Choosing a device. PyTorch's answers about a GPU are staged, so these run on any machine."""

import re
from pathlib import Path

import pytest
import torch

from newkind.backbones import Embedder
from newkind.backbones.engines import devices
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone, Extraction

SMALL_RESNET = Backbone(library="timm", model="resnet18.tv_in1k", size=64)


def test_the_device_follows_the_driver_both_ways(monkeypatch):
    monkeypatch.setattr(devices, "gpu_name", lambda: "staged")
    for fault, device in [("none", "cpu"), (None, "cuda"), ("none", "cpu")]:
        monkeypatch.setattr(devices, "_gpu_fault", lambda fault=fault: fault)
        assert (
            Embedder(SMALL_RESNET, Extraction(precision="exact")).record["run"]["device"] == device
        )
    with pytest.raises(NewkindError, match="auto or cpu"):
        Embedder(SMALL_RESNET, Extraction(precision="exact", device="cuda")).check()


def test_a_gpu_without_kernels_is_passed_over(monkeypatch):
    def ones(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, ...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    assert devices.choose_device("auto") == "cpu"
    with pytest.raises(NewkindError, match=r"no kernel image is available\)"):
        devices.choose_device("cuda")
    monkeypatch.setattr(torch, "ones", lambda *shape, device: torch.full(shape, 1.0))
    assert devices.choose_device("auto") == "cuda"


def test_no_ray_head_that_we_suggest_sends_usage_statistics():
    root = Path(__file__).parents[2]
    files = [*root.glob("*.md"), *root.glob("docs/**/*.md"), *root.glob("pipeline/**/*.py")]
    commands = [c for file in files for c in re.findall("ray start --head.*", file.read_text())]
    assert commands and all("--disable-usage-stats" in command for command in commands)
