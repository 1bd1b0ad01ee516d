"""`Preprocessing.pixels` as ONNX operators, for an image whose size is known only when it runs.

It repeats Pillow's arithmetic, and gives its very bytes for all but some tall shapes. ONNX's own
Resize is a level off in a few pixels. An 8-bit backbone then rounds differently all the way down,
which changes one best guess in 200.
"""

import numpy as np
from onnx import TensorProto

from newkind.backbones.onnx.graph import Graph
from newkind.backbones.preprocessing import Preprocessing
from newkind.params.extraction import Trim

# Each filter, as a polynomial in the distance for distances below 1, below 2, and so on.
_FILTERS: dict[str, list[tuple[float, ...]]] = {
    "bilinear": [(-1, 1)],
    "bicubic": [(1.5, -2.5, 0, 1), (-0.5, 2.5, -4, 2)],
}
_ONE = 2**22  # Pillow's weights are fixed-point numbers


def resized(graph: Graph, image: str, recipe: Preprocessing) -> str:
    """(height, width, 3) bytes of any size to the (1, height, width, 3) that a network takes."""
    if recipe.interpolation not in _FILTERS:
        raise ValueError(f"{recipe.interpolation} resampling has no ONNX form")
    image = _trimmed(graph, image, recipe.trim)
    size = _double(graph, graph("Gather", graph("Shape", image), [1, 0]))  # (width, height)
    scaled, kept = _scaled_size(graph, size, recipe), _double(graph, recipe.size)
    margin = graph("Round", graph("Mul", graph("Sub", scaled, kept), _double(graph, 0.5)))
    if recipe.fit == "pad":
        start, extent, lengths = _double(graph, [0, 0]), size, scaled
    else:
        start, extent, lengths = *_box(graph, size, scaled, margin, kept), kept

    x = graph("Transpose", image, perm=[2, 0, 1])
    for axis in (0, 1):  # across, then down
        along = (graph("Gather", pair, axis) for pair in (size, start, extent, lengths))
        weights = _weights(graph, recipe.interpolation, *along)
        x = graph("Transpose", _weighted_sums(graph, x, weights), perm=[0, 2, 1])
    if recipe.fit == "pad":
        after = graph("Add", graph("Sub", kept, scaled), margin)
        pads = _integer(graph, graph("Concat", graph("Neg", margin), after, axis=0))
        planes = (
            graph("Pad", graph("Gather", x, [colour]), pads, np.uint8(fill), [2, 1])
            for colour, fill in enumerate(recipe.fill)
        )
        x = graph("Concat", *planes, axis=0)
    return graph("Reshape", graph("Transpose", x, perm=[1, 2, 0]), [1, *recipe.size[::-1], 3])


def _trimmed(graph: Graph, image: str, trim: Trim) -> str:
    if trim == Trim():
        return image
    sides = graph("Shape", image, end=2)
    before, after = (
        _integer(graph, graph("Mul", _double(graph, sides), graph.exact(shares)))
        for shares in ([trim.top, trim.left], [trim.bottom, trim.right])
    )
    return graph("Slice", image, before, graph("Sub", sides, after))


def _scaled_size(graph: Graph, size: str, recipe: Preprocessing) -> str:
    target = _double(graph, recipe.resize)
    if recipe.fit == "squash":
        return target
    if recipe.fit == "pad":
        scale = graph("ReduceMin", graph("Div", target, size))
        return graph("Max", graph("Round", graph("Mul", size, scale)), _double(graph, 1))
    covering = graph("Mul", size, _double(graph, recipe.resize[::-1]))
    covering = _integer(graph, graph("Div", covering, graph("Gather", size, [1, 0])))
    return graph("Max", _double(graph, covering), target)


def _box(graph: Graph, size: str, scaled: str, margin: str, kept: str) -> tuple[str, str]:
    """The corner and the extent of the part that is kept, which Pillow holds in float32."""
    step = graph("Div", size, scaled)
    far = graph("Min", graph("Mul", graph("Add", margin, kept), step), size)
    near, far = (graph("Cast", x, to=TensorProto.FLOAT) for x in (graph("Mul", margin, step), far))
    return _double(graph, near), _double(graph, graph("Sub", far, near))


def _weights(graph: Graph, kind: str, size: str, start: str, extent: str, length: str) -> str:
    """(size, length): the share of each of `size` pixels in each of the `length` new ones."""
    half, one = _double(graph, 0.5), _double(graph, 1)
    step = graph("Div", extent, length)
    centres = graph("Add", start, graph("Mul", graph("Range", half, length, one), step))
    pixels = graph("Unsqueeze", graph("Range", half, size, one), [1])
    distance = graph("Abs", graph("Div", graph("Sub", pixels, centres), graph("Max", step, one)))
    weights = _double(graph, 0)
    for bound, (leading, *coefficients) in reversed(list(enumerate(_FILTERS[kind], start=1))):
        value = _double(graph, leading)
        for coefficient in coefficients:
            value = graph("Add", graph("Mul", value, distance), _double(graph, coefficient))
        weights = graph("Where", graph("Less", distance, _double(graph, bound)), value, weights)
    shares = graph("Div", weights, graph("ReduceSum", weights, [0]))
    return _integer(graph, graph("Round", graph("Mul", shares, _double(graph, _ONE))))


def _weighted_sums(graph: Graph, x: str, weights: str) -> str:
    """x @ weights / _ONE as rounded bytes. Byte by byte of the weights, it is exact and quick."""
    total: str | int = _ONE // 2
    raised = graph("Add", weights, _ONE)  # so that none is negative; the zero point takes it off
    for place in (1, 2**8, 2**16):
        digits = graph("Cast", graph("Mod", graph("Div", raised, place), 256), to=TensorProto.UINT8)
        product = graph("MatMulInteger", x, digits, np.uint8(0), np.uint8(_ONE // place % 256))
        total = graph("Add", total, graph("Mul", _integer(graph, product), place))
    levels = graph("Clip", graph("Div", total, _ONE), 0, 255)
    return graph("Cast", levels, to=TensorProto.UINT8)


def _double(graph: Graph, x: object) -> str:
    return graph("Cast", x, to=TensorProto.DOUBLE)


def _integer(graph: Graph, x: str) -> str:
    return graph("Cast", x, to=TensorProto.INT64)
