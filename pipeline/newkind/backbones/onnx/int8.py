"""Linear and convolutional layers in 8-bit integers that stay close to their originals.

Activations are scaled to the range of their own token or image, so no image affects another.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from onnx import TensorProto

from newkind.backbones.onnx.graph import Graph

_MIDDLE = np.uint8(128)  # the level that stands for zero


class Inputs(NamedTuple):
    """What a layer's input held on the calibration images."""

    mean: np.ndarray  # of each channel
    spread: np.ndarray  # of each channel
    shape: tuple[int, ...]


class Linear(NamedTuple):
    """x @ weights + bias."""

    weights: np.ndarray
    bias: np.ndarray

    def rescaled(self, shift: np.ndarray | float, divisor: np.ndarray | float) -> "Linear":
        """The layer whose output is (this one's - shift) / divisor."""
        return Linear(self.weights / divisor, (self.bias - shift) / divisor)


def observe(
    network: torch.nn.Module, layers: Iterable[torch.nn.Module], pixels: np.ndarray
) -> dict[torch.nn.Module, Inputs]:
    """Run the calibration `pixels` through the network, and note what each layer is given."""
    seen = {}

    def note(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        x = inputs[0].movedim(1, -1) if isinstance(layer, torch.nn.Conv2d) else inputs[0]
        rows = x.flatten(0, -2)
        # A few huge tokens must not set the spread: they get a scale of their own.
        lengths = rows.norm(dim=1, keepdim=True) + 1e-12
        rows = rows * (lengths.median() / lengths).clamp(max=1)
        mean = rows.mean(dim=0)
        # The fourth moment sees outliers, and is steadier than a maximum.
        spread = rows.sub_(mean).square_().square_().mean(dim=0) ** 0.25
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


def centred(layer: Linear, seen: Inputs) -> tuple[Linear, np.ndarray]:
    """The same layer for the input (x - seen.mean) / divisor, and that smoothing divisor.

    The mean's share is then exact, in the bias. The layer before can shift and divide for free.
    """
    divisor = smoothing(layer.weights[None], seen.spread)
    bias = layer.bias + _times(seen.mean, layer.weights)
    return Linear(layer.weights * divisor[:, None], bias), divisor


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


def quantise_tokens(graph: Graph, x: str) -> tuple[str, str]:
    """Centred (tokens, in) values as bytes, and each token's (tokens, 1) step."""
    largest = graph("ReduceMax", graph("Abs", x), [1], keepdims=0)
    step = graph("Mul", graph("Max", largest, 1e-12), 1 / 127)
    zero = graph("Expand", _MIDDLE, graph("Shape", step))
    return graph("QuantizeLinear", x, step, zero, axis=0), graph("Unsqueeze", step, [1])


def product(graph: Graph, tokens: tuple[str, str], weights: np.ndarray) -> str:
    """What `quantise_tokens` gave, times (in, out) weights."""
    integers, step = quantise_weights(weights[None])
    return graph("MatMulIntegerToFloat", tokens[0], integers, tokens[1], step, _MIDDLE)


def linear(graph: Graph, x: str, layer: Linear) -> str:
    """A layer that `centred` gave, on its (tokens, in) input."""
    return graph("Add", product(graph, quantise_tokens(graph, x), layer.weights), layer.bias)


def linear_after_activation(graph: Graph, x: str, layer: Linear, seen: Inputs) -> str:
    """A layer on (tokens, in) values that are mostly above zero, so each token moves its zero."""
    divisor = smoothing(layer.weights[None], seen.spread)
    weights = layer.weights * divisor[:, None]
    integers, step, bias = _rounded(weights[None], layer.bias, seen.mean / divisor)
    x = graph("Mul", x, 1 / divisor)
    low = graph("Min", graph("ReduceMin", x, [1], keepdims=0), 0.0)
    high = graph("Max", graph("ReduceMax", x, [1], keepdims=0), 1e-12)
    scale = graph("Div", graph("Sub", high, low), 255.0)
    zero = graph("Round", graph("Div", graph("Neg", low), scale))
    levels = graph("QuantizeLinear", x, scale, graph("Cast", zero, to=TensorProto.UINT8), axis=0)

    # The kernel takes one zero point for all tokens. The rest joins the bias in a rank-2 product.
    scale, zero = graph("Unsqueeze", scale, [1]), graph("Unsqueeze", zero, [1])
    result = graph("MatMulIntegerToFloat", levels, integers, scale, step, _MIDDLE)
    offset = graph("Mul", graph("Sub", float(_MIDDLE), zero), scale)
    with_ones = graph("Pad", offset, [0, 0, 0, 1], 1.0)
    return graph("Gemm", with_ones, np.stack([integers.sum(axis=0) * step, bias]), result)


def linear_on_pixels(graph: Graph, pixels: str, layer: Linear) -> str:
    """A layer on bytes. Faint detail needs finer weights, so a second product adds their error."""
    coarse, step = quantise_weights(layer.weights[None])
    fine, fine_step = quantise_weights((layer.weights - coarse * step)[None])
    return graph(
        "Add",
        graph("MatMulIntegerToFloat", pixels, coarse, 1.0, step),
        graph("MatMulIntegerToFloat", pixels, fine, 1.0, fine_step, "", "", layer.bias),
    )


def convolution(
    graph: Graph, x: str, layer: Linear, mean: np.ndarray, windows: np.ndarray | None
) -> str:
    """A convolution of one image's (positions, in) x, as one product. Values below 0 count as 0.

    ONNX Runtime's own 8-bit convolution also rounds its output, and that costs too much accuracy.
    The weights are (taps, in, out), and `mean` is x's usual row. `windows` holds each output
    position's input positions, with -1 for padding; None takes each position alone.
    """
    integers, step, bias = _rounded(*layer, mean)
    scale = graph("Div", graph("Max", graph("ReduceMax", x, keepdims=0), 1e-12), 255.0)
    levels = graph("QuantizeLinear", x, scale)
    if windows is not None:
        padded = graph("Concat", levels, np.zeros((1, len(mean)), np.uint8), axis=0)
        levels = graph("Flatten", graph("Gather", padded, windows))
    return graph("MatMulIntegerToFloat", levels, integers, scale, step, "", "", bias)


def _rounded(
    weights: np.ndarray, bias: np.ndarray, mean: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`quantise_weights`, and a bias that cancels its error on the mean input.

    This is the bias correction of Nagel et al. (2019).
    """
    integers, step = quantise_weights(weights)
    error = (weights - (integers * step).reshape(weights.shape)).sum(axis=0)
    return integers, step, bias + _times(mean, error)


def _times(row: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (row[:, None] * weights).sum(axis=0)  # BLAS's sum would vary with its threads
