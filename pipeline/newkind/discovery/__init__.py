"""Novel class discovery: group unlabelled rows into classes that the labelled rows lack."""

from newkind.discovery.discoverer import Discoverer
from newkind.discovery.summary import Cluster

__all__ = ["Cluster", "Discoverer"]
