"""Putting a view's columns on a common scale."""

from typing import NamedTuple

import numpy as np

from newkind.arrays import blocks
from newkind.numerics.device import Array, Device

CACHE_ROWS = 512  # a block that stays in the processor's cache through several steps


class Scaler(NamedTuple):
    """Puts one view's columns on a common scale."""

    centre: np.ndarray
    scale: np.ndarray
    rooted: bool = False  # counts and ReLU outputs have a steadier variance under a square root

    def __call__(self, x: Array, device: Device) -> Array:
        if self.rooted:
            x = device.xp.copysign(device.xp.sqrt(abs(x)), x)
        x = x - device.put(self.centre)
        x *= device.put(self.scale)
        return x


def column_moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, which is exactly 0 for a constant one."""
    origin = rows[0].astype(np.float64)
    first, second = np.zeros((2, len(origin)))
    for part in blocks(len(rows), CACHE_ROWS):
        x = rows[part] - origin
        first += x.sum(axis=0)
        second += np.einsum("nd,nd->d", x, x)
    shift = first / len(rows)
    return origin + shift, np.sqrt(np.maximum(second / len(rows) - shift**2, 0))


def common_scale(x: np.ndarray) -> Scaler:
    rooted = bool(x.min() >= 0)
    centre, spread = column_moments(np.sqrt(x) if rooted else x)
    varies = spread > 0
    if varies.any():
        # Columns of like spread share a unit, and a quiet one may wake for a later class, so it
        # is not blown up. The more the spreads differ, the nearer this comes to plain z-scores.
        logs = np.log(spread[varies])
        typical = np.exp(np.median(logs))
        spread = np.where(varies, np.maximum(spread, typical * np.exp(-2 * logs.var())), typical)
    else:
        spread[:] = np.abs(centre).max() or 1
    return Scaler(centre.astype(np.float32), (1 / spread).astype(np.float32), rooted)
