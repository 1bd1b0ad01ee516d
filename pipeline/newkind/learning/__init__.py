"""Class-incremental learning with one probabilistic PCA per class. Arrays in, arrays out.

Start at `classifier.add_session`. It has `intake` join a session's rows to those in `memory`, and
hands them to `kppca`, the published method, or to `adaptive`, ours. Either gives a `State`, from
which `base` predicts: a row is mapped into the `space`, scored by each class's `ppca`, and judged
by `calibration` and `novelty`.

In shapes, n counts rows, d columns, K classes, q a class's components and B background components.
A *code* is a class's place in a list of classes. Lower scores are better fits.
"""

from newkind.learning.base import Assessment
from newkind.learning.classifier import IncrementalClassifier
from newkind.learning.inputs import supported

__all__ = ["Assessment", "IncrementalClassifier", "supported"]
