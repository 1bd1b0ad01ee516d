"""Writing an ONNX graph as ordinary Python calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import ValueInfoProto, compose, helper, numpy_helper

OPSET = 20
LARGEST_MODEL = 2**31  # bytes; the limit of one ONNX file
_RUNTIME_OWN = {"MatMulIntegerToFloat", "MultiHeadAttention", "QuickGelu"}


class Graph:
    """`graph("Add", x, bias)` adds a node and gives its output's name. Arrays become constants."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(self, n_outputs: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        """The same, for an operator with several outputs."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"{operator}{len(self._nodes)}.{number}" for number in range(n_outputs)]
        domain = "com.microsoft" if operator in _RUNTIME_OWN else None
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        return self.exact(array.astype(np.float32) if array.dtype == np.float64 else array)

    def exact(self, value: Any) -> str:
        """A constant in its own type. Elsewhere, 64-bit floats become 32-bit ones."""
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def include(self, model: bytes, x: str) -> list[str]:
        """Apply another model, of one input, to `x`. Gives its outputs."""
        inner = onnx.load_from_string(model).graph
        compose.add_prefix_graph(inner, f"part{len(self._nodes)}/", inplace=True)
        self.name(x, inner.input[0].name)
        self._nodes += inner.node
        self._constants += inner.initializer
        return [output.name for output in inner.output]

    def name(self, x: str, name: str) -> None:
        """Give `x` a second name, such as an output's."""
        self._nodes.append(helper.make_node("Identity", [x], [name]))

    def model(
        self, name: str, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]
    ) -> onnx.ModelProto:
        graph = helper.make_graph(self._nodes, name, inputs, outputs, self._constants)
        domains = sorted({node.domain for node in self._nodes})
        opsets = [helper.make_opsetid(domain, 1 if domain else OPSET) for domain in domains]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def backbone(self, pixels_shape: Sequence[int | str], outputs: Sequence[str]) -> bytes:
        """The model that takes bytes named `pixels` to `outputs`."""
        pixels = helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, pixels_shape)
        results = [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, None) for x in outputs]
        return self.model("backbone", [pixels], results).SerializeToString()
