"""Background components: round Gaussians over the unlabelled rows that belong to no class."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from newkind.learning import tuned
from newkind.learning.adaptive.classes import Means, Prior, class_means, without_shapes
from newkind.learning.novelty import Background
from newkind.learning.ppca import PPCAs, Scorer, joined
from newkind.numerics.device import Device


def components(rows: np.ndarray, coordinates: np.ndarray, prior: Prior, seed: int) -> PPCAs:
    """One for each k-means cluster of these rows that is more than a few outliers."""
    size = 1 + len(rows) // tuned.BACKGROUND_ROWS
    codes = np.zeros(len(rows), int)
    if size > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # among copies
            codes = KMeans(size, n_init=1, max_iter=10, random_state=seed).fit_predict(coordinates)
    means = class_means(rows, codes, size)
    large = means.support > tuned.NEIGHBOURS / 3
    return prior.round_models(Means(means.values[large], means.support[large]), None)


def shape_gain(rows: np.ndarray, classes: PPCAs, device: Device) -> float:
    """How much better these rows score under the classes than under their round models."""
    plain, shaped = (
        Scorer(models, device).all(rows) for models in (without_shapes(classes), classes)
    )
    return float(np.sum(plain.min(axis=1) - shaped.min(axis=1)) / max(len(rows), 1))


def unclaimed(
    background: Background, labels: list[np.ndarray], levels: np.ndarray, device: Device
) -> Background:
    """The frozen components, less those that have become a class and would flag its rows."""
    scorer, remains = Scorer(background.models, device), background.frozen.copy()
    for rows, level in zip(labels, levels, strict=True):
        remains &= np.mean(scorer.all(rows) < level, axis=0) <= tuned.OVERLAP
    return background.take(remains)


def extended(background: Background, found: PPCAs, margin: float, frozen: bool) -> Background:
    """With these components added. Past a bound, the oldest go."""
    found = found._replace(offsets=found.offsets - margin)
    whole = Background(
        joined([background.models, found]),
        np.append(background.slopes, np.ones(found.size, np.float32)),
        np.append(background.frozen, np.full(found.size, frozen)),
    )
    bound = found.size + tuned.SAMPLE_ROWS // tuned.BACKGROUND_ROWS
    return whole.take(np.arange(whole.models.size)[-bound:])
