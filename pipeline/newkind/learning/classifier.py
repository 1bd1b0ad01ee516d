"""The public classifier: parameters, sessions, predictions and snapshots."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from newkind.arrays import as_labels, as_views, blocks
from newkind.errors import NewkindError
from newkind.learning import adaptive, kppca, novelty
from newkind.learning.calibration import probabilities
from newkind.learning.inputs import column_names, matched
from newkind.learning.ppca import Bank, Scorer, joined
from newkind.learning.session import prepare
from newkind.learning.settings import Settings
from newkind.learning.space import count_rows
from newkind.learning.state import State, flattened, rebuilt
from newkind.numerics.device import Device
from newkind.params.estimator import checked
from newkind.storage.container import AnyPath
from newkind.storage.snapshot import read_snapshot, write_snapshot

METHODS = {"adaptive": adaptive.learn, "kppca": kppca.learn}
FIXED_BY_FIRST_SESSION = ("method", "q", "noise_variance")


class Assessment(NamedTuple):
    best: np.ndarray  # each row's place in `classes_`
    confidence: np.ndarray  # that class's probability
    unknown_score: np.ndarray
    unknown: np.ndarray


class NotLearntError(NewkindError, NotFittedError):
    """The classifier has had no session yet."""


class IncrementalClassifier(ClassifierMixin, BaseEstimator):
    """Learns classes session by session, from a few labels and a pool, and freezes them.

    method: "adaptive", or "kppca" for the published method.
    q: components per class. None takes the method's own number.
    noise_variance, tau: kppca's lambda, and its extreme-value limit in standard deviations.
    iterations: the most passes over a session's pool.
    keep: the share of known rows that the unknown threshold lets through.
    device: "cpu", "cuda" or "cuda:N".
    """

    classes_: np.ndarray  # in the order learnt, and sorted within a session
    _state: State

    def __init__(
        self,
        *,
        method: str = "adaptive",
        q: int | None = None,
        noise_variance: float = 0.01,
        tau: float = 1.96,
        iterations: int = 10,
        keep: float = 0.95,
        device: str = "cpu",
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.q = q
        self.noise_variance = noise_variance
        self.tau = tau
        self.iterations = iterations
        self.keep = keep
        self.device = device
        self.random_state = random_state

    def check_params(self) -> Settings:
        """Check every parameter's type and range, without data."""
        return checked(Settings, vars(self))

    def fit(self, views: Any, y: Any, **session: Any) -> Self:
        """Forget all classes and learn a first session. Keywords are those of `add_session`."""
        fresh = type(self)(**self.get_params()).add_session(views, y, **session)
        self.__dict__.update(fresh.__dict__)
        return self

    def add_session(
        self,
        views: Any,
        y: Any,
        *,
        groups: Any = None,
        refit: Iterable[Any] = (),
        name_features: Mapping[str, Mapping[Any, Any]] | None = None,
    ) -> Self:
        """Learn the classes in `y` that are new. Rows labelled -1, None, NaN or "" are the pool.

        groups: an id per row. Labelled rows that share one are an image, then its crops.
        refit: earlier classes to fit afresh from this session.
        name_features: {view: {class: text vector}}, a prior for the classes being fitted.
        """
        settings = self.check_params()
        fixed = {name: getattr(settings, name) for name in FIXED_BY_FIRST_SESSION}
        state, known = None, []
        if self.__sklearn_is_fitted__():
            state, known = self._state, self.classes_.tolist()
            for name, value in self._fixed.items():
                if fixed[name] != value:
                    raise NewkindError(
                        f"The earlier classes were learnt with {name}={value!r}, not "
                        f"{fixed[name]!r}. Set it back, or learn again from the first session."
                    )
        headings = self._headings if state else column_names(views)
        views = self._matched(views) if state else as_views(views)
        session = prepare(views, y, known, groups, refit, name_features)
        rng = np.random.default_rng(settings.random_state)
        self._state, self.trace_ = METHODS[settings.method](state, session, settings, rng)
        self._fixed: dict[str, Any] = fixed
        self._headings: dict[str, list[str]] = headings
        self.classes_ = np.array(session.classes)
        self.view_names_ = list(views)
        self.unused_labels_ = session.unused
        self.metadata_: dict[str, Any] = getattr(self, "metadata_", {})
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    @property
    def view_weights_(self) -> dict[str, float]:
        return dict(zip(self._view_names(), self._state.space.weights.tolist(), strict=True))

    @property
    def threshold_(self) -> float:
        """The unknown score above which a row is flagged. It follows `keep` without refitting."""
        self._view_names()
        state = self._state
        return novelty.threshold(state.calibration, state.strays, self.check_params().keep)

    def assess(self, views: Any) -> Assessment:
        """Best class, confidence, unknown score and flag, in one pass and little memory."""
        views = self._matched(views)
        n_rows, calibration = count_rows(views), self._state.calibration
        temperature, tie = (
            calibration.temperature(),
            novelty.tie_score(calibration, self._state.strays),
        )
        best, (confidence, unknown) = np.empty(n_rows, int), np.empty((2, n_rows))
        for part, both in self._scores(views, joined([self._state.bank, self._state.strays.bank])):
            scores, stray_scores = np.split(both, [len(self.classes_)], axis=1)
            best[part] = scores.argmin(axis=1)
            confidence[part] = probabilities(scores, temperature).max(axis=1)
            unknown[part] = novelty.unknown_scores(scores, stray_scores, calibration.levels, tie)
        return Assessment(best, confidence, unknown, unknown > self.threshold_)

    def predict(self, views: Any) -> np.ndarray:
        """Each row's best class, however unfamiliar the row is."""
        best = self.assess(views).best
        return self.classes_[best]

    def predict_proba(self, views: Any) -> np.ndarray:
        """Calibrated probabilities of `classes_`, given that a row is one of them."""
        views = self._matched(views)
        temperature = self._state.calibration.temperature()
        result = np.empty((count_rows(views), len(self.classes_)))
        for part, scores in self._scores(views, self._state.bank):
            result[part] = probabilities(scores.astype(np.float64), temperature)
        return result

    def unknown_score(self, views: Any) -> np.ndarray:
        """Higher is less familiar."""
        return self.assess(views).unknown_score

    def is_unknown(self, views: Any) -> np.ndarray:
        return self.assess(views).unknown

    def score(self, views: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the labelled rows, from 0 to 1."""
        predicted = self.predict(views)
        classes, codes = as_labels(y, len(predicted))
        labelled = codes >= 0
        if not labelled.any():
            raise NewkindError("No row is labelled, so there is nothing to score against.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(np.average(predicted[labelled] == classes[codes[labelled]], weights=weights))

    def save(self, path: AnyPath) -> None:
        """Write a snapshot: plain arrays and JSON, so that loading it runs no code."""
        header = {
            "views": self._view_names(),
            "headings": self._headings,
            "classes": self.classes_.tolist(),
            "params": self.check_params().model_dump(exclude={"device"}) | self._fixed,
            "trace": self.trace_,
            "unused_labels": list(self.unused_labels_.items()),
            "metadata": self.metadata_,
        }
        write_snapshot(path, header, flattened(self._state))

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read a snapshot. It runs on the CPU until `device` is set."""
        header, arrays = read_snapshot(path)
        try:
            model = cls(**header["params"])
            model._state = rebuilt(State, arrays)
            model._fixed = {name: header["params"][name] for name in FIXED_BY_FIRST_SESSION}
            model.classes_, model.view_names_ = np.array(header["classes"]), header["views"]
            model.trace_, model.metadata_ = header["trace"], header["metadata"]
            model.unused_labels_ = dict(header["unused_labels"])
            model._headings = header["headings"]
        except (KeyError, TypeError) as error:
            raise NewkindError(
                f"{path} holds no classifier ({error}). Load the snapshot of a learnt session."
            ) from error
        return model

    def _view_names(self) -> list[str]:
        if not self.__sklearn_is_fitted__():
            raise NotLearntError("The classifier knows no class yet. Call add_session first.")
        return self.view_names_

    def _matched(self, views: Any) -> dict[str, Any]:
        names = self._view_names()
        widths = [len(columns.centre) for columns in self._state.space.columns]
        return matched(views, dict(zip(names, widths, strict=True)), self._headings)

    def _scores(self, views: dict[str, Any], bank: Bank) -> Iterator[tuple[slice, np.ndarray]]:
        device = Device(self.check_params().device)
        scorer = Scorer(bank, device)
        for part in blocks(count_rows(views), scorer.block_rows):
            yield part, scorer(self._state.space.embed(views, part, device))
