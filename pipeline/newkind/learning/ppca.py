"""Probabilistic PCA models, stacked, and the scores of rows under them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from newkind.arrays import blocks
from newkind.numerics.device import Array, Device

PRODUCT_CELLS = 2**22  # the most numbers that one block's matrix product may hold


class PPCAs(NamedTuple):
    """K models. A row's score is (|x - mean|^2 - |loadings (x - mean)|^2) / noise + offset."""

    means: np.ndarray  # (K, d)
    loadings: np.ndarray  # (K, q, d); a model of lower rank has rows of zeros
    noise: np.ndarray  # (K,)
    offsets: np.ndarray  # (K,)

    @classmethod
    def empty(cls, rank: int, width: int, size: int = 0) -> "PPCAs":
        shapes = (size, width), (size, rank, width), (size,), (size,)
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

    @property
    def size(self) -> int:
        return len(self.means)

    def take(self, index: np.ndarray | slice | list[int]) -> "PPCAs":
        return PPCAs(*(part[index] for part in self))


def joined(stacks: Sequence[PPCAs]) -> PPCAs:
    """All these models in one stack, at the highest rank among them."""
    rank = max(models.loadings.shape[1] for models in stacks)
    gaps = [((0, 0), (0, rank - models.loadings.shape[1]), (0, 0)) for models in stacks]
    stacks = [b._replace(loadings=np.pad(b.loadings, g)) for b, g in zip(stacks, gaps, strict=True)]
    return PPCAs(*(np.concatenate(parts) for parts in zip(*stacks, strict=True)))


def model(
    mean: np.ndarray, variances: np.ndarray, axes: np.ndarray, noise: float, rank: int
) -> PPCAs:
    """Equation (3) as a stack of one, its axes scaled as u(x) of equation (7) needs them."""
    models = PPCAs.empty(rank, len(mean), size=1)
    variances, axes = variances[:rank], axes[:rank]
    models.means[0], models.noise[0] = mean, noise
    models.loadings[0, : len(axes)] = np.sqrt(variances / (variances + noise))[:, None] * axes
    return models


class Scorer:
    """Equation (7) for all models, as one product against their stacked means and loadings."""

    def __init__(self, models: PPCAs, device: Device) -> None:
        self.device = device
        loadings = models.loadings.transpose(1, 0, 2)
        loadings = loadings[: np.count_nonzero(loadings.any(axis=(1, 2)))]  # few rows, few axes
        self.rank, self.size, width = loadings.shape
        stacked = np.concatenate([models.means[None], loadings])
        centres = np.vecdot(stacked, models.means)  # (1 + q, K)
        self.stacked = device.put(stacked.reshape(-1, width))
        self.lengths, self.centres = device.put(centres[0]), device.put(centres[1:])
        self.noise, self.offsets = device.put(models.noise), device.put(models.offsets)
        self.block_rows = int(np.clip(PRODUCT_CELLS // max(centres.size, 1), 512, 1024))

    def __call__(self, x: Array) -> np.ndarray:
        """(n, K) scores of one block of rows on the device."""
        xp = self.device.xp
        product = xp.reshape(x @ self.stacked.T, (x.shape[0], 1 + self.rank, self.size))
        u = product[:, 1:]
        u -= self.centres
        distances = xp.vecdot(x, x)[:, None] - 2 * product[:, 0] + self.lengths
        residuals = distances - xp.einsum("nqk,nqk->nk", u, u)
        return self.device.get(residuals / self.noise + self.offsets)

    def all(self, rows: np.ndarray, index: np.ndarray | None = None) -> np.ndarray:
        """The scores of a few rows."""
        index = np.arange(len(rows)) if index is None else index
        scores = np.empty((len(index), self.size), np.float32)
        for part in blocks(len(index), self.block_rows):
            scores[part] = self(self.device.put(rows[index[part]]))
        return scores

    def nearest(self, rows: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Equation (8): each row's best model and its score, infinite if there is none."""
        best, lowest = np.zeros(len(index), int), np.full(len(index), np.inf, np.float32)
        for part in blocks(len(index) if self.size else 0, self.block_rows):
            scores = self(self.device.put(rows[index[part]]))
            best[part], lowest[part] = scores.argmin(axis=1), scores.min(axis=1)
        return best, lowest
