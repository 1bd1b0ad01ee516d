"""Images to vectors, through pretrained networks and a cache of earlier results."""

from newkind.backbones.embedder import Embedder
from newkind.backbones.engines.batches import Request
from newkind.backbones.estimate import expected_rate
from newkind.backbones.loading.weights import checksum, local_files
from newkind.backbones.text import embed_names

__all__ = ["Embedder", "Request", "checksum", "embed_names", "expected_rate", "local_files"]
