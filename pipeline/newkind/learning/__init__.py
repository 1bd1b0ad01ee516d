"""Class-incremental learning with one probabilistic PCA per class. Arrays in, arrays out."""

from newkind.learning.classifier import Assessment, IncrementalClassifier
from newkind.learning.inputs import supported

__all__ = ["Assessment", "IncrementalClassifier", "supported"]
