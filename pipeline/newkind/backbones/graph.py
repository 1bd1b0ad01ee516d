"""Writing an ONNX graph as ordinary Python calls."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 20
_RUNTIME_OWN = {"MatMulIntegerToFloat", "MultiHeadAttention", "QuickGelu"}


class Graph:
    """`graph("Add", x, bias)` adds a node and gives its output's name. Arrays become constants."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}{len(self._nodes)}"
        domain = "com.microsoft" if operator in _RUNTIME_OWN else None
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"constant{len(self._constants)}"
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def finish(self, pixels_shape: tuple[int, ...], output: str) -> bytes:
        """The model that takes bytes named `pixels` to `output`."""
        inputs = [helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, pixels_shape)]
        outputs = [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "backbone", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
