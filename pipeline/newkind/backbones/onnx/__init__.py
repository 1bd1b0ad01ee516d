"""Networks as ONNX graphs, which run faster on a CPU and need no PyTorch."""
