"""Images to answers, from a snapshot alone: in Python, into folders, or as one ONNX file."""

from newkind.inference.predictor import Predictor, load

__all__ = ["Predictor", "load"]
