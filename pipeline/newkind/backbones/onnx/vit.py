"""open_clip's vision transformer as an ONNX graph, with its linear layers in 8 bits."""

from typing import Any

import numpy as np
import torch
from onnx import TensorProto

from newkind.backbones.loading.network import Network
from newkind.backbones.onnx import int8
from newkind.backbones.onnx.graph import Graph


def is_plain_vit(network: Network) -> bool:
    """Whether the tower is the standard kind, which pools its class token."""
    tower: Any = network.tower
    return (
        type(tower).__module__ == "open_clip.transformer"
        and tower.attn_pool is None
        and tower.pool_type == "tok"
        and all(isinstance(b.ls_1, torch.nn.Identity) for b in tower.transformer.resblocks)
        and all(type(b).__name__ == "ResidualAttentionBlock" for b in tower.transformer.resblocks)
    )


def build_vit(network: Network, calibration: np.ndarray) -> bytes:
    tower: Any = network.tower
    layers = [
        layer
        for block in tower.transformer.resblocks
        for layer in (block.attn, block.attn.out_proj, block.mlp.c_fc, block.mlp.c_proj)
    ]
    builder = _Builder(tower, int8.observe(network, layers, calibration))
    graph = builder.graph
    x = builder.norm(builder.tokens(network), tower.ln_pre)
    for block in tower.transformer.resblocks:
        x = builder.block(x, block, last=block is tower.transformer.resblocks[-1])
    output = graph("MatMul", builder.norm(x, tower.ln_post), tower.proj)
    return graph.backbone(("images", *calibration.shape[1:]), output)


class _Builder:
    """Tokens travel as (batch * tokens, width) rows."""

    def __init__(self, tower: Any, seen: dict[Any, int8.Inputs]) -> None:
        self.graph, self.tower, self.seen = Graph(), tower, seen
        self.width, self.length = tower.conv1.out_channels, len(tower.positional_embedding)

    def tokens(self, network: Network) -> str:
        """Patches as one product, in floating point: faint detail does not survive 8 bits."""
        graph, tower = self.graph, self.tower
        (rows, columns), (high, wide) = tower.grid_size, tower.patch_size
        x = graph("Slice", "pixels", [0, 0], [rows * high, columns * wide], [1, 2])
        x = graph("Reshape", x, [-1, high, columns, wide * 3])
        x = graph("Reshape", graph("Transpose", x, perm=[0, 2, 1, 3]), [-1, high * wide * 3])
        x = graph("Cast", x, to=TensorProto.FLOAT)
        x = graph("Sub", x, network.mean.flatten().repeat(high * wide))
        kernel = (tower.conv1.weight / network.std).permute(2, 3, 1, 0).flatten(0, 2)
        x = self._by_image(graph("MatMul", x, kernel), rows * columns)
        x = graph("Pad", x, [0, 1, 0, 0, 0, 0])  # a place for the class token
        added = tower.positional_embedding.clone()
        added[0] += tower.class_embedding
        return self._as_rows(graph("Add", x, added))

    def block(self, x: str, block: Any, last: bool) -> str:
        """Only the class token is read after the last block, so only it is computed there."""
        graph, attention = self.graph, block.attn
        normed = self.norm(x, block.ln_1)
        weights, bias = attention.in_proj_weight.T.numpy(), attention.in_proj_bias.numpy()
        joint = int8.linear(graph, normed, weights, bias, self.seen[attention])
        query, key, value = (
            graph("Slice", joint, [part * self.width], [(part + 1) * self.width], [1])
            for part in range(3)
        )
        if last:
            x, query = self._class_token(x), self._class_token(query)
        query = self._by_image(query, 1 if last else self.length)
        key, value = self._by_image(key, self.length), self._by_image(value, self.length)
        mixed = graph("MultiHeadAttention", query, key, value, num_heads=attention.num_heads)
        x = graph("Add", x, self._linear(self._as_rows(mixed), attention.out_proj, last))

        hidden = self._linear(self.norm(x, block.ln_2), block.mlp.c_fc, last)
        if type(block.mlp.gelu).__name__ == "QuickGELU":
            hidden = graph("QuickGelu", hidden, alpha=1.702)
        else:
            hidden = graph("Gelu", hidden, approximate=block.mlp.gelu.approximate)
        return graph("Add", x, self._linear(hidden, block.mlp.c_proj, last))

    def norm(self, x: str, layer: Any) -> str:
        if isinstance(layer, torch.nn.Identity):
            return x
        return self.graph("LayerNormalization", x, layer.weight, layer.bias, epsilon=layer.eps)

    def _linear(self, x: str, layer: Any, exact: bool) -> str:
        weights, bias = layer.weight.T.numpy(), layer.bias.numpy()
        if exact:
            return self.graph("Gemm", x, weights, bias)
        return int8.linear(self.graph, x, weights, bias, self.seen[layer])

    def _by_image(self, x: str, tokens: int) -> str:
        return self.graph("Reshape", x, [-1, tokens, self.width])

    def _as_rows(self, x: str) -> str:
        return self.graph("Reshape", x, [-1, self.width])

    def _class_token(self, x: str) -> str:
        return self.graph("Gather", self._by_image(x, self.length), 0, axis=1)
