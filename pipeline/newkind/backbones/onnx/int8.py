"""Linear and convolutional layers in 8-bit integers that stay close to their originals.

Activations are scaled to the range of their own token or image, so no image affects another.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from onnx import TensorProto

from newkind.backbones.onnx.graph import Graph


class Inputs(NamedTuple):
    """What a layer's input held on the calibration images."""

    mean: np.ndarray  # of each channel
    spread: np.ndarray  # of each channel
    shape: tuple[int, ...]


def observe(
    network: torch.nn.Module, layers: Iterable[torch.nn.Module], pixels: np.ndarray
) -> dict[torch.nn.Module, Inputs]:
    seen = {}

    def note(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        x = inputs[0].movedim(1, -1) if isinstance(layer, torch.nn.Conv2d) else inputs[0]
        rows = x.flatten(0, -2)
        # A few huge tokens must not set the spread: they get a scale of their own.
        lengths = rows.norm(dim=1, keepdim=True) + 1e-12
        rows = rows * (lengths.median() / lengths).clamp(max=1)
        mean = rows.mean(dim=0)
        # The fourth moment sees outliers, and is steadier than a maximum.
        spread = (rows - mean).square().square().mean(dim=0) ** 0.25
        seen[layer] = Inputs(mean.numpy(), spread.numpy(), tuple(x.shape[1:]))

    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    try:
        network(torch.from_numpy(pixels))
    finally:
        for hook in hooks:
            hook.remove()
    return seen


def smoothing(weights: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """A divisor for each input channel that shares its outliers evenly with the weights.

    This is the idea of SmoothQuant (Xiao et al., 2023). `weights` is (taps, in, out).
    """
    sizes = np.sqrt(np.square(weights).mean(axis=(0, 2)))
    # The floors cover channels that are unused, or that the calibration images left silent.
    spread = spread + 0.5 * np.median(spread) + 1e-12
    return np.sqrt(spread / (sizes + 0.1 * np.median(sizes) + 1e-12))


def quantise_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(taps, in, out) weights as (taps * in, out) integers, and the step of each column.

    AVX2 adds two neighbouring products of bytes in 16 bits, and saturates. That cannot happen if
    neighbours sum to 128 at most, which leaves finer steps than 7-bit weights have.
    """
    pairs = np.abs(weights[:, 0::2] + weights[:, 1::2]).max(axis=(0, 1))
    step = np.maximum(np.maximum(pairs, np.abs(weights).max(axis=(0, 1))) / 126, 1e-12)
    # Each tap takes over the rounding error of the one before, so errors cancel on smooth images.
    totals = np.rint(np.cumsum(weights / step, axis=0))
    integers = np.diff(totals, axis=0, prepend=np.float32(0)).astype(np.int8)
    return integers.reshape(-1, len(step)), step


def linear(graph: Graph, x: str, weights: np.ndarray, bias: np.ndarray, seen: Inputs) -> str:
    """x @ weights + bias, for (tokens, in) x."""
    divisor = smoothing(weights[None], seen.spread)
    integers, step = quantise_weights((weights * divisor[:, None])[None])
    # The mean's share is exact, in the bias; only what is left meets rounded weights.
    x = graph("Mul", graph("Sub", x, seen.mean), 1 / divisor)
    bias = bias + (seen.mean[:, None] * weights).sum(axis=0)  # BLAS's sum varies with its threads

    low = graph("Min", graph("ReduceMin", x, [1], keepdims=0), 0.0)
    high = graph("Max", graph("ReduceMax", x, [1], keepdims=0), 1e-12)
    scale = graph("Div", graph("Sub", high, low), 255.0)
    zero = graph("Round", graph("Div", graph("Neg", low), scale))
    levels = graph("QuantizeLinear", x, scale, graph("Cast", zero, to=TensorProto.UINT8), axis=0)

    # The kernel takes one zero point for all tokens. The rest joins the bias in a rank-2 product.
    product = graph("MatMulIntegerToFloat", levels, integers, 1.0, step, np.uint8(128))
    scale, zero = graph("Unsqueeze", scale, [1]), graph("Unsqueeze", zero, [1])
    offset = graph("Mul", graph("Sub", 128.0, zero), scale)
    with_ones = graph("Pad", offset, [0, 0, 0, 1], 1.0)
    columns = np.stack([integers.sum(axis=0) * step, bias])
    return graph("Gemm", with_ones, columns, graph("Mul", product, scale))


def convolution(
    graph: Graph, x: str, weights: np.ndarray, bias: np.ndarray, seen: Inputs, windows: np.ndarray
) -> str:
    """A convolution of one image's (positions, in) x, which is never negative, as one product.

    ONNX Runtime's own 8-bit convolution also rounds its output, and that costs too much accuracy.
    `windows` holds each output position's input positions, with -1 for padding.
    """
    divisor = smoothing(weights, seen.spread)
    integers, step = quantise_weights(weights * divisor[:, None])
    x = graph("Mul", x, 1 / divisor)
    scale = graph("Div", graph("Max", graph("ReduceMax", x, keepdims=0), 1e-12), 255.0)
    levels = graph("QuantizeLinear", x, scale)
    padded = graph("Concat", levels, np.zeros((1, len(divisor)), np.uint8), axis=0)
    patches = graph("Flatten", graph("Gather", padded, windows))
    return graph("MatMulIntegerToFloat", patches, integers, scale, step, "", "", bias)
