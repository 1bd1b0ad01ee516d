"""From the rows of a class, labelled and guessed, to its model."""

from typing import NamedTuple

import numpy as np

from newkind.learning import tuned
from newkind.learning.ppca import PPCAs, model
from newkind.numerics.device import Device
from newkind.numerics.louvain import membership
from newkind.numerics.pca import leading_components
from newkind.numerics.whitening import roundness


class Means(NamedTuple):
    values: np.ndarray  # (K, d)
    support: np.ndarray  # (K,) the number of rows in each


def class_means(rows: np.ndarray, codes: np.ndarray, size: int) -> Means:
    """The means of the rows with codes 0 to `size` - 1."""
    members = membership(np.where(codes < size, codes, -1), size)
    counts = members.sum(axis=1)
    return Means(members @ rows / counts.clip(1)[:, None], counts)


def within_spread(rows: np.ndarray, codes: np.ndarray, size: int) -> float:
    """The mean squared distance from a row to its class's true mean, on a sphere of radius 1."""
    (values, support), used = class_means(rows, codes, size), codes >= 0
    scatter = np.vecdot(rows, rows)[used].sum() - support @ np.vecdot(values, values)
    return float((max(scatter, 0) + 0.5) / (used.sum() - size + 1))  # one more row, half way out


def effective_dimension(width: int) -> float:
    """The number of independent columns that a row's likelihood is tempered to."""
    return 1 / (1 / width + 1 / tuned.DIMENSION)


class Prior(NamedTuple):
    """What is known of a class before its own rows are seen."""

    spread: float  # the mean squared distance from a row to its class's mean
    length: float  # the mean squared length of a class's true mean
    hints: PPCAs  # what the names of the classes being fitted say

    @property
    def n_classes(self) -> int:
        """The number being fitted."""
        return self.hints.size

    @property
    def noise(self) -> float:
        """The variance of a round model along each column, tempered."""
        return self.spread / effective_dimension(self.hints.means.shape[1])

    @classmethod
    def of(cls, means: Means, frozen: PPCAs, spread: float, hints: PPCAs) -> "Prior":
        lengths = np.vecdot(means.values, means.values) - spread / means.support
        lengths = np.vecdot(frozen.means, frozen.means) if frozen.size else lengths
        return cls(spread, max(float(lengths.mean()), spread / 8), hints)  # a lone class is at 0

    def round_models(self, means: Means, classes: slice | None = slice(None)) -> PPCAs:
        """Round Gaussians about `means`, which are those of `classes`, or of no class.

        A mean of few rows is far from every row, so that distance is taken off. On a sphere the
        means get one length, or the vaguest would take every faint row.
        """
        (size, width), error = means.values.shape, self.spread / means.support.clip(1)
        models, noise = PPCAs.empty(0, width, size), self.noise
        # The floor keeps a mean that is mostly error from being stretched to more than double.
        lengths = np.maximum(np.vecdot(means.values, means.values) - error, self.length / 4)
        gain = (self.length / lengths) ** (roundness(width) / 2)
        models.means[:], models.noise[:] = means.values * gain[:, None], noise
        models.offsets[:] = -error * gain**2 / noise
        if classes is not None:  # add each name's log-odds, as far as the mean is still in doubt
            hints, doubt = self.hints.take(classes), error / self.length
            shift = hints.means * noise * doubt[:, None]
            moved = np.vecdot(2 * models.means + shift, shift) / noise
            models.offsets[:] += 2 * hints.offsets * doubt - moved
            models.means[:] += shift
        return models

    def class_model(self, k: int, rows: np.ndarray, rank: int, device: Device) -> PPCAs:
        """The PPCA of the k-th class, from its rows."""
        centre, variances, axes = leading_components(rows, rank, device)
        means = Means(centre[None], np.array([len(rows)]))
        plain = self.round_models(means, slice(k, k + 1))
        mean, noise = plain.means[0], plain.noise[0]
        variances = variances / (1 + (tuned.SHAPE_ROWS / len(rows)) ** 2)
        shaped = model(mean, variances, axes, noise, rank)
        tempering, log_volume = noise / self.spread * len(mean), np.log1p(variances / noise).sum()
        shaped.offsets[:] = plain.offsets + log_volume * min(tuned.VOLUME_WEIGHT / tempering, 1)
        return shaped


def without_shapes(models: PPCAs) -> PPCAs:
    """Round models, to compete fairly with the round models of classes that are being fitted."""
    return models._replace(loadings=models.loadings[:, :0], offsets=0 * models.offsets)
