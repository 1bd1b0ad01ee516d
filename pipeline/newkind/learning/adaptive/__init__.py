"""Our method: cross-validated self-training of one PPCA per class, in a whitened space.

`algorithm.learn` is one session. It draws a `sample` with its `folds`, learns the `metric`, guesses
pseudo-labels by `self_training`, fits the `classes` and the `background`, and ends in `validation`.
"""

from newkind.learning.adaptive.algorithm import learn

__all__ = ["learn"]
