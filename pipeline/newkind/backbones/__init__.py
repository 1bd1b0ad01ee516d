"""Images to vectors, through pretrained networks and a cache of earlier results."""

from newkind.backbones.embedder import Embedder
from newkind.backbones.engines.batches import Request

__all__ = ["Embedder", "Request"]
