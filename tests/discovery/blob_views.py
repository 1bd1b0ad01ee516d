"""Seeded Gaussian classes in several views."""

import numpy as np


def blobs(labelled, unlabelled, widths=(24, 16), spread=1.5, seed=0):
    """Views, labels and the unlabelled rows' truth, from each class's two row counts."""
    rng = np.random.default_rng(seed)
    truth = np.concatenate([np.repeat(np.arange(len(n)), n) for n in (labelled, unlabelled)])
    y = np.where(np.arange(len(truth)) < sum(labelled), truth, -1)
    order = rng.permutation(len(y))
    truth, y = truth[order], y[order]
    views = [
        spread * rng.normal(size=(truth.max() + 1, d))[truth] + rng.normal(size=(len(y), d))
        for d in widths
    ]
    return views, y, truth[y < 0]
