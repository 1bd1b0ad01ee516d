"""What a classifier answers. It needs the fitted parameters alone, and no remembered row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from newkind.arrays import aligned, as_labels, blocks
from newkind.errors import NewkindError
from newkind.learning import novelty
from newkind.learning.calibration import probabilities
from newkind.learning.inputs import check_same_kind, in_learnt_order
from newkind.learning.ppca import PPCAs, Scorer
from newkind.learning.settings import Settings
from newkind.learning.space import count_rows, read_views
from newkind.learning.state import State
from newkind.numerics.device import Device


class Assessment(NamedTuple):
    """What `IncrementalClassifier.assess` says of n rows.

    Attributes
    ----------
    best : ndarray of shape (n,)
        The place of each row's best class in `classes_`.
    confidence : ndarray of shape (n,)
        That class's probability, given that the row is of some learnt class.
    unknown_score : ndarray of shape (n,)
        Higher is less familiar.
    unknown : ndarray of shape (n,)
        Whether the score is above `threshold_`.

    Examples
    --------
    >>> from newkind import IncrementalClassifier
    >>> model = IncrementalClassifier().fit([[0], [1], [8], [9]], ["cat", "cat", "dog", "dog"])
    >>> best, confidence, score, unknown = model.assess([[0.5], [50]])
    >>> str(model.classes_[best[0]]), unknown.tolist()
    ('cat', [False, True])
    """

    best: np.ndarray
    confidence: np.ndarray
    unknown_score: np.ndarray
    unknown: np.ndarray


class NotLearntError(NewkindError, NotFittedError):
    """The classifier has had no session yet."""


class BaseClassifier(ClassifierMixin, BaseEstimator, ABC):
    """The predicting half of `IncrementalClassifier`, whose sessions set these attributes."""

    classes_: np.ndarray
    view_names_: list[str]
    _state: State
    _headings: dict[str, list[str]]  # of the views that came as data frames

    @abstractmethod
    def check_params(self) -> Settings: ...

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    @property
    def state_(self) -> State:
        """The fitted parameters, as plain arrays. Predicting needs nothing else."""
        if not self.__sklearn_is_fitted__():
            raise NotLearntError("The classifier knows no class yet. Call add_session first.")
        return self._state

    @property
    def view_weights_(self) -> dict[str, float]:
        """Each view's share of the squared distance between two rows."""
        weights = self.state_.space.weights.tolist()
        return dict(zip(self.view_names_, weights, strict=True))

    @property
    def threshold_(self) -> float:
        """The unknown score above which a row is flagged. It follows `keep` without refitting."""
        state, keep = self.state_, self.check_params().keep
        return novelty.threshold(state.calibration, state.background.models.size, keep)

    def assess(self, views: Any) -> Assessment:
        """Give each row's best class, confidence, unknown score and flag, in one pass.

        The rows are read in blocks, so memory does not grow with rows times classes.

        Parameters
        ----------
        views : array-like of shape (n, d), or a list or dict of them
            The views of the first session. Named views and columns may come in any order.

        Returns
        -------
        Assessment
            Four arrays of shape (n,): `best`, `confidence`, `unknown_score` and `unknown`.

        Examples
        --------
        >>> from newkind import IncrementalClassifier
        >>> model = IncrementalClassifier().fit([[0], [1], [8], [9]], ["cat", "cat", "dog", "dog"])
        >>> model.classes_[model.assess([[8.5], [0.5]]).best].tolist()
        ['dog', 'cat']
        """
        views, state = self._as_learnt(views), self.state_
        n_rows, background = count_rows(views), state.background
        best, (confidence, unknown) = np.empty(n_rows, int), np.empty((2, n_rows))
        temperature, levels = state.calibration.temperature(), state.calibration.levels
        for part, (scores, others) in self._scores(views, state.models, background.models):
            best[part] = scores.argmin(axis=1)
            confidence[part] = probabilities(scores, temperature).max(axis=1)
            unknown[part] = novelty.unknown_scores(scores, levels, others, background.slopes)
        return Assessment(best, confidence, unknown, unknown > self.threshold_)

    def predict(self, views: Any) -> np.ndarray:
        """Give each row's best class, however unfamiliar the row is.

        Parameters
        ----------
        views : array-like of shape (n, d), or a list or dict of them
            The rows to classify, in the views of the first session.

        Returns
        -------
        ndarray of shape (n,)
            Members of `classes_`. `is_unknown` says which of them to doubt.

        Examples
        --------
        >>> from newkind import IncrementalClassifier
        >>> model = IncrementalClassifier().fit([[0], [9]], ["cat", "dog"])
        >>> model.predict([[2], [7]]).tolist()
        ['cat', 'dog']
        """
        best = self.assess(views).best
        return self.classes_[best]

    def predict_proba(self, views: Any) -> np.ndarray:
        """Give the probability of each class, given that the row is of one of them.

        Parameters
        ----------
        views : array-like of shape (n, d), or a list or dict of them
            The first session's views, for any number of rows.

        Returns
        -------
        ndarray of shape (n, K)
            Calibrated on held-out labels. The columns follow `classes_`, and each row sums to 1.

        Examples
        --------
        >>> from newkind import IncrementalClassifier
        >>> model = IncrementalClassifier().fit([[0], [1], [8], [9]], ["cat", "cat", "dog", "dog"])
        >>> model.predict_proba([[0], [9]]).round().tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        views, state = self._as_learnt(views), self.state_
        temperature = state.calibration.temperature()
        result = np.empty((count_rows(views), len(self.classes_)))
        for part, (scores,) in self._scores(views, state.models):
            result[part] = probabilities(scores.astype(np.float64), temperature)
        return result

    def unknown_score(self, views: Any) -> np.ndarray:
        """Say how unfamiliar each row is.

        Parameters
        ----------
        views : array-like of shape (n, d), or a list or dict of them
            Rows to score, with the same views and columns as those learnt.

        Returns
        -------
        ndarray of shape (n,)
            Higher is less familiar. The scale is this classifier's own; see `threshold_`.

        Examples
        --------
        >>> from newkind import IncrementalClassifier
        >>> model = IncrementalClassifier().fit([[0], [1], [8], [9]], ["cat", "cat", "dog", "dog"])
        >>> int(model.unknown_score([[1], [50], [8]]).argmax())
        1
        """
        return self.assess(views).unknown_score

    def is_unknown(self, views: Any) -> np.ndarray:
        """Flag the rows that seem to be of no learnt class.

        Parameters
        ----------
        views : array-like of shape (n, d), or a list or dict of them
            Rows of known classes or of any others, in the learnt views.

        Returns
        -------
        ndarray of shape (n,)
            True where `unknown_score` is above `threshold_`.

        Examples
        --------
        >>> from newkind import IncrementalClassifier
        >>> model = IncrementalClassifier().fit([[0], [1], [8], [9]], ["cat", "cat", "dog", "dog"])
        >>> model.is_unknown([[0.5], [50]]).tolist()
        [False, True]
        """
        return self.assess(views).unknown

    def score(self, views: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy of `predict` on the labelled rows.

        Parameters
        ----------
        views : array-like of shape (n, d), or a list or dict of them
            The test rows.
        y : array-like of shape (n,)
            The true classes. Unlabelled rows are left out.
        sample_weight : array-like of shape (n,), optional
            The weight of each row.

        Returns
        -------
        float
            From 0 to 1.

        Examples
        --------
        >>> from newkind import IncrementalClassifier
        >>> model = IncrementalClassifier().fit([[0], [9]], ["cat", "dog"])
        >>> model.score([[0], [1], [9]], ["cat", "dog", None])
        0.5
        """
        views, (y, sample_weight) = aligned(views, y, sample_weight)
        predicted = self.predict(views)
        classes, codes = as_labels(y, len(predicted))
        labelled = codes >= 0
        if not labelled.any():
            raise NewkindError("No row is labelled, so there is nothing to score against.")
        check_same_kind(self.classes_.tolist(), classes.tolist())
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(np.average(predicted[labelled] == classes[codes[labelled]], weights=weights))

    def _as_learnt(self, views: Any) -> dict[str, Any]:
        widths = [len(scaler.centre) for scaler in self.state_.space.scalers]
        by_view = dict(zip(self.view_names_, widths, strict=True))
        return in_learnt_order(aligned(views)[0], by_view, self._headings)

    def _scores(
        self, views: dict[str, Any], *stacks: PPCAs
    ) -> Iterator[tuple[slice, list[np.ndarray]]]:
        """Each block of rows, with its (block, K) scores under each stack of models."""
        device = Device(self.check_params().device)
        scorers = [Scorer(models, device) for models in stacks]
        for part in blocks(count_rows(views), scorers[0].block_rows):
            rows = self._state.space.transform(read_views(views, part, device), device)
            yield part, [scorer(rows) for scorer in scorers]
