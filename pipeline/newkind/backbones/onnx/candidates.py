"""The faster ways to run a network, and the contract that one must keep to be used."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
import torch

from newkind.backbones.engines.batches import Runner, run_padded
from newkind.backbones.engines.torch_runner import TorchRunner, one_thread
from newkind.backbones.loading.network import Network
from newkind.backbones.onnx.graph import LARGEST_MODEL, OPSET
from newkind.backbones.onnx.probes import probe_pixels
from newkind.backbones.onnx.resnet import build_resnet, is_plain_resnet
from newkind.backbones.onnx.runner import OnnxRunner
from newkind.backbones.onnx.vit import build_vit, is_plain_vit
from newkind.backbones.preprocessing import Preprocessing

MEDIAN_COSINE = 0.997
WORST_COSINE = 0.99

Builder = Callable[[Network, np.ndarray], bytes]

_log = logging.getLogger(__name__)


def cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1) + 1e-30)


def keeps_contract(vectors: np.ndarray, exact: np.ndarray) -> bool:
    similarity = cosines(vectors, exact)
    return bool(np.median(similarity) >= MEDIAN_COSINE and similarity.min() >= WORST_COSINE)


def fastest_on_cpu(
    network: Network, preprocessing: Preprocessing
) -> tuple[Literal["int8", "fp32"], OnnxRunner] | None:
    """The fastest ONNX model that keeps the contract on this machine, and its arithmetic."""
    calibration = probe_pixels(preprocessing, "calibration")
    checked, exact = _reference(network, preprocessing)
    for arithmetic, build in _candidates(network):
        try:
            with one_thread():  # so that the model's bits do not follow the number of cores
                runner = OnnxRunner(build(network, calibration))
            vectors = run_padded(runner, checked)
        except MemoryError:
            raise
        except Exception as error:  # Some networks use operations that ONNX lacks.
            _log.info("No %s model for ONNX Runtime: %s", arithmetic, error)
            continue
        if keeps_contract(vectors, exact):
            return arithmetic, runner
    return None


def exact_model(network: Network, preprocessing: Preprocessing) -> bytes:
    """The network in fp32 and standard operators. Raises whatever stands in the way."""
    if 4 * _size(network) >= LARGEST_MODEL:
        raise ValueError("its weights pass the 2 GB that one ONNX file can hold")
    checked, exact = _reference(network, preprocessing)
    runner = OnnxRunner(_export(network, checked))
    if not keeps_contract(run_padded(runner, checked), exact):
        raise ValueError("its ONNX form gives other vectors")
    return runner.model


def half_keeps_contract(
    network: Network, preprocessing: Preprocessing, run: Callable[[Runner, np.ndarray], np.ndarray]
) -> bool:
    """Whether half precision will do on the GPU that `run` uses."""
    checked, exact = _reference(network, preprocessing)
    return keeps_contract(run(TorchRunner(network, "cuda", half=True), checked), exact)


def _reference(network: Network, preprocessing: Preprocessing) -> tuple[np.ndarray, np.ndarray]:
    pixels = probe_pixels(preprocessing, "check")
    return pixels, network(torch.from_numpy(pixels)).numpy()


def _candidates(network: Network) -> Iterator[tuple[Literal["int8", "fp32"], Builder]]:
    size = _size(network)
    if is_plain_vit(network) and size < LARGEST_MODEL:
        yield "int8", build_vit
    if is_plain_resnet(network):
        yield "int8", build_resnet
    if 4 * size < LARGEST_MODEL:
        yield "fp32", _export


def _size(network: Network) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def _export(network: Network, examples: np.ndarray) -> bytes:
    model = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of each shape that it fixes.
        inputs = (torch.from_numpy(examples[:1]),)
        options = {"dynamo": False, "input_names": ["pixels"], "opset_version": OPSET}
        torch.onnx.export(network, inputs, model, **options)  # type: ignore[arg-type]
    return model.getvalue()
