"""A class's mean and principal components, from running averages."""

import numpy as np

from newkind.arrays import blocks
from newkind.numerics.device import Array, Device
from newkind.numerics.eigen import leading_eigenpairs
from newkind.numerics.pca import Components


class RunningAverages:
    """Equations (13) and (15) as sums, about an origin in the class so that float32 suffices."""

    def __init__(self, origin: np.ndarray, device: Device) -> None:
        self.device = device
        self.origin = device.put(origin)
        self.members = np.zeros(0, int)
        self.first: Array = 0
        self.second: Array = 0

    def cover(self, rows: np.ndarray, members: np.ndarray) -> None:
        """Make these the averages of `rows[members]`, reading only rows that join or leave."""
        joining = np.setdiff1d(members, self.members, assume_unique=True)
        leaving = np.setdiff1d(self.members, members, assume_unique=True)
        changed = np.concatenate([joining, leaving])
        signs = np.repeat([1, -1], [len(joining), len(leaving)])
        for part in blocks(len(changed)):
            x = self.device.put(rows[changed[part]])
            x -= self.origin
            # Given one array twice, numpy computes only half of the symmetric product.
            signed = x * self.device.put(signs[part, None]) if len(self.members) else x
            self.first += self.device.xp.sum(signed, axis=0)
            self.second += signed.T @ x
        self.members = members

    def components(self, rank: int, start: np.ndarray | None = None) -> Components:
        """Equations (14) and (4)."""
        n = len(self.members)
        shift = self.first / n

        def scatter(v: Array) -> Array:
            return self.second @ v - self.first[:, None] * (shift @ v)

        values, axes = leading_eigenpairs(scatter, len(shift), rank, start, self.device)
        return Components(self.device.get(self.origin + shift), values / max(n - 1, 1), axes)
