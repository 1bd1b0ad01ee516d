"""k-PPCAs, the published method. The numbers of equations and algorithms are its paper's."""

from newkind.learning.kppca.algorithm import learn

__all__ = ["learn"]
