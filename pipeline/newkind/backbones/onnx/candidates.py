"""The faster ways to run a network, and the contract that one must keep to be used."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np
import torch

from newkind.backbones.engines.batches import Outputs, Runner, run_in_batches
from newkind.backbones.engines.torch_runner import TorchRunner, one_thread
from newkind.backbones.inner import CELLS
from newkind.backbones.loading.architectures import ResNet
from newkind.backbones.loading.network import Network
from newkind.backbones.onnx.floating import traced
from newkind.backbones.onnx.graph import LARGEST_MODEL
from newkind.backbones.onnx.probes import probe_pixels
from newkind.backbones.onnx.resnet import build_resnet
from newkind.backbones.onnx.runner import OnnxRunner
from newkind.backbones.onnx.vit import build_vit
from newkind.backbones.preprocessing import Preprocessing

MEDIAN_COSINE = 0.997
WORST_COSINE = 0.995  # 0.99 is promised, and the worst of many images is worse than that of 24

_log = logging.getLogger(__name__)


def cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1) + 1e-30)


def keeps_contract(outputs: Outputs, exact: Outputs) -> bool:
    """Whether the last layer, and each inner one on each grid, is as close as `fast` promises."""

    def views(last: np.ndarray, *inner: np.ndarray) -> list[np.ndarray]:
        pooled = (layer[:, slice(*cells)] for layer in inner for cells in CELLS.values())
        return [last, *(vectors.reshape(len(last), -1) for vectors in pooled)]

    return all(
        np.median(similarity) >= MEDIAN_COSINE and similarity.min() >= WORST_COSINE
        for similarity in map(cosines, views(*outputs), views(*exact))
    )


def fastest_on_cpu(
    network: Network, preprocessing: Preprocessing
) -> tuple[Literal["int8", "fp32"], OnnxRunner] | None:
    """The fastest ONNX model that keeps the contract on this machine, and its arithmetic."""
    checked, exact = _reference(network, preprocessing)
    for arithmetic, build in _candidates(network, probe_pixels(preprocessing, "calibration")):
        try:
            with one_thread():  # so that the model's bits do not follow the number of cores
                runner = OnnxRunner(build())
            outputs = run_in_batches(runner, checked)
        except MemoryError:
            raise
        except Exception as error:  # Some networks use operations that ONNX lacks.
            _log.info("No %s model for ONNX Runtime: %s", arithmetic, error)
            continue
        if keeps_contract(outputs, exact):
            return arithmetic, runner
    return None


def exact_model(network: Network, preprocessing: Preprocessing) -> bytes:
    """The network in fp32 and standard operators. Raises whatever stands in the way."""
    if 4 * _size(network) >= LARGEST_MODEL:
        raise ValueError("its weights pass the 2 GB that one ONNX file can hold")
    checked, exact = _reference(network, preprocessing)
    runner = OnnxRunner(traced(network, torch.from_numpy(checked[:1])))
    if not keeps_contract(run_in_batches(runner, checked), exact):
        raise ValueError("its ONNX form gives other vectors")
    return runner.model


def half_keeps_contract(
    network: Network, preprocessing: Preprocessing, run: Callable[[Runner, np.ndarray], Outputs]
) -> bool:
    """Whether half precision will do on the GPU that `run` uses."""
    checked, exact = _reference(network, preprocessing)
    return keeps_contract(run(TorchRunner(network, "cuda", half=True), checked), exact)


def _reference(network: Network, preprocessing: Preprocessing) -> tuple[np.ndarray, Outputs]:
    pixels = probe_pixels(preprocessing, "check")
    return pixels, [output.numpy() for output in network(torch.from_numpy(pixels))]


def _candidates(
    network: Network, calibration: np.ndarray
) -> Iterator[tuple[Literal["int8", "fp32"], Callable[[], bytes]]]:
    size, parts = _size(network), network.parts
    if parts and size < LARGEST_MODEL:
        build: Callable[..., bytes] = build_resnet if isinstance(parts, ResNet) else build_vit
        for kept in range(
            3
        ):  # Early layers see the faintest detail, and suffer most from rounding.
            yield "int8", partial(build, network, parts, calibration, kept)
    if 4 * size < LARGEST_MODEL:
        yield "fp32", partial(traced, network, torch.from_numpy(calibration[:1]))


def _size(network: Network) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
