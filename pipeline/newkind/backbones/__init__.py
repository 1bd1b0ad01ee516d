"""Images to vectors, through pretrained networks and a memo of earlier results."""

from newkind.backbones.batches import Request
from newkind.backbones.embedder import Embedder
from newkind.backbones.estimate import expected_rate
from newkind.backbones.text import embed_names
from newkind.backbones.weights import checksum, local_files

__all__ = ["Embedder", "Request", "checksum", "embed_names", "expected_rate", "local_files"]
