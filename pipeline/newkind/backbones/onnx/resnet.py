"""timm's plain ResNets as an ONNX graph for one image, with all but the stem in 8 bits."""

from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from torch.nn.utils import fuse_conv_bn_eval

from newkind.backbones.loading.network import Network
from newkind.backbones.onnx import int8
from newkind.backbones.onnx.graph import Graph

_PLAIN_PARTS = {
    *("ResNet", "BasicBlock", "Bottleneck", "Sequential", "Conv2d", "BatchNorm2d", "ReLU"),
    *("MaxPool2d", "SelectAdaptivePool2d", "AdaptiveAvgPool2d", "Flatten", "Identity"),
}


def is_plain_resnet(network: Network) -> bool:
    tower: Any = network.tower
    return (
        type(tower).__module__ == "timm.models.resnet"
        and isinstance(tower.conv1, torch.nn.Conv2d)
        and all(type(part).__name__ in _PLAIN_PARTS for part in tower.modules())
        and all(getattr(part, "groups", 1) == 1 for part in tower.modules())
    )


def build_resnet(network: Network, calibration: np.ndarray) -> bytes:
    tower: Any = network.tower
    blocks = [*tower.layer1, *tower.layer2, *tower.layer3, *tower.layer4]
    layers = [m for block in blocks for m in block.modules() if isinstance(m, torch.nn.Conv2d)]
    seen = int8.observe(network, layers, calibration)
    graph = Graph()

    def convolve(x: str, layer: Any, norm: Any) -> str:
        fused: Any = fuse_conv_bn_eval(layer, norm)
        weights = fused.weight.detach().permute(2, 3, 1, 0).flatten(0, 1).numpy()
        windows = _windows(layer, *seen[layer].shape[:2])
        return int8.convolution(
            graph, x, weights, fused.bias.detach().numpy(), seen[layer], windows
        )

    x = _stem(graph, network)
    for block in blocks:
        y = convolve(x, block.conv1, block.bn1)
        y = convolve(graph("Relu", y), block.conv2, block.bn2)
        if hasattr(block, "conv3"):
            y = convolve(graph("Relu", y), block.conv3, block.bn3)
        shortcut = x if block.downsample is None else convolve(x, *block.downsample)
        x = graph("Relu", graph("Add", y, shortcut))
    return graph.backbone((1, *calibration.shape[1:]), graph("ReduceMean", x, [0]))


def _stem(graph: Graph, network: Network) -> str:
    """Pixels to (positions, channels), in floating point: faint detail does not survive 8 bits."""
    tower: Any = network.tower
    fused: Any = fuse_conv_bn_eval(tower.conv1, tower.bn1)
    x = graph("Cast", graph("Transpose", "pixels", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    x = graph("Sub", x, network.mean)
    kernel, bias = fused.weight.detach() / network.std, fused.bias.detach()
    x = graph("Conv", x, kernel, bias, strides=fused.stride, pads=fused.padding * 2)
    x = graph("MaxPool", graph("Relu", x), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    return graph("Reshape", graph("Transpose", x, perm=[0, 2, 3, 1]), [-1, fused.out_channels])


def _windows(layer: Any, height: int, width: int) -> np.ndarray:
    """(output positions, taps): the input position under each tap, or -1 outside the image."""
    numbers = torch.arange(1.0, height * width + 1).view(1, 1, height, width)
    geometry = layer.kernel_size, layer.dilation, layer.padding, layer.stride
    return torch.nn.functional.unfold(numbers, *geometry)[0].T.int().numpy() - 1
