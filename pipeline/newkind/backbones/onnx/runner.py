"""A prepared model on ONNX Runtime. Running one needs no PyTorch."""

import os

import numpy as np

# ONNX Runtime reports usage to its maker, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_FREE_BATCH_SIZE = 8  # enough tokens to repay reading the weights, few enough to stay in cache


class OnnxRunner:
    """Runs on the calling thread alone. Threads share one copy of the weights."""

    def __init__(self, model: bytes) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.model = model
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        size = self._session.get_inputs()[0].shape[0]
        self.batch_size: int = size if isinstance(size, int) else _FREE_BATCH_SIZE

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return OnnxRunner, (self.model,)

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {"pixels": pixels})
