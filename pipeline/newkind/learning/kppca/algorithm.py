"""k-PPCAs as published: a k-means with Mahalanobis distances."""

import numpy as np

from newkind.learning.kppca.moments import RunningAverages
from newkind.learning.kppca.validation import calibrate_kppca
from newkind.learning.ppca import PPCAs, Scorer, joined, model
from newkind.learning.session import POOL, SessionData, members_of
from newkind.learning.settings import Settings
from newkind.learning.space import standardised
from newkind.learning.state import State
from newkind.numerics.device import Device
from newkind.numerics.eigen import EXACT_SIZE
from newkind.numerics.pca import exact_components

RANK = 10
AVERAGES_BYTES = 2**30  # running averages kept between iterations; the rest are summed afresh


def learn(
    state: State | None, session: SessionData, settings: Settings, rng: np.random.Generator
) -> tuple[State, list[float]]:
    """Fit the session's classes beside the frozen ones. The first session fixes the space."""
    device = Device(settings.device)
    if state is None:
        space, rows = standardised(session.rows.views)
        state = State.empty(space, RANK if settings.q is None else settings.q)
    else:
        rows = state.space.transform_all(session.rows.views, device)
    if not len(session.fitted):
        return state, []
    fit = _Fit(rows, session, state.models, settings, device)
    trace = fit.iterate()
    models = session.merged(state.models, joined(fit.fitted))
    calibration = calibrate_kppca(
        state.calibration, models, rows, session, fit.assigned, fit.without_extremes, rng, device
    )
    return state._replace(models=models, calibration=calibration), trace


def is_ordinary(scores: np.ndarray, tau: float) -> np.ndarray:
    """Line 13 of Algorithm 2: which of a class's scores are no extreme values."""
    return scores <= scores.mean(dtype=np.float64) + tau * scores.std(dtype=np.float64)


class _Fit:
    """Algorithms 1 and 2 on one session. A class's `members` are its `assigned`, less extremes."""

    def __init__(
        self,
        rows: np.ndarray,
        session: SessionData,
        models: PPCAs,
        settings: Settings,
        device: Device,
    ) -> None:
        self.rows, self.session, self.settings, self.device = rows, session, settings, device
        self.rank = models.loadings.shape[1]
        self.frozen = Scorer(models.take(session.frozen), device)
        self.labelled, self.pool = session.labelled, np.flatnonzero(session.rows.codes == POOL)
        self.assigned, self.members = list(self.labelled), list(self.labelled)
        self.warm: dict[int, tuple[RunningAverages, np.ndarray]] = {}
        self.fitted = [self.pca(k, index) for k, index in enumerate(self.members)]  # Algorithm 1

    def pca(self, k: int, members: np.ndarray) -> PPCAs:
        """Lines 18 to 20 of Algorithm 2, starting from what the class's last fit left behind."""
        width = self.rows.shape[1]
        if len(members) <= max(EXACT_SIZE, width // 4):
            found = exact_components(self.rows[members])
        else:
            warm = self.warm.get(k)
            averages, axes = warm or (RunningAverages(self.rows[members[0]], self.device), None)
            averages.cover(self.rows, members)
            found = averages.components(self.rank, axes)
            if 4 * k * width**2 < AVERAGES_BYTES:
                self.warm[k] = averages, found.axes
        return model(*found, self.settings.noise_variance, self.rank)

    def without_extremes(self, k: int, rows: np.ndarray) -> PPCAs:
        """The k-th class fitted to some of its rows, for cross-validation."""
        kept = np.intersect1d(rows, self.members[k], assume_unique=True)
        return self.pca(k, kept if len(kept) else rows)

    def iterate(self) -> list[float]:
        """Algorithm 2. Returns the share of the pool that each iteration moved."""
        pool = self.pool
        barred, classes = self.session.rejections(pool)
        _, frozen_scores = self.frozen.nearest(self.rows, pool)
        previous, trace = np.full(len(pool), -1), []
        for iteration in range(self.settings.iterations):
            best, scores = Scorer(joined(self.fitted), self.device).nearest(self.rows, pool)
            best[frozen_scores <= scores] = best[barred[best[barred] == classes]] = -1
            for k, claimed in enumerate(members_of(best, len(self.fitted))):
                best[self.update(k, claimed, scores, filtered=iteration > 0)] = -1
            trace.append(float(np.sum(best != previous) / max(len(pool), 1)))
            if not trace[-1]:
                break
            previous = best
        return trace

    def update(self, k: int, claimed: np.ndarray, scores: np.ndarray, filtered: bool) -> np.ndarray:
        """Refit a class with the places in the pool that it claims. Returns those left out."""
        labelled, rows = self.labelled[k], self.pool[claimed]
        self.assigned[k] = np.concatenate([labelled, rows])
        kept = np.ones(len(rows), bool)
        if filtered and len(rows):
            own = Scorer(self.fitted[k], self.device).all(self.rows, labelled)[:, 0]
            kept = is_ordinary(np.append(own, scores[claimed]), self.settings.tau)[len(own) :]
        members = np.concatenate([labelled, rows[kept]])
        if not np.array_equal(members, self.members[k]):
            self.members[k], self.fitted[k] = members, self.pca(k, members)
        return claimed[~kept]
