"""From rows to sightings: an order that follows from their values, and one point for a burst."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from newkind.arrays import blocks, read_rows
from newkind.discovery.adaptive.means import likeness_to_own

BURST = 0.5  # the least mean similarity of a frame to the rest of its burst


def shuffled(views: dict[str, Any], known: np.ndarray, seed: int) -> np.ndarray:
    """Row numbers, the unlabelled first, in a random order that only the rows' values decide."""
    keys = []
    for name, view in views.items():
        odd = np.random.default_rng(seed).integers(2**63, size=view.shape[1], dtype=np.uint64) | 1
        if sparse.issparse(view):
            bits = sparse.csr_array(view, dtype=np.float32)
            bits.data = _bits(bits.data)
            keys.append(bits @ odd)
        else:
            parts = (read_rows(name, view, rows) for rows in blocks(len(known)))
            keys.append(np.concatenate([_bits(part) @ odd for part in parts]))
    return np.lexsort([known, *reversed(keys), known >= 0])


def _bits(values: np.ndarray) -> np.ndarray:
    return (values + np.float32(0)).view(np.uint32).astype(np.uint64)  # the sum turns -0 into 0


def sample_by_class(known: np.ndarray, limit: int) -> np.ndarray:
    """A mask of the first labelled rows, taken from every class in turn so that none is lost.

    One huge class, such as "other", would set the metric and the resolution alone, and is cut.
    """
    rows, sizes = np.flatnonzero(known >= 0), np.bincount(known[known >= 0], minlength=1)
    limit = min(limit, int(np.minimum(sizes, 4 * max(np.median(sizes), 12)).sum()))
    turns = pd.Series(known[rows]).groupby(known[rows]).cumcount().to_numpy()
    mask = np.zeros(len(known), bool)
    mask[rows[np.argsort(turns, kind="stable")[: max(limit, known.max() + 1)]]] = True
    return mask


def number_sightings(points: np.ndarray, groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's sighting, numbered in order of appearance. A group of -1 is none.

    Rows of one group and label are one sighting where they look alike. A group may also be a
    whole site, which shows many things; its rows then count one by one.
    """
    alone = -1 - np.arange(len(groups))
    keys = np.where(groups < 0, alone, groups * (np.ptp(labels) + 1) + labels - labels.min())
    alike = likeness_to_own(points, pd.factorize(keys)[0]) >= BURST
    return pd.factorize(np.where(alike, keys, alone))[0]
