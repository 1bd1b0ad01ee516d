"""A tempered mixture of equal, round Gaussians that shares a pool out among its claimants."""

from typing import NamedTuple

import numpy as np

from newkind.learning.ppca import Bank, Scorer
from newkind.numerics.device import Device
from newkind.numerics.whitening import roundness

MAX_FREEDOM = 64  # columns are not independent evidence, so no row counts as more than this many
POOL_WORTH = 10  # all of a class's pool rows weigh no more in its centre than this many labels
MAX_STRETCH = 1.4
BALANCE = 0.6  # how far each step evens out the new classes' sizes, from 0 to 1
FAINT = 0.05  # the share of a pool expected to be too faint to say where a centre lies
SCATTERED = 0.05  # of the rows that no new class takes, the share expected to fit nowhere
SPREAD_WORTH = 5  # rows' worth of trust in the spread that earlier sessions found


class Clusters(NamedTuple):
    sums: np.ndarray  # (C, d)
    counts: np.ndarray  # (C,)

    @property
    def means(self) -> np.ndarray:
        return self.sums / np.maximum(self.counts, 1e-3)[:, None]


def clusters_of(rows: np.ndarray, members: list[np.ndarray]) -> Clusters:
    sums = np.array([rows[index].sum(axis=0) for index in members], np.float32)
    counts = np.array([len(index) for index in members], np.float32)
    return Clusters(sums.reshape(len(members), rows.shape[1]), counts)


def freedom(width: int) -> float:
    """The number of independent columns that a row's likelihood is tempered to."""
    return 1 / (1 / width + 1 / MAX_FREEDOM)


def separation(means: np.ndarray, support: np.ndarray, spread: float) -> float:
    """The mean squared length of a class's true mean, given estimates from `support` rows each."""
    lengths = np.vecdot(means, means) - spread / support
    return max(float(lengths.mean()), spread / 8)  # a lone class sits at the origin


