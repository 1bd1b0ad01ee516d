"""Deciding, once for a backbone and a machine, how its vectors are computed."""

import os
import platform
import shutil
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal

import numpy as np

from newkind.backbones import cache, weights
from newkind.backbones.batches import Runner
from newkind.backbones.identity import Pinned, fingerprint
from newkind.errors import NewkindError
from newkind.params.base import Section
from newkind.params.extraction import Backbone, Extraction

if TYPE_CHECKING:
    from newkind.backbones.libraries import Loaded

# Raise this with any change to decoding, preprocessing or arithmetic. It retires the memo.
EXTRACTOR_VERSION = 1


class Plan(Section):
    """What runs."""

    precision: Literal["fast", "exact"]
    arithmetic: Literal["fp32", "fp16", "int8"]
    runtime: Literal["torch", "onnxruntime"]
    device: Literal["cpu", "cuda"]
    extractor: int = EXTRACTOR_VERSION


class Preparation:
    """Answers from the cache where it can, and loads the model only where it cannot."""

    def __init__(self, backbone: Backbone, extraction: Extraction, pinned: Pinned | None) -> None:
        self._backbone, self._extraction = backbone, extraction
        self._loaded: Loaded | None = None
        self._pinned = pinned

    def is_cached(self) -> bool:
        """Whether `pinned` and `plan` can be had without a model."""
        known = self._pinned is not None or cache.read_entry(self._pin_name) is not None
        return known and cache.read_entry(self._plan_name) is not None

    @cached_property
    def pinned(self) -> Pinned:
        if self._pinned:
            return self._pinned
        if stored := cache.read_entry(self._pin_name):
            return Pinned.model_validate_json(stored)
        from newkind.backbones.network import load

        self._loaded, pinned = load(self._backbone)
        cache.write_entry(self._pin_name, pinned.model_dump_json().encode())
        return pinned

    @cached_property
    def plan(self) -> Plan:
        if stored := cache.read_entry(self._plan_name):
            return Plan.model_validate_json(stored)
        plan = Plan(precision="exact", arithmetic="fp32", runtime="torch", device=self._device())
        cache.write_entry(self._plan_name, plan.model_dump_json().encode())
        return plan

    @cached_property
    def runner(self) -> Runner:
        from newkind.backbones.network import Network, TorchRunner

        return TorchRunner(Network(self._model()), self.plan.device, self.plan.arithmetic == "fp16")

    def _model(self) -> "Loaded":
        from newkind.backbones.network import reload

        pinned = self.pinned
        self._loaded = self._loaded or reload(pinned)
        return self._loaded

    def _device(self) -> Literal["cpu", "cuda"]:
        import torch

        asked = self._extraction.device
        if asked == "cuda" and not torch.cuda.is_available():
            raise NewkindError("PyTorch sees no CUDA device. Set `extract.device` to auto or cpu.")
        return "cuda" if asked != "cpu" and torch.cuda.is_available() else "cpu"

    @cached_property
    def _pin_name(self) -> str:
        content = weights.checksum(weights.local_files(self._backbone))
        return f"{fingerprint(EXTRACTOR_VERSION, self._backbone.model_dump(), content)}.pin.json"

    @cached_property
    def _plan_name(self) -> str:
        asked = self._extraction.precision, self._extraction.device
        name = fingerprint(EXTRACTOR_VERSION, self.pinned.description, asked, _machine(), "draft")
        return f"{name}.plan.json"


def _machine() -> list[object]:
    """What could change a plan, found without importing a framework."""
    return [
        platform.machine(),
        np.show_config("dicts")["SIMD Extensions"],
        shutil.which("nvidia-smi") is not None,
        os.environ.get("CUDA_VISIBLE_DEVICES"),
        version("torch"),
        version("onnxruntime"),
    ]
