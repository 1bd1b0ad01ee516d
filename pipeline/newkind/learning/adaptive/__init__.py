"""Our method: cross-validated self-training of one PPCA per class, in a whitened space."""

from newkind.learning.adaptive.algorithm import learn

__all__ = ["learn"]
