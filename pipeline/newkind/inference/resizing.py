"""`Preprocessing.pixels` as ONNX operators, for an image whose size is known only when it runs."""

import numpy as np
from onnx import TensorProto

from newkind.backbones.onnx.graph import Graph
from newkind.backbones.preprocessing import Preprocessing

# With these settings and `antialias`, ONNX's Resize is Pillow's.
_FILTERS: dict[str, dict[str, object]] = {
    "bicubic": {"mode": "cubic", "cubic_coeff_a": -0.5},
    "bilinear": {"mode": "linear"},
}
_LONGEST_SHAPE = 16  # the long side over the short one


def resized(graph: Graph, image: str, recipe: Preprocessing) -> str:
    """(height, width, 3) bytes of any size to the (1, height, width, 3) that a network takes."""
    if recipe.interpolation not in _FILTERS:
        raise ValueError(f"ONNX has no {recipe.interpolation} resampling")
    if recipe.fit == "crop":
        image = _without_far_ends(graph, image)
    scaled = _scaled_size(graph, graph("Shape", image, end=2), recipe)
    sizes = graph("Concat", [1], scaled, [3], axis=0)
    options = {"antialias": 1, "exclude_outside": 1, **_FILTERS[recipe.interpolation]}
    x = graph("Resize", graph("Unsqueeze", image, [0]), "", "", sizes, **options)

    # Padding by a negative amount crops, so this centres a larger image and a smaller one alike.
    spare = graph("Sub", recipe.size[::-1], scaled)
    before = _rounded(graph, graph("Div", _real(graph, spare), 2.0))
    pads = graph("Concat", before, graph("Sub", spare, before), axis=0)
    fill = np.array(recipe.fill, np.float32)
    x = graph("Add", graph("Pad", graph("Sub", _real(graph, x), fill), pads, "", [1, 2]), fill)
    x = graph("Cast", x, to=TensorProto.UINT8)
    return graph("Reshape", x, [1, *recipe.size[::-1], 3])


def _scaled_size(graph: Graph, size: str, recipe: Preprocessing) -> str:
    """(height, width) after scaling, rounded as `Preprocessing` rounds them."""
    target = np.array(recipe.resize[::-1], np.int64)
    if recipe.fit == "squash":
        return graph("Identity", target)
    if recipe.fit == "pad":
        size = _real(graph, size)
        scale = graph("ReduceMin", graph("Div", target.astype(np.float32), size))
        return graph("Max", _rounded(graph, graph("Mul", size, scale)), 1)
    covering = graph("Div", graph("Mul", size, target[::-1]), graph("Gather", size, [1, 0]))
    return graph("Max", covering, target)


def _without_far_ends(graph: Graph, image: str) -> str:
    """A thin strip would grow to gigabytes on its way to a crop that keeps only its middle."""
    size = graph("Shape", image, end=2)
    excess = graph("Sub", size, graph("Mul", graph("ReduceMin", size), _LONGEST_SHAPE))
    cut = graph("Div", graph("Max", excess, 0), 2)
    return graph("Slice", image, cut, graph("Sub", size, cut), [0, 1])


def _real(graph: Graph, x: str) -> str:
    return graph("Cast", x, to=TensorProto.FLOAT)


def _rounded(graph: Graph, x: str) -> str:
    return graph("Cast", graph("Round", x), to=TensorProto.INT64)
