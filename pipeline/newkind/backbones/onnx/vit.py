"""A plain vision transformer as an ONNX graph, with its linear layers in 8 bits."""

from typing import Any

import numpy as np
import torch

from newkind.backbones.inner import pooling
from newkind.backbones.loading.architectures import Block, Transformer
from newkind.backbones.loading.network import Network, Normalise
from newkind.backbones.onnx import int8
from newkind.backbones.onnx.floating import traced
from newkind.backbones.onnx.graph import Graph
from newkind.backbones.onnx.int8 import Linear

_ENOUGH_TOKENS = 128  # in one image, to repay reading the weights for it alone
_QUICK_GELU = 1.702  # x * sigmoid(1.702 * x)


def build_vit(network: Network, parts: Transformer, calibration: np.ndarray, kept: int) -> bytes:
    """The model, from (images, height, width, 3) bytes to the outputs that `network` gives.

    The first `kept` quarters of the blocks stay in floating point.
    """
    layers = [layer for b in parts.blocks for layer in (b.attention, b.out, b.up, b.down)]
    builder = _Builder(parts, int8.observe(network, layers, calibration))
    graph, inner = builder.graph, []
    cells = pooling(*parts.grid, parts.leading)
    x = builder.norm(builder.tokens(network.normalise), parts.first_norm)
    for number, block in enumerate(parts.blocks):
        if number < len(parts.blocks) * kept // 4:
            x = builder.unrounded(x, block)
        else:
            class_token_only = block is parts.blocks[-1] and not parts.averages
            x = builder.mlp(builder.attention(x, block, class_token_only), block)
        if block.module in parts.inner:
            inner.append(graph("MatMul", cells, builder.by_image(x)))
    x = builder.norm(x, parts.last_norm)
    if parts.averages:
        x = graph("MatMul", cells[0], builder.by_image(x))
    x = builder.norm(x, parts.pooled_norm)
    if parts.projection is not None:
        x = graph("MatMul", x, parts.projection)
    images = 1 if kept or builder.length >= _ENOUGH_TOKENS else "images"
    return graph.backbone((images, *calibration.shape[1:]), [x, *inner])


class _Builder:
    """Tokens travel as (images * tokens, width) rows."""

    def __init__(self, parts: Transformer, seen: dict[Any, int8.Inputs]) -> None:
        self.graph, self.parts, self.seen = Graph(), parts, seen
        self.length, self.width = parts.offsets.shape

    def tokens(self, normalise: Normalise) -> str:
        graph, patches = self.graph, self.parts.patches
        (rows, columns), (high, wide) = self.parts.grid, patches.kernel_size
        x = graph("Slice", "pixels", [0, 0], [rows * high, columns * wide], [1, 2])
        x = graph("Reshape", x, [-1, high, columns, wide * 3])
        x = graph("Transpose", x, perm=[0, 2, 1, 3])
        x = graph("Reshape", x, [-1, rows * columns, high * wide * 3])
        kernel = patches.weight / normalise.std
        bias = _bias(patches.bias, len(kernel)) - (kernel * normalise.mean).sum((1, 2, 3)).numpy()
        layer = Linear(kernel.permute(2, 3, 1, 0).flatten(0, 2).numpy(), bias)
        x = int8.linear_on_pixels(graph, x, layer)
        x = graph("Pad", x, [0, self.parts.leading, 0, 0, 0, 0])
        return self._as_rows(graph("Add", x, self.parts.offsets))

    def attention(self, x: str, block: Block, class_token_only: bool) -> str:
        graph, seen = self.graph, self.seen
        joint, divisor = int8.centred(_linear(*block.qkv), seen[block.attention])
        normed = self.norm(x, block.attention_norm, seen[block.attention].mean, divisor)
        query, key, value = map(Linear, np.hsplit(joint.weights, 3), np.split(joint.bias, 3))
        out = _linear(block.out.weight, block.out.bias, block.attention_scale)
        out, divisor = int8.centred(out, seen[block.out])
        value = value.rescaled(seen[block.out].mean, divisor)  # averaging keeps a shift and a scale

        tokens = asking = int8.quantise_tokens(graph, normed)
        if class_token_only:
            x, asking = self._class_token(x), int8.quantise_tokens(graph, self._class_token(normed))
        mixed = graph(
            "MultiHeadAttention",
            self.by_image(int8.product(graph, asking, query.weights), class_token_only),
            self.by_image(int8.product(graph, tokens, key.weights)),
            self.by_image(int8.product(graph, tokens, value.weights)),
            np.concatenate([query.bias, key.bias, value.bias]),
            num_heads=block.attention.num_heads,
        )
        return graph("Add", x, int8.linear(graph, self._as_rows(mixed), out))

    def mlp(self, x: str, block: Block) -> str:
        graph, seen = self.graph, self.seen[block.down]
        up, divisor = int8.centred(_linear(block.up.weight, block.up.bias), self.seen[block.up])
        normed = self.norm(x, block.mlp_norm, self.seen[block.up].mean, divisor)
        down = _linear(block.down.weight, block.down.bias, block.mlp_scale)
        if type(block.activation).__name__ == "QuickGELU":
            # With its factor moved into the weights on both sides, it is one quick pass.
            hidden = int8.linear(graph, normed, up.rescaled(0, 1 / _QUICK_GELU))
            hidden = graph("QuickGelu", hidden, alpha=1.0)
            down = down._replace(weights=down.weights / _QUICK_GELU)
            seen = seen._replace(mean=seen.mean * _QUICK_GELU)
        else:
            kind = getattr(block.activation, "approximate", "none")
            hidden = graph("Gelu", int8.linear(graph, normed, up), approximate=kind)
        return graph("Add", x, int8.linear_after_activation(graph, hidden, down, seen))

    def unrounded(self, x: str, block: Block) -> str:
        model = traced(block.module, self.parts.offsets[None])
        return self._as_rows(*self.graph.include(model, self.by_image(x)))

    def norm(self, x: str, layer: Any, shift: Any = 0, divisor: Any = 1) -> str:
        """(layer(x) - shift) / divisor."""
        if isinstance(layer, torch.nn.Identity):
            return x
        own = Linear(layer.weight.numpy(), _bias(layer.bias, self.width))
        return self.graph("LayerNormalization", x, *own.rescaled(shift, divisor), epsilon=layer.eps)

    def by_image(self, x: str, one_token: bool = False) -> str:
        return self.graph("Reshape", x, [-1, 1 if one_token else self.length, self.width])

    def _as_rows(self, x: str) -> str:
        return self.graph("Reshape", x, [-1, self.width])

    def _class_token(self, x: str) -> str:
        return self.graph("Gather", self.by_image(x), 0, axis=1)


def _linear(weight: torch.Tensor, bias: torch.Tensor | None, scale: Any = None) -> Linear:
    """A PyTorch layer's parameters, with the LayerScale that may follow it."""
    gamma = np.asarray(getattr(scale, "gamma", np.float32(1)))
    return Linear(weight.T.numpy() * gamma, _bias(bias, len(weight)) * gamma)


def _bias(bias: torch.Tensor | None, width: int) -> np.ndarray:
    return np.zeros(width, np.float32) if bias is None else bias.numpy()