class Mixture:
    """Components, in order: the new classes, free clusters, frozen classes, and "anything".

    `known` holds what the first two kinds had before the pool: the labelled rows of a class, or
    the rows that a cluster took in earlier sessions. `shares` is (pool rows, components).
    """

    def __init__(
        self,
        x: np.ndarray,
        known: Clusters,
        frozen: Clusters,
        hints: Bank,
        spread: float,
        device: Device,
    ) -> None:
        self.x, self.known, self.frozen, self.hints = x, known, (frozen.means, frozen.counts), hints
        self.device, self.on_device, self.lengths = device, device.put(x), np.vecdot(x, x)
        self.n_new, self.prior_spread = hints.size, spread
        self.freedom = freedom(x.shape[1])
        # Class means have like lengths only on a sphere, and about the centre of many classes.
        self.stretch = roundness(x.shape[1]) * (1 - 1 / (self.n_new + len(frozen.counts)))
        self.origins = np.arange(self.n_moving - self.n_new)  # of free clusters; -1 for new ones
        self.trace: list[float] = []

    @property
    def n_moving(self) -> int:
        return len(self.known.counts)

    def maximise(self, shares: np.ndarray) -> None:
        """The M step: means, spreads and weights from each pool row's `shares`."""
        self.shares, moving, new = shares, shares[:, : self.n_moving], slice(self.n_new)
        sizes = shares.sum(axis=0)
        sums = self.device.get(self.device.put(moving).T @ self.on_device)
        self.taken = Clusters(sums, sizes[: self.n_moving])
        squares = np.einsum("nc,nc->c", moving, moving)

        claimed = np.maximum(self.taken.counts, 1e-3)
        scatter = self.lengths @ moving - np.vecdot(sums, sums) / claimed
        pooled = max(scatter.sum(), 0) + SPREAD_WORTH * self.prior_spread
        self.spread = float(pooled / (np.sum(self.taken.counts - squares / claimed) + SPREAD_WORTH))

        self.means, self.support = self.anchored(self.taken, squares)
        self.between = separation(
            np.concatenate([self.means[new], self.frozen[0]]),
            np.append(self.support[new], self.frozen[1]),
            self.spread,
        )
        self.weights = sizes + 0.1
        self.weights[new] += 1 + sizes[new].sum() / max(self.n_new, 1)
        self.scattered = 0.1 + SCATTERED * sizes[self.n_new : -1].sum() ** 2 / len(shares)
        self.weights[-1] = self.scattered + FAINT * len(shares)

    def extend(self, shares: np.ndarray, added: np.ndarray) -> None:
        """An M step with more free clusters, whose shares are the columns of `added`."""
        n, at = added.shape[1], self.n_moving
        sums, counts = self.known
        self.known = Clusters(np.pad(sums, ((0, n), (0, 0))), np.pad(counts, (0, n)))
        self.origins = np.append(self.origins, np.full(n, -1))
        self.maximise(np.hstack([shares[:, :at], added, shares[:, at:]]))

    def drop(self, shares: np.ndarray, free: np.ndarray) -> None:
        """An M step without these free clusters."""
        self.known = Clusters(*(np.delete(part, self.n_new + free, axis=0) for part in self.known))
        self.origins = np.delete(self.origins, free)
        self.maximise(np.delete(shares, self.n_new + free, axis=1))

    def anchored(self, taken: Clusters, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means in which labels keep their say, and the number of rows that each is worth."""
        gain = np.ones_like(taken.counts)
        gain[: self.n_new] = np.maximum(1, taken.counts[: self.n_new] / POOL_WORTH)
        total = Clusters(
            taken.sums + gain[:, None] * self.known.sums, taken.counts + gain * self.known.counts
        )
        support = total.counts**2 / np.maximum(squares + gain**2 * self.known.counts, 1e-3)
        return total.means, np.maximum(support, 1e-3)

    def centres(self, means: np.ndarray, support: np.ndarray | float) -> np.ndarray:
        """Posterior means, of nearly equal length so that no vague one takes all faint rows."""
        expected = self.between + self.spread / support
        ratio = np.sqrt(expected / (np.vecdot(means, means) + 1e-12))
        stretch = ratio.clip(1 / MAX_STRETCH, MAX_STRETCH) ** self.stretch
        return (means * (stretch * self.between / expected)[:, None]).astype(np.float32)

    def round_models(self, centres: np.ndarray, weights: np.ndarray) -> Bank:
        bank = Bank.empty(0, centres.shape[1], len(centres))
        bank.means[:], bank.noise[:] = centres, self.spread / self.freedom
        bank.offsets[:] = -2 * np.log(weights)
        return bank

    def bank(self) -> Bank:
        """All components, with scores of -2 log(weight x tempered density)."""
        centres = [self.centres(self.means, self.support), self.centres(*self.frozen)]
        anything = np.zeros((1, self.x.shape[1]), np.float32)
        bank = self.round_models(np.concatenate([*centres, anything]), self.weights)
        bank.noise[-1] = (self.spread + self.between) / self.freedom
        bank.offsets[-1] += self.freedom * np.log1p(self.between / self.spread)
        tilt(bank.take(slice(self.n_new)), self.hints)
        return bank

    def expect(self) -> np.ndarray:
        """The E step."""
        scores = Scorer(self.bank(), self.device)(self.on_device)
        self.lowest = scores.min(axis=1)
        scores -= self.lowest[:, None]
        odds = np.exp(-0.5 * np.minimum(scores, 60, out=scores), out=scores)
        new, others = odds[:, : self.n_new], odds[:, self.n_new :].sum(axis=1)
        boost = np.ones(self.n_new, np.float32)
        for _ in range(4 if self.n_new > 1 else 0):  # Sinkhorn steps, damped
            sizes = boost * ((1 / (new @ boost + others)) @ new) + 1
            boost = boost ** (1 - BALANCE) * (sizes.mean() / sizes) ** BALANCE
        new *= boost
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def iterate(self, iterations: int) -> None:
        """EM, until fewer than one row in a thousand changes hands."""
        for _ in range(iterations):
            before = self.shares.argmax(axis=1)
            self.maximise(self.expect())
            self.trace.append(float(np.mean(self.shares.argmax(axis=1) != before)))
            if self.trace[-1] < 1e-3:
                break


def tilt(bank: Bank, hints: Bank) -> None:
    """Add the log-odds `x . hints.means - hints.offsets` to these round models, in place."""
    shift = hints.means * bank.noise[:, None]
    bank.offsets[:] += 2 * hints.offsets - np.vecdot(2 * bank.means + shift, hints.means)
    bank.means[:] += shift
