"""Intra-view and Inter-view Correlation Guided Multi-view Novel Class Discovery (IICMVNCD).

Equation numbers are the paper's. The one-hot Y is held as one cluster number per row, and the data
enter the W, A and alpha steps only through X_v Y^T, the (d_v, k) sums of each cluster's rows.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from newkind.discovery.grouping import Grouping, dense, squared_norms
from newkind.discovery.reading import read_view, standardise
from newkind.discovery.settings import DiscoverySettings
from newkind.numerics.louvain import membership


def update_basis(sums: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Equation (5): W_v. For a view narrower than k, its rows are orthonormal instead."""
    left, _, right = np.linalg.svd(sums @ centroids.T, full_matrices=False)
    return left @ right


def update_centroids(basis: np.ndarray, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Equation (7): A_v, with the pseudo-inverse of Y Y^T in case a cluster is empty."""
    return basis.T @ sums / np.maximum(sizes, 1)


def label_penalties(
    classes: np.ndarray, counts: np.ndarray, lambda_1: float, lambda_2: float
) -> np.ndarray:
    """The lambda terms of (9) and (12): what each row pays for each cluster, beside its distance.

    A labelled row pays for leaving its class, and an unlabelled one for joining a known class.
    """
    elsewhere = classes[:, None] != np.arange(len(counts))
    return np.where(classes[:, None] >= 0, 2 * lambda_1 * elsewhere, 2 * lambda_2 * counts)


def residual(energy: float, centres: np.ndarray, sums: np.ndarray, sizes: np.ndarray) -> float:
    """Equation (14): r_v^2, given energy = |X_v|^2 and centres = W_v A_v."""
    return float(energy - 2 * np.sum(centres * sums) + np.sum(centres**2 * sizes))


def update_weights(residuals: np.ndarray, energies: np.ndarray) -> np.ndarray:
    """Equation (15): alpha. A constant view fits any clustering perfectly, so it gets no weight."""
    if not energies.any():
        return np.full(len(energies), 1 / len(energies))
    inverse = (energies > 0) / np.maximum(residuals, 1e-9 * energies.max())
    return inverse / inverse.sum()


@dataclass
class Restart:
    clusters: np.ndarray  # Y
    sums: np.ndarray  # X Y^T of all views stacked, (d, k)
    centroids: list[np.ndarray]  # A_v, (k, k)
    weights: np.ndarray  # alpha
    centres: np.ndarray  # W_v A_v of all views stacked, (d, k)
    losses: list[float] = field(default_factory=list)  # objective (3) above its lower bound


class Solver:
    """Algorithm 1 for many restarts at once, so that they share each pass over the data."""

    def __init__(
        self,
        views: list[Any],
        classes: np.ndarray,
        n_novel: int,
        lambda_1: float,
        lambda_2: float,
        weigh_views: bool = True,
    ) -> None:
        self.weigh_views = weigh_views
        norms = np.array([squared_norms(view) for view in views], np.float64)  # (views, n)
        self.norms, self.energies = norms, norms.sum(axis=1)
        self.widths = [view.shape[1] for view in views]
        self.columns = [slice(*edges) for edges in pairwise(np.cumsum([0, *self.widths]))]
        if any(sparse.issparse(view) for view in views):
            self.data = sparse.hstack([sparse.csr_array(view) for view in views], format="csr")
        else:
            self.data = np.hstack(views)
        self.classes, self.n_known = classes, int(classes.max()) + 1
        self.k = self.n_known + n_novel
        counts = np.bincount(classes[classes >= 0], minlength=self.k)
        self.penalties = label_penalties(classes, counts, lambda_1, lambda_2)
        self.lower_bound = -2.0 * lambda_2 * counts.sum() * np.sum(classes < 0)
        # No distance exceeds `reach`, so a choice with a larger penalty is never made. At the
        # default lambdas that pins the labelled rows and closes the known clusters to the rest.
        reach = 4 * norms.sum(axis=0).max()
        possible = self.penalties <= reach
        self.free = np.flatnonzero((classes < 0) | (possible.sum(axis=1) > 1))
        self.open = np.flatnonzero(possible[self.free].any(axis=0))
        self.free_data = self.data[self.free]
        self.free_penalties = self.penalties[np.ix_(self.free, self.open)]

    def solve(self, starts: np.ndarray, max_iter: int, tol: float) -> list[Restart]:
        """Run from each row of `starts`, the first clusters of the unlabelled rows."""
        known_sums = dense(membership(self.classes, self.k) @ self.data).T.astype(np.float64)
        restarts = running = [self._start(start, known_sums) for start in starts]
        for _ in range(max_iter):
            scaled = [self._update_centres(restart) for restart in running]
            products = np.hsplit(self.free_data @ np.hstack(scaled), len(running))
            for restart, product in zip(running, products, strict=True):
                self._update_labels(restart, product)
                self._update_weights(restart)
            running = [restart for restart in running if not _converged(restart.losses, tol)]
            if not running:
                break
        return restarts

    def column_weights(self, restart: Restart) -> np.ndarray:
        return np.repeat(restart.weights, self.widths)

    def _start(self, start: np.ndarray, known_sums: np.ndarray) -> Restart:
        weights = update_weights(np.ones(len(self.widths)), self.energies)
        centroids = [np.eye(self.k) for _ in self.widths]
        sums, centres = known_sums.copy(), np.zeros_like(known_sums)
        restart = Restart(self.classes.copy(), sums, centroids, weights, centres)
        clusters = self.classes.copy()
        clusters[clusters < 0] = start
        self._move(restart, clusters)
        return restart

    def _update_centres(self, restart: Restart) -> np.ndarray:
        """The W and A steps. Returns alpha_v^2 W_v A_v for the clusters that rows may choose."""
        sizes = np.bincount(restart.clusters, minlength=self.k)
        for v, columns in enumerate(self.columns):
            basis = update_basis(restart.sums[columns], restart.centroids[v])
            restart.centroids[v] = update_centroids(basis, restart.sums[columns], sizes)
            restart.centres[columns] = basis @ restart.centroids[v]
        scaled = self.column_weights(restart)[:, None] ** 2 * restart.centres[:, self.open]
        return scaled.astype(np.float32)

    def _update_labels(self, restart: Restart, product: np.ndarray) -> None:
        """Equations (10) and (12): each row takes the cluster with the least b - 2c."""
        b = self.column_weights(restart) ** 2 @ restart.centres[:, self.open] ** 2
        costs = b - 2 * product + self.free_penalties
        clusters = restart.clusters.copy()
        clusters[self.free] = self.open[costs.argmin(axis=1)]
        self._move(restart, clusters)

    def _move(self, restart: Restart, clusters: np.ndarray) -> None:
        """Adopt new clusters, reading only the rows that moved."""
        change = membership(clusters, self.k) - membership(restart.clusters, self.k)
        restart.sums += dense(change @ self.data).T
        restart.clusters = clusters

    def _update_weights(self, restart: Restart) -> None:
        """The alpha step, after which objective (3) is recorded."""
        self._refill(restart)
        sizes = np.bincount(restart.clusters, minlength=self.k)
        residuals = np.array(
            [
                max(residual(energy, restart.centres[columns], restart.sums[columns], sizes), 0)
                for energy, columns in zip(self.energies, self.columns, strict=True)
            ]
        )
        if self.weigh_views:
            restart.weights = update_weights(residuals, self.energies)
        penalty = np.take_along_axis(self.penalties, restart.clusters[:, None], axis=1).sum()
        restart.losses.append(float(restart.weights**2 @ residuals + penalty))

    def _refill(self, restart: Restart) -> None:
        """Centre each emptied novel cluster on the worst-fitting unlabelled row: (3) only falls."""
        sizes = np.bincount(restart.clusters, minlength=self.k)
        empties = self.n_known + np.flatnonzero(sizes[self.n_known :] == 0)
        if not len(empties):
            return
        scaled = self.column_weights(restart)[:, None] ** 2 * restart.centres
        costs = np.sum(scaled * restart.centres, axis=0) - 2 * self.data @ scaled.astype(np.float32)
        clusters = restart.clusters.copy()
        misfit = restart.weights**2 @ self.norms + costs[np.arange(len(costs)), clusters]
        for empty in empties:
            spare = (self.classes < 0) & ((sizes[clusters] > 1) | (clusters < self.n_known))
            row = int(np.where(spare, misfit, -np.inf).argmax())
            sizes[clusters[row]] -= 1
            clusters[row] = empty
            restart.centres[:, empty] = dense(self.data[[row]])[0]
        self._move(restart, clusters)


def _converged(losses: list[float], tol: float) -> bool:
    # Measured above the lower bound: the constant in the lambda_2 term would swamp any change.
    return len(losses) > 1 and losses[-2] - losses[-1] <= tol * losses[-2]


def discover(
    views: dict[str, Any],
    classes: np.ndarray,
    n_novel: int,
    settings: DiscoverySettings,
    rng: np.random.Generator,
) -> Grouping:
    """The restart with the lowest objective, from z-scored views and random novel clusters."""
    every = np.arange(len(classes))
    solver = Solver(
        [standardise(read_view(name, view, every)) for name, view in views.items()],
        classes,
        n_novel,
        settings.lambda_1,
        settings.lambda_2,
        settings.weigh_views,
    )
    even = solver.n_known + np.arange(np.sum(classes < 0)) % n_novel
    starts = np.array([rng.permutation(even) for _ in range(settings.restarts)])
    restarts = solver.solve(starts, settings.max_iter, settings.tol)
    best = min(restarts, key=lambda restart: restart.losses[-1])
    points = solver.data * solver.column_weights(best).astype(np.float32)
    points = points.tocsr() if sparse.issparse(points) else points
    found = Grouping.of_rows(best.clusters[classes < 0], points, classes, best.weights)
    return found._replace(objective=np.array(best.losses) + solver.lower_bound)
