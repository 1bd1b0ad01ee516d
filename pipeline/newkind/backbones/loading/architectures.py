"""The parts of a plain ResNet or vision transformer, under one set of names for both libraries.

These two kinds of network have inner layers that a view can name, and an 8-bit form.
"""

from typing import Any, NamedTuple

import torch
from torch import nn

INNER_LAYERS = 3

_RESNET_PARTS = {
    *("ResNet", "ModifiedResNet", "BasicBlock", "Bottleneck", "Sequential", "Conv2d"),
    *("BatchNorm2d", "ReLU", "MaxPool2d", "SelectAdaptivePool2d", "AdaptiveAvgPool2d", "Flatten"),
    "Identity",
}
_CLIP_RESNET_PARTS = _RESNET_PARTS | {"AvgPool2d", "AttentionPool2d", "Linear"}
_VIT_PARTS = {
    *("VisionTransformer", "Transformer", "ResidualAttentionBlock", "Block", "PatchEmbed", "Mlp"),
    *("Attention", "LayerScale", "LayerNorm", "GELU", "QuickGELU", "Linear", "Conv2d", "Dropout"),
    *("Sequential", "ModuleList", "Identity"),
}


class ResNet(NamedTuple):
    stem: list[nn.Module]
    layers: list[nn.Sequential]  # four, each a run of residual blocks
    head: nn.Module

    @property
    def inner(self) -> list[nn.Module]:
        return list(self.layers[:INNER_LAYERS])


class Block(NamedTuple):
    """x += scale * out(attention(norm(x))), then x += scale * down(activation(up(norm(x))))."""

    module: nn.Module
    attention_norm: Any
    attention: Any
    qkv: tuple[torch.Tensor, torch.Tensor]  # weights and bias
    out: Any
    attention_scale: Any
    mlp_norm: Any
    up: Any
    activation: Any
    down: Any
    mlp_scale: Any


class Transformer(NamedTuple):
    patches: Any  # the convolution that embeds them
    grid: tuple[int, int]  # rows and columns of patches
    offsets: torch.Tensor  # (tokens, width): the class and register tokens, and the positions
    first_norm: Any
    blocks: list[Block]
    last_norm: Any
    averages: bool  # whether it pools the patches, and not the class token
    pooled_norm: Any
    projection: torch.Tensor | None

    @property
    def leading(self) -> int:
        """How many class and register tokens come before the patches."""
        return len(self.offsets) - self.grid[0] * self.grid[1]

    @property
    def inner(self) -> list[nn.Module]:
        """The blocks that end the first three quarters of the network."""
        ends = (len(self.blocks) * quarter // 4 for quarter in range(1, INNER_LAYERS + 1))
        return [self.blocks[end - 1].module for end in ends]


def architecture(tower: Any) -> ResNet | Transformer | None:
    """The parts of an image tower, or None if it is of another kind or has unusual parts."""
    readers: dict[str, Any] = {
        "timm.models.resnet": (_timm_resnet, _RESNET_PARTS),
        "open_clip.modified_resnet": (_clip_resnet, _CLIP_RESNET_PARTS),
        "timm.models.vision_transformer": (_timm_transformer, _VIT_PARTS),
        "open_clip.transformer": (_clip_transformer, _VIT_PARTS),
    }
    read, usual = readers.get(type(tower).__module__, (None, set()))
    plain = all(
        type(part).__name__ in usual and getattr(part, "groups", 1) == 1 for part in tower.modules()
    )
    return read(tower) if plain else None


def _layers(tower: Any) -> list[nn.Sequential]:
    return [tower.layer1, tower.layer2, tower.layer3, tower.layer4]


def _timm_resnet(tower: Any) -> ResNet:
    stem = [tower.conv1, tower.bn1, tower.act1, tower.maxpool]
    return ResNet(stem, _layers(tower), tower.global_pool)


def _clip_resnet(tower: Any) -> ResNet:
    stem = [getattr(tower, f"{part}{n}") for n in (1, 2, 3) for part in ("conv", "bn", "act")]
    return ResNet([*stem, tower.avgpool], _layers(tower), tower.attnpool)


def _timm_transformer(tower: Any) -> Transformer | None:
    if tower.global_pool not in ("token", "avg") or tower.dynamic_img_size or len(tower.blocks) < 4:
        return None
    blocks = [
        Block(
            *(b, b.norm1, b.attn, (b.attn.qkv.weight, b.attn.qkv.bias), b.attn.proj, b.ls1),
            *(b.norm2, b.mlp.fc1, b.mlp.act, b.mlp.fc2, b.ls2),
        )
        for b in tower.blocks
    ]
    embedding = tower.patch_embed
    offsets = tower._pos_embed(torch.zeros(1, embedding.num_patches, tower.embed_dim))[0]
    return Transformer(
        *(embedding.proj, embedding.grid_size, offsets, tower.norm_pre, blocks),
        *(tower.norm, tower.global_pool == "avg", tower.fc_norm, None),
    )


def _clip_transformer(tower: Any) -> Transformer | None:
    if tower.pool_type != "tok" or len(tower.transformer.resblocks) < 4:
        return None
    blocks = [
        Block(
            *(b, b.ln_1, b.attn, (b.attn.in_proj_weight, b.attn.in_proj_bias), b.attn.out_proj),
            *(b.ls_1, b.ln_2, b.mlp.c_fc, b.mlp.gelu, b.mlp.c_proj, b.ls_2),
        )
        for b in tower.transformer.resblocks
    ]
    offsets = tower.positional_embedding.clone()
    offsets[0] += tower.class_embedding
    return Transformer(
        *(tower.conv1, tower.grid_size, offsets, tower.ln_pre, blocks),
        *(tower.ln_post, False, nn.Identity(), tower.proj),
    )
