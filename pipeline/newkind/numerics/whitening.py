"""Whitening a view, and splitting its rows into a direction and a radius."""

from typing import NamedTuple

import numpy as np

from newkind.numerics.device import Array, Device
from newkind.numerics.eigen import all_eigenpairs

FLAT_WIDTH = 32  # views much narrower than this keep their geometry; wider ones go on a sphere


def roundness(width: int) -> float:
    """From 0 for a view that stays flat to 1 for one whose rows all get the same length."""
    return 1 / (1 + (FLAT_WIDTH / width) ** 2)


class Whitener(NamedTuple):
    """The whitener is `left`, or the identity plus `left @ right` where that is smaller."""

    left: np.ndarray
    right: np.ndarray
    radius: float = 1.0  # root mean square, after whitening
    radius_gain: float = 1.0

    def whiten(self, x: Array, device: Device) -> Array:
        product = x @ device.put(self.left)
        is_square = self.left.shape[0] == self.left.shape[1]
        return product if is_square else x + product @ device.put(self.right)

    def polar(self, whitened: Array, device: Device, gain: float = 1) -> Array:
        """(n, d + 1): the direction, and the log of the radius, so that nothing is lost."""
        xp, share = device.xp, roundness(whitened.shape[1])
        lengths = xp.vecdot(whitened, whitened)[:, None]
        radii = xp.sqrt(share * lengths + (1 - share) * self.radius**2)
        last = xp.log(radii / self.radius) * (gain * self.radius_gain)
        return xp.concat([whitened * (gain / radii), last], axis=1)

    def stretched(self, means: np.ndarray, gain: float) -> "Whitener":
        """With the span of these class means stretched: other classes tend to differ there too."""
        if self.left.shape[0] != self.left.shape[1]:
            return self
        _, lengths, axes = np.linalg.svd(means @ self.left, full_matrices=False)
        shares = lengths**2 / (lengths**2 + np.mean(lengths**2) / 20 + 1e-12)
        return self._replace(left=self.left + (self.left @ axes.T * (gain * shares)) @ axes)

    def sized(self, whitened: np.ndarray) -> "Whitener":
        """With the radius of these rows, whose log then varies no more than another column."""
        width = whitened.shape[1]
        radius = float(np.sqrt(np.vecdot(whitened, whitened).mean())) or width**0.5
        whitener = self._replace(radius=radius, radius_gain=1.0)
        spread = float(whitener.polar(whitened, Device("cpu"))[:, -1].std())
        return whitener._replace(radius_gain=1 / max(1, spread * width**0.5))


def fit_whitener(residuals: np.ndarray, shrinkage: float, device: Device) -> Whitener:
    """(covariance / its mean eigenvalue + shrinkage)^-1/2, scaled to leave unseen axes alone."""
    n, width = residuals.shape
    r = device.put(residuals)
    values, vectors = all_eigenpairs(r @ r.T if n < width else r.T @ r, device)
    floor = np.float32(shrinkage * values.sum() / width)
    real = values > max(1e-6 * values.max(initial=0), 1e-10 * residuals.size)  # or rounding
    values, vectors = values[real], vectors[:, real]
    axes = (vectors / np.sqrt(values)).T @ residuals if n < width else vectors.T
    left = axes.T * (np.sqrt(floor / (values + floor)) - 1)
    if 2 * n >= width:  # one square matrix is then the smaller form
        left, axes = np.eye(width, dtype=np.float32) + left @ axes, axes[:0]
    # The layout that a snapshot gives back, since it decides how a product is rounded.
    return Whitener(np.ascontiguousarray(left), np.ascontiguousarray(axes))
