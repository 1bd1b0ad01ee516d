"""A nearest-neighbour graph over a sample of a session's rows."""

import numpy as np
from scipy import sparse

from newkind.arrays import blocks
from newkind.numerics.device import Device

NEIGHBOURS = 7
DAMPING = 0.8  # the share of its label mass that a row passes on
STEPS = 20


def nearest_neighbours(x: np.ndarray, device: Device) -> tuple[np.ndarray, np.ndarray]:
    """(n, k) places of each row's nearest other rows, and their squared distances."""
    k, halves = min(NEIGHBOURS, len(x) - 1), np.vecdot(x, x) / 2
    places, distances = np.empty((len(x), k), int), np.empty((len(x), k), np.float32)
    rows, offsets = device.put(x), device.put(halves)
    for part in blocks(len(x), 256):
        closeness = rows[part] @ rows.T
        closeness -= offsets
        closeness = device.get(closeness)
        own = np.arange(len(closeness))
        closeness[own, own + part.start] = -np.inf
        for j in range(k):  # a few passes of argmax are quicker than a partition
            places[part, j] = best = closeness.argmax(axis=1)
            distances[part, j] = 2 * (halves[part] - closeness[own, best])
            closeness[own, best] = -np.inf
    return places, np.maximum(distances, 0)


def spread_labels(places: np.ndarray, distances: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Label spreading (Zhou et al., 2003) from the first rows, whose classes are `codes`.

    Returns the other rows' shares in each class. A row that no label reaches has none.
    """
    n, k = places.shape
    weights = np.exp(-2 * distances / (np.median(distances) + 1e-12)) + 1e-12
    graph = sparse.csr_array((weights.ravel(), places.ravel(), np.arange(n + 1) * k), (n, n))
    graph = graph + graph.T
    scale = sparse.diags_array(np.sqrt(DAMPING / graph.sum(axis=1)))
    graph = (scale @ graph @ scale).astype(np.float32)
    mass = np.zeros((n, codes.max() + 1), np.float32)
    for _ in range(STEPS):
        mass = graph @ mass
        mass[np.arange(len(codes)), codes] += 1
    # Every class hands out the same mass, however many labels it has.
    shares = np.square(mass[len(codes) :] / mass.sum(axis=0)) + 1e-30
    return shares / (shares.sum(axis=1, keepdims=True) + 1e-20)
