"""Deciding, once for a backbone and a machine, how its vectors are computed."""

import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tqdm import tqdm

from newkind.backbones import cache
from newkind.backbones.engines import cluster, devices
from newkind.backbones.engines.batches import Runner, run_in_batches
from newkind.backbones.identity import Pinned, fingerprint
from newkind.backbones.loading import weights
from newkind.backbones.onnx.runner import OnnxRunner
from newkind.backbones.provenance import processor, software
from newkind.errors import NewkindError
from newkind.params.base import Section
from newkind.params.extraction import Backbone, Extraction

if TYPE_CHECKING:
    from newkind.backbones.loading.libraries import Loaded
    from newkind.backbones.loading.network import Network


class Plan(Section):
    """What runs."""

    precision: Literal["fast", "exact"]
    arithmetic: Literal["fp32", "fp16", "int8"]
    runtime: Literal["torch", "onnxruntime"]
    device: Literal["cpu", "cuda"]


class Preparation:
    """Answers from the cache where it can, and loads the model only where it cannot.

    With `pinned`, only those weights will do. Local files are named from the folder `root`.
    """

    def __init__(
        self,
        backbone: Backbone,
        extraction: Extraction,
        pinned: Pinned | None = None,
        root: Path = Path(),
    ) -> None:
        self._backbone, self._extraction = backbone, extraction
        self._loaded: Loaded | None = None
        self._onnx: OnnxRunner | None = None
        self._pinned, self._root = pinned, root

    def is_cached(self) -> bool:
        """Whether `pinned` and `plan` can be had without a model."""
        known = self._pinned is not None or cache.read_entry(self._pin_name) is not None
        return known and cache.read_entry(self._plan_name) is not None

    def check(self) -> None:
        if not self.is_cached():
            from newkind.backbones.loading.libraries import check_name

            check_name(self._backbone)
            if self._on_cluster_gpus:
                cluster.require_gpu()
            else:
                devices.choose_device(self._extraction.device)

    @cached_property
    def pinned(self) -> Pinned:
        if self._pinned:
            return self._pinned
        if stored := cache.read_entry(self._pin_name):
            return Pinned.model_validate_json(stored)
        from newkind.backbones.loading.network import load

        # The first download is kept through upgrades, though the hub's branch moves on.
        commit_name = f"{fingerprint(self._backbone.network.model_dump())}.commit"
        commit = (cache.read_entry(commit_name) or b"").decode() or self._backbone.revision
        self._loaded, pinned = load(self._backbone.model_copy(update={"revision": commit}))
        cache.write_entry(commit_name, (pinned.revision or "").encode())
        cache.write_entry(self._pin_name, pinned.model_dump_json().encode())
        return pinned

    @cached_property
    def plan(self) -> Plan:
        if stored := cache.read_entry(self._plan_name):
            return Plan.model_validate_json(stored)
        plan = self._choose()
        cache.write_entry(self._plan_name, plan.model_dump_json().encode())
        return plan

    @cached_property
    def runner(self) -> Runner:
        plan = self.plan
        if self._extraction.precision == "fast" and plan.arithmetic == "fp32":
            tqdm.write(
                f"{self._backbone.model} runs in 32-bit arithmetic, which is several times slower: "
                "no faster form of it gives vectors that are close enough on this machine.",
                sys.stderr,
            )
        if plan.runtime == "torch":
            from newkind.backbones.engines.torch_runner import TorchRunner

            return TorchRunner(self._network(), plan.device, half=plan.arithmetic == "fp16")
        if not self._onnx and (stored := cache.read_entry(self._onnx_name)):
            return OnnxRunner(stored)
        if not self._onnx and self._choose() != plan:
            raise NewkindError(f"The cache is out of date. Delete {cache.cache_folder()}/models.")
        assert self._onnx
        return self._onnx

    def onnx_model(self) -> bytes:
        """The network as one ONNX file: the prepared one, or else its own arithmetic in fp32."""
        if self.plan.runtime == "onnxruntime":
            assert isinstance(self.runner, OnnxRunner)
            return self.runner.model
        from newkind.backbones.onnx.candidates import exact_model

        return exact_model(self._network(), self.pinned.identity.preprocessing)

    def _choose(self) -> Plan:
        device = self._device
        if self._on_cluster_gpus:
            cluster.require_gpu()
        exact = Plan(precision="exact", arithmetic="fp32", runtime="torch", device=device)
        if self._extraction.precision == "exact":
            return exact
        from newkind.backbones.onnx import candidates

        tqdm.write(f"Preparing {self._backbone.model} for this machine, once.", sys.stderr)
        network, preprocessing = self._network(), self.pinned.identity.preprocessing
        if device == "cuda":
            run = cluster.run_on_a_gpu if self._on_cluster_gpus else run_in_batches
            half = Plan(precision="fast", arithmetic="fp16", runtime="torch", device=device)
            return half if candidates.half_keeps_contract(network, preprocessing, run) else exact
        if not (fastest := candidates.fastest_on_cpu(network, preprocessing)):
            return exact
        arithmetic, self._onnx = fastest
        self._loaded = None  # PyTorch's copy of the weights is of no further use.
        cache.write_entry(self._onnx_name, self._onnx.model)
        return Plan(precision="fast", arithmetic=arithmetic, runtime="onnxruntime", device=device)

    def _network(self) -> "Network":
        from newkind.backbones.loading.network import Network, reload

        pinned = self.pinned
        self._loaded = self._loaded or reload(pinned, self._root)
        return Network(self._loaded)

    @cached_property
    def _device(self) -> devices.Device:
        return "cuda" if self._on_cluster_gpus else devices.choose_device(self._extraction.device)

    @property
    def _on_cluster_gpus(self) -> bool:
        return (self._extraction.engine, self._extraction.device) == ("ray", "cuda")

    @property
    def _onnx_name(self) -> str:
        return f"{fingerprint(software(), self.pinned.network, processor())}.onnx"

    @cached_property
    def _pin_name(self) -> str:
        content = weights.checksum(weights.local_files(self._backbone))
        return f"{fingerprint(software(), self._backbone.model_dump(), content)}.pin"

    @cached_property
    def _plan_name(self) -> str:
        if self._on_cluster_gpus:
            hardware = "cluster"
        else:
            hardware = devices.gpu_name() if self._device == "cuda" else processor()
        precision = self._extraction.precision
        return f"{fingerprint(software(), self.pinned.network, precision, hardware)}.plan"
