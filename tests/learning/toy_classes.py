"""Seeded classes that overlap a little, as embeddings do."""

import numpy as np


class World:
    def __init__(self, width=48, classes=16, separation=0.9, seed=0):
        self.rng = np.random.default_rng(seed)
        self.means = separation * self.rng.standard_normal((classes, width))
        self.axes = 0.4 * self.rng.standard_normal((classes, 3, width))

    def draw(self, classes, each):
        """Shuffled rows and their classes; `each` is one count, or one per class."""
        y = self.rng.permutation(np.repeat(list(classes), each)).astype(int)
        x = self.means[y] + self.rng.standard_normal((len(y), self.means.shape[1]))
        x += np.einsum("nq,nqd->nd", self.rng.standard_normal((len(y), 3)), self.axes[y])
        return x.astype(np.float32), y

    def session(self, classes, shots, pool=0, others=()):
        """Labelled `classes`, then `pool` unlabelled rows of each of them and of the `others`."""
        x, y = self.draw(classes, shots)
        unlabelled, _ = self.draw([*classes, *others], pool)
        return np.vstack([x, unlabelled]), np.append(y, np.full(len(unlabelled), -1))
