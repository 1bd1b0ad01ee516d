"""k-PPCAs, the published method."""

from newkind.learning.kppca.algorithm import learn

__all__ = ["learn"]
