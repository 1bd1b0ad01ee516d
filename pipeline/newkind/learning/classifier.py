"""The public classifier: parameters, sessions, predictions and snapshots."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from newkind.arrays import aligned, as_labels, as_views, blocks
from newkind.errors import NewkindError
from newkind.learning import adaptive, kppca, novelty, schema
from newkind.learning.calibration import probabilities
from newkind.learning.inputs import column_names, in_learnt_order
from newkind.learning.memory import Memory, hashed
from newkind.learning.ppca import PPCAs, Scorer
from newkind.learning.session import name_vectors, prepare
from newkind.learning.settings import Settings
from newkind.learning.space import count_rows, gather
from newkind.learning.state import State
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
    """Learns classes session by session, from a few labels and many unlabelled rows.

    Parameters
    ----------
    method : "adaptive", or "kppca" for the published method.
    old_classes : "improve" remembers a bounded set of rows, and learns everything again from them
        in each session. "frozen" keeps no row and never changes an earlier class, as kppca always
        does.
    q : components per class. None takes the method's own number.
    noise_variance, tau : kppca's lambda, and its extreme-value limit in standard deviations.
    iterations : the most passes over the unlabelled rows.
    keep : the share of known rows that the unknown threshold lets through.
    device : "cpu", "cuda" or "cuda:N".
    random_state : the seed, or None for a fresh one.

    Attributes
    ----------
    classes_ : (K,) the classes, sorted.
    threshold_ : the unknown score above which a row is flagged.
    view_names_, view_weights_ : the views, and each one's share of the squared distance.
    trace_ : the share of the unlabelled rows that each pass of the last session moved.
    unused_labels_ : for each frozen class, its labels that the last session could not use.
    metadata_ : a dict of your own, which `save` keeps as JSON.

    Examples
    --------
    >>> model = IncrementalClassifier().fit([[0, 0], [0, 1], [9, 9], [9, 8]], [7, 7, 8, -1])
    >>> model.add_session([[0, 9], [1, 9]], [3, 3]).predict([[0, 8], [8, 8]]).tolist()
    [3, 8]
    """

    classes_: np.ndarray
    _state: State
    _memory: Memory
    _names: tuple[np.ndarray, ...]

    def __init__(
        self,
        *,
        method: str = "adaptive",
        old_classes: str = "improve",
        q: int | None = None,
        noise_variance: float = 0.01,
        tau: float = 1.96,
        iterations: int = 10,
        keep: float = 0.95,
        device: str = "cpu",
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.old_classes = old_classes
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
        ids: Any = None,
        groups: Any = None,
        rejected: Iterable[tuple[Any, Any]] = (),
        forget: Iterable[Any] = (),
        refit: Iterable[Any] = (),
        name_features: Mapping[str, Mapping[Any, Any]] | None = None,
    ) -> Self:
        """Learn from one more batch of rows.

        Parameters
        ----------
        views : an (n, d) matrix, a list of them, or {name: matrix}.
        y : (n,) integers or strings. -1, None, NaN and "" mark unlabelled rows.
        ids : (n,) names of the rows. A label for an earlier id corrects the earlier label. Rows
            of one session that share an id are an image, then its crops. Without ids, rows are
            told apart by their values.
        groups : (n,) the burst, camera or site of each row. A group never vouches for itself.
            Without `ids`, kppca takes a group for an image and its crops.
        rejected : (id, class) pairs, each saying that a row is not of that class.
        forget : ids of earlier rows that are not to be learnt from any more.
        refit : earlier classes to fit afresh from this session's labels alone.
        name_features : {view: {class: text vector}}, a prior from the names of the classes.
        """
        settings = self.check_params()
        fixed = {name: getattr(settings, name) for name in FIXED_BY_FIRST_SESSION}
        improves = self.remembers
        state, known, memory = None, [], Memory.empty()
        if self.__sklearn_is_fitted__():
            state, known = self._state, self.classes_.tolist()
            memory = self._memory if improves and self._memory.views else memory
            for name, value in self._fixed.items():
                if fixed[name] != value:
                    raise NewkindError(
                        f"The earlier classes were learnt with {name}={value!r}, not "
                        f"{fixed[name]!r}. Set it back, or learn again from the first session."
                    )
        views, (y, ids, groups) = aligned(views, y, ids, groups)
        headings = self._headings if state else column_names(views)
        views = self._as_learnt(views) if state else as_views(views)
        session = prepare(
            views,
            y,
            known,
            memory,
            ids=ids,
            groups=groups,
            rejected=rejected,
            forget=forget,
            refit=refit,
            crops_by_group=settings.method == "kppca",
        )
        unnamed = tuple(np.zeros((0, view.shape[1]), np.float32) for view in views.values())
        names = name_vectors(name_features or {}, self._names if state else unnamed, session)
        if improves and not len(session.frozen):
            state = None  # nothing holds the space in place
        rng = np.random.default_rng(settings.random_state)
        learnt = METHODS[settings.method](state, session._replace(names=names), settings, rng)
        self._memory = session.rows.bounded(session.images()) if improves else Memory.empty()
        (self._state, self.trace_), self._names = learnt, names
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
    def remembers(self) -> bool:
        """Whether these parameters keep rows, and so let later sessions improve earlier classes."""
        return self.method == "adaptive" and self.old_classes == "improve"

    @property
    def view_weights_(self) -> dict[str, float]:
        return dict(zip(self._view_names(), self._state.space.weights.tolist(), strict=True))

    @property
    def threshold_(self) -> float:
        """The unknown score above which a row is flagged. It follows `keep` without refitting."""
        state, keep = self.state_, self.check_params().keep
        return novelty.threshold(state.calibration, state.background.models.size, keep)

    @property
    def state_(self) -> State:
        """The fitted parameters, as plain arrays. Predicting needs nothing else."""
        self._view_names()
        return self._state

    def transform(self, views: Any) -> np.ndarray:
        """(n, d) rows in the space in which the classes are modelled."""
        views = self._as_learnt(views)
        return self._state.space.embed_all(views, Device(self.check_params().device))

    def assess(self, views: Any) -> Assessment:
        """Best class, confidence, unknown score and flag, in one pass and little memory."""
        views = self._as_learnt(views)
        n_rows, (_, models, calibration, background, _) = count_rows(views), self._state
        best, (confidence, unknown) = np.empty(n_rows, int), np.empty((2, n_rows))
        temperature, levels = calibration.temperature(), calibration.levels
        for part, (scores, others) in self._scores(views, models, background.models):
            best[part] = scores.argmin(axis=1)
            confidence[part] = probabilities(scores, temperature).max(axis=1)
            unknown[part] = novelty.unknown_scores(scores, levels, others, background.slopes)
        return Assessment(best, confidence, unknown, unknown > self.threshold_)

    def predict(self, views: Any) -> np.ndarray:
        """Each row's best class, however unfamiliar the row is."""
        best = self.assess(views).best
        return self.classes_[best]

    def predict_proba(self, views: Any) -> np.ndarray:
        """Calibrated probabilities of `classes_`, given that a row is one of them."""
        views = self._as_learnt(views)
        temperature = self._state.calibration.temperature()
        result = np.empty((count_rows(views), len(self.classes_)))
        for part, (scores,) in self._scores(views, self._state.models):
            result[part] = probabilities(scores.astype(np.float64), temperature)
        return result

    def unknown_score(self, views: Any) -> np.ndarray:
        """Higher is less familiar."""
        return self.assess(views).unknown_score

    def is_unknown(self, views: Any) -> np.ndarray:
        return self.assess(views).unknown

    def score(self, views: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the labelled rows, from 0 to 1."""
        views, (y, sample_weight) = aligned(views, y, sample_weight)
        predicted = self.predict(views)
        classes, codes = as_labels(y, len(predicted))
        labelled = codes >= 0
        if not labelled.any():
            raise NewkindError("No row is labelled, so there is nothing to score against.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(np.average(predicted[labelled] == classes[codes[labelled]], weights=weights))

    def save(self, path: AnyPath, *, vectors: bool = True) -> None:
        """Write a snapshot: plain arrays and JSON, so that loading it runs no code.

        With `vectors=False`, the remembered rows are named but left out. Such a snapshot predicts
        alike, and its classes stay frozen unless `recall` is given those rows.
        """
        header = {
            "views": self._view_names(),
            "headings": self._headings,
            "classes": self.classes_.tolist(),
            "params": self.check_params().model_dump(exclude={"device"}) | self._fixed,
            "trace": self.trace_,
            "unused_labels": list(self.unused_labels_.items()),
            "metadata": self.metadata_,
        }
        memory = self._memory if vectors else self._memory._replace(views={})
        write_snapshot(path, header, schema.to_arrays(self._state, memory, self._names))

    def recall(self, views: Any, ids: Any) -> Self:
        """Take back the vectors that `save(vectors=False)` left out, from rows that hold them."""
        views, keys, wanted = self._as_learnt(views), hashed(ids), self._memory.keys
        if len(keys) != count_rows(views) or not np.isin(wanted, keys).all():
            raise NewkindError(
                "Some remembered rows are not among these ids. Pass the rows of all earlier "
                "sessions, with one id each, as `add_session` had them."
            )
        order = np.argsort(keys, kind="stable")
        places = order[np.searchsorted(keys[order], wanted)]
        vectors = {name: gather(name, view, places) for name, view in views.items()}
        self._memory = self._memory._replace(views=vectors)
        return self

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read a snapshot. It runs on the CPU until `device` is set."""
        header, arrays = read_snapshot(path)
        try:
            header, arrays = schema.upgraded(header, arrays)
            model = cls(**header["params"])
            model._state, model._memory, model._names = schema.from_arrays(arrays, header["views"])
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

    def _as_learnt(self, views: Any) -> dict[str, Any]:
        names = self._view_names()
        widths = [len(scaler.centre) for scaler in self._state.space.scalers]
        return in_learnt_order(
            aligned(views)[0], dict(zip(names, widths, strict=True)), self._headings
        )

    def _scores(
        self, views: dict[str, Any], *stacks: PPCAs
    ) -> Iterator[tuple[slice, list[np.ndarray]]]:
        device = Device(self.check_params().device)
        scorers = [Scorer(models, device) for models in stacks]
        for part in blocks(count_rows(views), scorers[0].block_rows):
            rows = self._state.space.embed(views, part, device)
            yield part, [scorer(rows) for scorer in scorers]
