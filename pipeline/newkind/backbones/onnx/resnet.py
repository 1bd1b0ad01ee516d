"""A plain ResNet as an ONNX graph for one image, with its residual blocks in 8 bits.

The stem stays in floating point, since faint detail does not survive 8 bits. So does the head.
"""

from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from newkind.backbones.inner import pooling
from newkind.backbones.loading.architectures import ResNet
from newkind.backbones.loading.network import Network
from newkind.backbones.onnx import int8
from newkind.backbones.onnx.floating import traced
from newkind.backbones.onnx.graph import Graph


def build_resnet(network: Network, parts: ResNet, calibration: np.ndarray, kept: int) -> bytes:
    """The model, from (1, height, width, 3) bytes to the outputs that `network` gives.

    The first `kept` of the four layers stay in floating point too.
    """
    layers = [m for layer in parts.layers for m in layer.modules() if isinstance(m, nn.Conv2d)]
    builder = _Builder(int8.observe(network, layers, calibration))
    graph, inner = builder.graph, []
    stem = nn.Sequential(network.normalise, *parts.stem)
    example = torch.from_numpy(calibration[:1])

    def as_rows(planes: str) -> str:
        return graph("Reshape", graph("Transpose", planes, perm=[0, 2, 3, 1]), [-1, maps.shape[1]])

    (planes,) = graph.include(traced(stem, example), "pixels")
    maps = stem(example)  # It follows the graph through the network, for the shapes.
    x = as_rows(planes)
    for number, layer in enumerate(parts.layers):
        before, maps = maps, layer(maps)
        if number < kept:
            (planes,) = graph.include(traced(layer, before), planes)
            x = as_rows(planes)
        else:
            x = reduce(builder.block, layer, x)
        if layer in parts.inner:
            inner.append(graph("Unsqueeze", graph("MatMul", pooling(*maps.shape[2:]), x), [0]))
    x = graph("Reshape", graph("Transpose", x), list(maps.shape))
    return graph.backbone(example.shape, [*graph.include(traced(parts.head, maps), x), *inner])


class _Builder:
    """A feature map travels as (positions, channels) rows."""

    def __init__(self, seen: dict[Any, int8.Inputs]) -> None:
        self.graph, self.seen = Graph(), seen

    def block(self, x: str, block: Any) -> str:
        graph, shortcut = self.graph, x
        steps = [(block.conv1, block.bn1), (block.conv2, block.bn2)]
        steps += [(block.conv3, block.bn3)] if hasattr(block, "conv3") else []
        # CLIP's ResNets halve a map by averaging: before the last convolution, and in the shortcut.
        halves = isinstance(getattr(block, "avgpool", None), nn.AvgPool2d)
        if block.downsample is not None:
            *_, layer, norm = block.downsample
            shortcut = self._convolved(self._halved(x, layer) if halves else x, [(layer, norm)])
        return graph("Relu", graph("Add", self._convolved(x, steps, halves), shortcut))

    def _convolved(self, x: str, steps: list[tuple[Any, Any]], halves: bool = False) -> str:
        """Convolutions with their batch norms. Quantising is the ReLU between them."""
        fused: list[Any] = [fuse_conv_bn_eval(*step) for step in steps]
        kernels = [f.weight.detach().permute(2, 3, 1, 0).flatten(0, 1).numpy() for f in fused]
        layers = [layer for layer, _ in steps]
        seen = [self.seen[layer] for layer in layers]
        # The levels start at zero, so a channel's mean takes up range as its spread does.
        divisors = list(map(int8.smoothing, kernels, (s.mean + s.spread for s in seen)))
        x = self.graph("Mul", x, 1 / divisors[0])
        for n, layer in enumerate(layers):
            last = layer is layers[-1]
            if halves and last:
                x = self._halved(self.graph("Relu", x), layer)
            following = 1 if last else divisors[n + 1]  # Each smooths the input of the next.
            smoothed = int8.Linear(
                kernels[n] * divisors[n][:, None], fused[n].bias.detach().numpy()
            )
            x = int8.convolution(
                self.graph,
                x,
                smoothed.rescaled(0, following),
                seen[n].mean / divisors[n],
                _windows(layer, *seen[n].shape[:2]),
            )
        return x

    def _halved(self, x: str, reader: Any) -> str:
        """The means of 2 x 2 positions, as the convolution `reader` takes them."""
        height, width, channels = self.seen[reader].shape
        x = self.graph("Reshape", x, [height, 2, width, 2, channels])
        return self.graph("Reshape", self.graph("ReduceMean", x, [1, 3]), [-1, channels])


def _windows(layer: Any, height: int, width: int) -> np.ndarray | None:
    """(output positions, taps): the input position under each tap, or -1 outside the image."""
    if layer.kernel_size == layer.stride == (1, 1):
        return None
    numbers = torch.arange(1.0, height * width + 1).view(1, 1, height, width)
    geometry = layer.kernel_size, layer.dilation, layer.padding, layer.stride
    return torch.nn.functional.unfold(numbers, *geometry)[0].T.int().numpy() - 1
