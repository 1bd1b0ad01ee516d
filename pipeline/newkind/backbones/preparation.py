"""Deciding, once for a backbone and a machine, how its vectors are computed."""

import os
import platform
import shutil
import sys
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal

import numpy as np
from tqdm import tqdm

from newkind.backbones import cache, cluster, weights
from newkind.backbones.batches import Runner, run_padded
from newkind.backbones.identity import Pinned, fingerprint
from newkind.backbones.onnx_runner import OnnxRunner
from newkind.errors import NewkindError
from newkind.params.base import Section
from newkind.params.extraction import Backbone, Extraction

if TYPE_CHECKING:
    from newkind.backbones.libraries import Loaded
    from newkind.backbones.network import Network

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
        self._onnx: OnnxRunner | None = None
        self._pinned = pinned

    def is_cached(self) -> bool:
        """Whether `pinned` and `plan` can be had without a model."""
        known = self._pinned is not None or cache.read_entry(self._pin_name) is not None
        return known and cache.read_entry(self._plan_name) is not None

    def check(self) -> None:
        if not self.is_cached():
            from newkind.backbones.libraries import check_name

            check_name(self._backbone)
            self._device()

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
        plan = self._choose(self._device())
        cache.write_entry(self._plan_name, plan.model_dump_json().encode())
        return plan

    @cached_property
    def runner(self) -> Runner:
        plan = self.plan
        if plan.runtime == "torch":
            from newkind.backbones.network import TorchRunner

            return TorchRunner(self._network(), plan.device, half=plan.arithmetic == "fp16")
        if not self._onnx and (stored := cache.read_entry(self._onnx_name)):
            return OnnxRunner(stored)
        if not self._onnx and self._choose(plan.device) != plan:
            raise NewkindError(f"The cache is out of date. Delete {cache.cache_folder()}/models.")
        assert self._onnx
        return self._onnx

    def _choose(self, device: Literal["cpu", "cuda"]) -> Plan:
        exact = Plan(precision="exact", arithmetic="fp32", runtime="torch", device=device)
        if self._extraction.precision == "exact":
            return exact
        from newkind.backbones import candidates

        tqdm.write(f"Preparing {self._backbone.model} for this machine, once.", sys.stderr)
        network, preprocessing = self._network(), self.pinned.identity.preprocessing
        if device == "cuda":
            run = cluster.run_on_a_gpu if self._on_cluster_gpus else run_padded
            half = Plan(precision="fast", arithmetic="fp16", runtime="torch", device=device)
            return half if candidates.half_keeps_contract(network, preprocessing, run) else exact
        if not (fastest := candidates.fastest_on_cpu(network, preprocessing)):
            return exact
        arithmetic, self._onnx = fastest
        self._loaded = None  # PyTorch's copy of the weights is of no further use.
        cache.write_entry(self._onnx_name, self._onnx.model)
        return Plan(precision="fast", arithmetic=arithmetic, runtime="onnxruntime", device=device)

    def _network(self) -> "Network":
        from newkind.backbones.network import Network, reload

        pinned = self.pinned
        self._loaded = self._loaded or reload(pinned)
        return Network(self._loaded)

    def _device(self) -> Literal["cpu", "cuda"]:
        import torch

        asked = self._extraction.device
        available = cluster.has_gpu() if self._on_cluster_gpus else torch.cuda.is_available()
        if asked == "cuda" and not available:
            raise NewkindError("No CUDA device was found. Set `extract.device` to auto or cpu.")
        return "cuda" if asked != "cpu" and available else "cpu"

    @property
    def _on_cluster_gpus(self) -> bool:
        return (self._extraction.engine, self._extraction.device) == ("ray", "cuda")

    @property
    def _onnx_name(self) -> str:
        return f"{fingerprint(EXTRACTOR_VERSION, self.pinned.description, _machine())}.onnx"

    @cached_property
    def _pin_name(self) -> str:
        content = weights.checksum(weights.local_files(self._backbone))
        return f"{fingerprint(EXTRACTOR_VERSION, self._backbone.model_dump(), content)}.pin"

    @cached_property
    def _plan_name(self) -> str:
        asked = self._extraction.precision, self._extraction.device, self._on_cluster_gpus
        name = fingerprint(EXTRACTOR_VERSION, self.pinned.description, asked, _machine())
        return f"{name}.plan"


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
