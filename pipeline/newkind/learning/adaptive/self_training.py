"""Guessing the classes of unlabelled rows, and which of them belong to no class."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from newkind.learning import tuned
from newkind.learning.adaptive.classes import Prior, class_means, without_shapes
from newkind.learning.adaptive.sample import Sample
from newkind.learning.adaptive.validation import class_levels
from newkind.learning.calibration import Calibration
from newkind.learning.novelty import label_coverage
from newkind.learning.ppca import PPCAs, Scorer, joined
from newkind.numerics.device import Device
from newkind.numerics.louvain import membership
from newkind.numerics.neighbours import smoothed


class Guesses(NamedTuple):
    """Pseudo-labels for a sample."""

    codes: np.ndarray  # (n,) each row's label or guess, or -1
    unfamiliar: np.ndarray  # (n,) whether it seems to be of no class
    log_weights: np.ndarray  # (sessions, K) how common each class is in each session's pool
    trace: list[float]  # the share of the pool that each pass moved


class SelfTraining(NamedTuple):
    """What stays fixed while the guesses and the class means alternate. `run` is the loop."""

    sample: Sample
    rows: np.ndarray  # (n, d) the sample in the space
    prior: Prior
    frozen: PPCAs
    earlier: Calibration  # of the frozen classes
    device: Device

    def run(self, before: Guesses | None, iterations: int) -> Guesses:
        """Alternate between the guesses and the class means, from the labels or from `before`."""
        labels, pool = self.sample.labels, ~self.sample.labelled
        scores, tested = self.held_out_scores(labels)
        rank = self.ranks(scores, tested)
        codes, trace = (before.codes, before.trace) if before else (labels, [])
        for _ in range(iterations):
            has_guesses = codes is not labels
            if has_guesses:
                scores, _ = self.held_out_scores(codes)
            shares, log_weights = self.responsibilities(scores)
            best = np.where(pool, shares.argmax(axis=1), labels)
            unfamiliar = pool & (rank < self.least_ranks(best))
            if has_guesses and self.frozen.size:
                unfamiliar |= pool & self.forced(scores, best)
            all_rejected = pool & ~shares.any(axis=1)
            codes, earlier = np.where(unfamiliar | all_rejected, -1, best), codes
            if pool.any():
                trace = [*trace, float(np.mean((codes != earlier)[pool]))]
            if not pool.any() or trace[-1] < tuned.TOLERANCE:
                break
        return Guesses(codes, unfamiliar, log_weights, trace)

    def responsibilities(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n, K) shares of the classes in each row and its neighbours; and the mixture weights."""
        sample, labelled, size = self.sample, self.sample.labelled, scores.shape[1]
        log_weights = _log_weights(scores.argmin(axis=1), sample, size)
        shares = softmax(log_weights[sample.sessions] - scores / tuned.TEMPERATURE, axis=1)
        shares[labelled] = sample.labels[labelled, None] == np.arange(size)
        shares = _smoothed(shares, sample, tuned.CLASS_SMOOTHING)
        shares *= np.exp(log_weights)[sample.sessions]  # neighbours come from other sessions too
        present = (membership(sample.community) @ membership(sample.labels, size).T).toarray() > 0
        shares *= np.where(present, tuned.COMMUNITY_ODDS, np.float32(1))[sample.community]
        shares[sample.rejections] = 0
        return shares, log_weights

    def held_out_scores(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n, K) scores under round models that did not see a row's fold; and the labels so tested.

        A class that lies in one fold cannot be tested, and is used whole.
        """
        sample, size, rivals = self.sample, self.prior.n_classes, without_shapes(self.frozen)
        scores, tested = np.empty((len(codes), size + rivals.size), np.float32), sample.labelled
        for f in np.unique(sample.fold):
            held = sample.fold == f
            spared = held & ~np.isin(codes, codes[~held])
            tested &= ~spared
            seen = np.where(held & ~spared, -1, codes)
            means = class_means(self.rows, seen, size)
            scorer = Scorer(joined([self.prior.round_models(means), rivals]), self.device)
            scores[held] = scorer.all(self.rows, np.flatnonzero(held))
        return scores, tested

    def ranks(self, scores: np.ndarray, tested: np.ndarray) -> np.ndarray:
        """The share of held-out labels that fit worse than a row does, averaged over neighbours.

        The scores come from the labels alone, so that a guess cannot vouch for further guesses.
        """
        size, earlier, labels = self.prior.n_classes, self.earlier, self.sample.labels
        levels, known = class_levels(scores.min(axis=1)[tested], labels[tested], size, earlier)
        of_frozen = Scorer(self.frozen, self.device).all(self.rows) - earlier.levels
        misfits = np.hstack([scores[:, :size] - levels, of_frozen])
        misfits = misfits[np.arange(len(scores)), scores.argmin(axis=1)]
        misfits[tested] = known
        reference = np.sort(np.append(known, earlier.held_out()))
        rank = 1 - np.searchsorted(reference, misfits) / (len(reference) + 1)
        rank[self.sample.labelled & ~tested] = 0.5
        return _smoothed(rank, self.sample, tuned.RANK_SMOOTHING)

    def forced(self, scores: np.ndarray, best: np.ndarray) -> np.ndarray:
        """The rows that go to a fitted class, though their neighbourhood prefers a frozen one.

        Only the mixture weights put them there, and most are of neither class.
        """
        size, plain = self.prior.n_classes, softmax(-scores / tuned.TEMPERATURE, axis=1)
        plain = _smoothed(plain, self.sample, tuned.RANK_SMOOTHING)
        own = plain[np.arange(len(best)), best]
        return (best < size) & (plain[:, size:].max(axis=1) > 2 * own)

    def least_ranks(self, best: np.ndarray) -> np.ndarray:
        """The rank that each row needs to join a class: more, the fewer labels its community has.

        A frozen class has no label here, which says nothing either way.
        """
        coverage, expected = label_coverage(self.sample.community, self.sample.labelled, best)
        lacking = np.where(expected > 0, 1 - coverage, 0.5)
        return np.maximum(tuned.MAX_RANK * lacking, tuned.MIN_RANK)[self.sample.community]


def _smoothed(values: np.ndarray, sample: Sample, share: float) -> np.ndarray:
    """As many steps as a walk takes on average, if it goes on with this probability."""
    return smoothed(values, sample.graph, share, round(share / (1 - share)))


def _log_weights(best: np.ndarray, sample: Sample, size: int) -> np.ndarray:
    """(sessions, K) mixture weights, as a session's pool may hold only the classes that it labels.

    In each session, the classes that it labels share one weight, those labelled earlier another,
    and those still to come a third. A weight for each class would let the large ones starve others.
    """
    counts, labels = np.zeros((2, sample.sessions.max() + 1, size))
    pool = ~sample.labelled
    np.add.at(counts, (sample.sessions[pool], best[pool]), 1)
    labels[sample.sessions[~pool], sample.labels[~pool]] = 1
    kinds = np.where(labels, 0, 1 + labels.cumsum(axis=0).astype(bool))
    for row, kind in zip(counts, kinds, strict=True):
        row[:] = (np.bincount(kind, row) / np.bincount(kind).clip(1))[kind] + 1
    return np.log(counts / counts.max(axis=1, keepdims=True), dtype=np.float32)
