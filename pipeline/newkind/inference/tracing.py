"""Running numpy code so that it writes itself into an ONNX graph.

The classifier's arithmetic is thus written once. All shapes are fixed, and all numbers are float32.
"""

from collections.abc import Callable
from functools import partialmethod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import TensorProto

from newkind.backbones.onnx.graph import Graph

_OPERATORS = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"},
    **{"negative": "Neg", "absolute": "Abs", "sqrt": "Sqrt", "log": "Log", "exp": "Exp"},
    **{"maximum": "Max", "minimum": "Min", "greater": "Greater", "less": "Less"},
    **{"sign": "Sign", "matmul": "MatMul"},
}
_REWRITTEN: dict[str, Callable[..., Any]] = {
    "square": lambda x: x * x,
    "copysign": lambda x, y: np.where(y < 0, -abs(x), abs(x)),
    "vecdot": lambda x, y: (x * y).sum(axis=-1),
}


class Traced(NDArrayOperatorsMixin):
    """A value in `graph`. `example` is an array of its shape and type, computed alongside."""

    def __init__(self, graph: Graph, name: str, example: np.ndarray) -> None:
        self.graph, self.name, self.example, self.shape = graph, name, example, example.shape

    @classmethod
    def constant(cls, graph: Graph, values: np.ndarray) -> "Traced":
        """An array that traced values may index."""
        return cls(graph, graph("Identity", values), values)

    def __len__(self) -> int:
        return len(self.example)

    def __bool__(self) -> bool:
        raise TypeError("A graph cannot follow a branch on the values of a row")

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, Traced):
            return self._result(self.example[key.example], "Gather", self.name, key.name)
        places = np.arange(self.example.size).reshape(self.shape)[key]
        return self._result(self.example[key], "Gather", self.reshape([-1]).name, places)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)  # `x *= y` gives x a new value
        if method != "__call__" or options:
            return NotImplemented
        if ufunc.__name__ in _REWRITTEN:
            return _REWRITTEN[ufunc.__name__](*inputs)
        with np.errstate(all="ignore"):
            example = ufunc(*map(_example, inputs))
        return self._result(example, _OPERATORS[ufunc.__name__], *map(self._number, inputs))

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> Any:
        first, *others = inputs
        if function is np.reshape:
            return first.reshape(*others)
        if function is np.concatenate:
            example = function([_example(part) for part in first], **options)
            return self._result(example, "Concat", *map(self._number, first), **options)
        example = function(*map(_example, inputs))
        if function is np.einsum:
            return self._result(example, "Einsum", *map(self._number, others), equation=first)
        if function is np.where:
            condition = first.name if isinstance(first, Traced) else first
            return self._result(example, "Where", condition, *map(self._number, others))
        return NotImplemented

    def reshape(self, shape: Any) -> Any:
        return self._result(self.example.reshape(shape), "Reshape", self.name, shape)

    def argmin(self, axis: int) -> Any:
        return self._result(self.example.argmin(axis), "ArgMin", self.name, axis=axis, keepdims=0)

    def _reduced(self, kind: str, axis: int, keepdims: bool = False) -> Any:
        example = getattr(self.example, kind.lower())(axis, keepdims=keepdims)
        return self._result(example, f"Reduce{kind}", self.name, [axis], keepdims=int(keepdims))

    min = partialmethod(_reduced, "Min")
    max = partialmethod(_reduced, "Max")
    sum = partialmethod(_reduced, "Sum")

    def _number(self, value: Any) -> Any:
        if not isinstance(value, Traced):
            return np.asarray(value, np.float32)
        is_real = value.example.dtype.kind == "f"
        return value.name if is_real else self.graph("Cast", value.name, to=TensorProto.FLOAT)

    def _result(self, example: np.ndarray, operator: str, *inputs: Any, **attributes: Any) -> Any:
        if not example.size:  # It holds nothing that could depend on the input.
            return example
        return Traced(self.graph, self.graph(operator, *inputs, **attributes), example)


def _example(value: Any) -> Any:
    return value.example if isinstance(value, Traced) else value
