"""Our method: communities as coarse as the known classes, less those that the classes explain."""

from newkind.discovery.adaptive.algorithm import discover

__all__ = ["discover"]
