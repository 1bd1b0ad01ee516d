"""Any PyTorch module as an ONNX model in floating point."""

import io
import warnings

import torch

from newkind.backbones.onnx.graph import OPSET


def traced(module: torch.nn.Module, example: torch.Tensor) -> bytes:
    """The model for inputs of the shape of `example`, which it takes under the name `pixels`."""
    # Inside a Sequential, a module's optional arguments keep their defaults and their types.
    model, wrapped = io.BytesIO(), torch.nn.Sequential(module).eval()
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of each shape that it fixes.
        options = {"dynamo": False, "input_names": ["pixels"], "opset_version": OPSET}
        torch.onnx.export(wrapped, (example,), model, **options)  # type: ignore[arg-type]
    return model.getvalue()
