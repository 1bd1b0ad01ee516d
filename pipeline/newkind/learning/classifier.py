"""The public classifier: its parameters, sessions and snapshots. `base` has its predictions."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from newkind.arrays import aligned, as_views
from newkind.errors import NewkindError
from newkind.learning import adaptive, kppca, schema
from newkind.learning.base import BaseClassifier
from newkind.learning.inputs import column_names
from newkind.learning.intake import name_vectors, take_in
from newkind.learning.memory import Memory, hashed
from newkind.learning.settings import Settings
from newkind.learning.space import count_rows, gather
from newkind.params.estimator import checked
from newkind.storage.container import AnyPath
from newkind.storage.snapshot import read_snapshot, write_snapshot

METHODS = {"adaptive": adaptive.learn, "kppca": kppca.learn}
FIXED_BY_FIRST_SESSION = ("method", "q", "noise_variance")


class IncrementalClassifier(BaseClassifier):
    """Learn classes session by session, from a few labels and many unlabelled rows.

    Each class is one probabilistic PCA. A row is a sample's vector in one or more *views*, such as
    the embeddings of an image by two backbones. It follows scikit-learn's conventions.

    Parameters
    ----------
    method : {"adaptive", "kppca"}, default="adaptive"
        Ours, or k-PPCAs as published.
    old_classes : {"improve", "frozen"}, default="improve"
        "improve" remembers a bounded set of rows, and learns everything again from them in each
        session. "frozen" keeps no row and never changes an earlier class, as kppca always does.
    q : int, optional
        Principal components per class. By default 40 for adaptive and 10 for kppca.
    noise_variance : float, default=0.01
        kppca's lambda: the variance of a class outside its components.
    tau : float, default=1.96
        kppca leaves out rows whose score is this many standard deviations above the class's mean.
    iterations : int, default=10
        The most passes over the unlabelled rows.
    keep : float, default=0.95
        The share of known rows that is not to be flagged as unknown. A change needs no refit.
    device : str, default="cpu"
        "cpu", "cuda" or "cuda:N".
    random_state : int or None, default=0
        The seed, or None for a fresh one.

    Attributes
    ----------
    classes_ : ndarray of shape (K,)
        The classes, sorted.
    threshold_ : float
        The unknown score above which a row is flagged.
    view_names_ : list of str
        The views. Unnamed ones are view1, view2 and so on.
    view_weights_ : dict of str to float
        Each view's share of the squared distance between two rows.
    trace_ : list of float
        The share of the unlabelled rows that each pass of the last session moved.
    unused_labels_ : dict
        For each frozen class, the number of its labels that the last session could not use.
    metadata_ : dict
        Your own notes, which `save` keeps as JSON.

    Examples
    --------
    >>> from newkind import IncrementalClassifier
    >>> model = IncrementalClassifier().fit([[0, 0], [0, 1], [9, 9], [9, 8]], [7, 7, 8, -1])
    >>> model.add_session([[0, 9], [1, 9]], [3, 3]).predict([[0, 8], [8, 8]]).tolist()
    [3, 8]
    """

    metadata_: dict[str, Any]
    _memory: Memory
    _names: tuple[np.ndarray, ...]  # per view, (K, d) text vectors of the classes, or zeros
    _fixed: dict[str, Any]  # the first session's values of FIXED_BY_FIRST_SESSION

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
        """Check every parameter's type and range, without data.

        Returns
        -------
        Settings
            The parameters, as the attributes of an immutable record.

        Examples
        --------
        >>> IncrementalClassifier(keep=95).check_params()
        Traceback (most recent call last):
        newkind.errors.NewkindError: The parameter keep is 95. Set it to a share between 0 and 1.
        """
        return checked(Settings, vars(self))

    @property
    def remembers(self) -> bool:
        """Whether these parameters keep rows, and so let later sessions improve earlier classes."""
        return self.method == "adaptive" and self.old_classes == "improve"

    def fit(self, views: Any, y: Any, **session: Any) -> Self:
        """Forget all classes and learn a first session.

        Parameters
        ----------
        views : array-like of shape (n, d), or a list or dict of them
            One matrix for each view.
        y : array-like of shape (n,)
            Integers or strings. -1, None, NaN and "" mark unlabelled rows.
        **session
            The keywords of `add_session`.

        Returns
        -------
        self

        Examples
        --------
        >>> model = IncrementalClassifier().fit([[0], [9]], ["cat", "dog"])
        >>> model.fit([[0], [1], [9]], ["fox", None, "owl"]).classes_.tolist()
        ['fox', 'owl']
        """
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
        """Learn from one more batch of rows. A session that is refused changes nothing.

        Parameters
        ----------
        views : array-like of shape (n, d), or a list or dict of them
            One matrix for each view, and the same views in every session. Data frames, tensors,
            sparse matrices and HDF5 datasets will do.
        y : array-like of shape (n,)
            Integers or strings, of old or new classes. -1, None, NaN and "" mark unlabelled rows.
        ids : array-like of shape (n,), optional
            Names of the rows. A label for an earlier id corrects the earlier label. Rows of one
            session that share an id are an image, then its crops. Without ids, rows are told apart
            by their values.
        groups : array-like of shape (n,), optional
            The burst, camera or site of each row. Cross-validation holds a group out as a whole.
            Without `ids`, kppca takes a group for an image and its crops.
        rejected : iterable of (id, class), optional
            Each pair says that a row is not of that class.
        forget : iterable of ids, optional
            Earlier rows that are not to be learnt from any more.
        refit : iterable of classes, optional
            Earlier classes to fit afresh from this session's labels alone.
        name_features : dict, optional
            `{view: {class: text vector of shape (d,)}}`, a prior from the names of the classes.

        Returns
        -------
        self

        Examples
        --------
        >>> model = IncrementalClassifier()
        >>> _ = model.add_session([[0], [1], [9]], ["cat", "cat", "dog"], ids=["a", "b", "c"])
        >>> model.add_session([[9]], ["fox"], ids=["c"]).classes_.tolist()  # a correction
        ['cat', 'fox']
        """
        settings = self.check_params()
        views, (y, ids, groups) = aligned(views, y, ids, groups)
        if self.__sklearn_is_fitted__():
            self._check_fixed(settings)
            state, known, names = self._state, self.classes_.tolist(), self._names
            memory = self._memory if self.remembers and self._memory.views else Memory.empty()
            headings, views = self._headings, self._as_learnt(views)
        else:
            state, known, memory = None, [], Memory.empty()
            headings, views = column_names(views), as_views(views)
            names = tuple(np.zeros((0, view.shape[1]), np.float32) for view in views.values())
        session = take_in(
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
        session = session._replace(names=name_vectors(name_features or {}, names, session))
        if self.remembers and not len(session.frozen):
            state = None  # no frozen class holds the space in place, so it is learnt again
        rng = np.random.default_rng(settings.random_state)
        state, trace = METHODS[settings.method](state, session, settings, rng)

        self._memory = session.rows.bounded(session.images()) if self.remembers else Memory.empty()
        self._state, self._names, self._headings = state, session.names, headings
        self._fixed = {name: getattr(settings, name) for name in FIXED_BY_FIRST_SESSION}
        self.classes_, self.view_names_ = np.array(session.classes), list(views)
        self.trace_, self.unused_labels_ = trace, session.unused
        self.metadata_ = getattr(self, "metadata_", {})
        return self

    def save(self, path: AnyPath, *, vectors: bool = True) -> None:
        """Write a snapshot: plain arrays and JSON in HDF5, so that loading it runs no code.

        Parameters
        ----------
        path : str or path
            The file. An existing one is replaced only once the new one is whole.
        vectors : bool, default=True
            Whether to write the remembered rows. Without them the snapshot predicts alike, but its
            classes stay frozen unless `recall` is given those rows.

        Examples
        --------
        >>> IncrementalClassifier().fit([[0], [9]], ["cat", "dog"]).save("pets.h5", vectors=False)
        """
        state = self.state_
        header = {
            "views": self.view_names_,
            "headings": self._headings,
            "classes": self.classes_.tolist(),
            "params": self.check_params().model_dump(exclude={"device"}) | self._fixed,
            "trace": self.trace_,
            "unused_labels": list(self.unused_labels_.items()),
            "metadata": self.metadata_,
        }
        memory = self._memory if vectors else self._memory._replace(views={})
        write_snapshot(path, header, schema.to_arrays(state, memory, self._names))

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read a snapshot of this release or an earlier one.

        To classify images and not vectors, use `newkind.load`.

        Parameters
        ----------
        path : str or path
            A file that `save` or the pipeline wrote.

        Returns
        -------
        IncrementalClassifier
            It runs on the CPU until `device` is set.

        Examples
        --------
        >>> IncrementalClassifier().fit([[0], [9]], ["cat", "dog"]).save("pets.h5")
        >>> IncrementalClassifier.load("pets.h5").predict([[8]]).tolist()
        ['dog']
        """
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

    def recall(self, views: Any, ids: Any) -> Self:
        """Take back the vectors that `save(vectors=False)` left out, so that classes can improve.

        Parameters
        ----------
        views : array-like of shape (n, d), or a list or dict of them
            The rows of all earlier sessions, in any order. Other rows are passed over.
        ids : array-like of shape (n,)
            Their ids, as `add_session` had them.

        Returns
        -------
        self

        Examples
        --------
        >>> rows, ids = [[0], [9]], ["a", "b"]
        >>> IncrementalClassifier().fit(rows, ["cat", "dog"], ids=ids).save("m.h5", vectors=False)
        >>> IncrementalClassifier.load("m.h5").add_session([[1]], ["cat"]).unused_labels_
        {'cat': 1}
        >>> model = IncrementalClassifier.load("m.h5").recall(rows, ids)
        >>> model.add_session([[1]], ["cat"]).unused_labels_
        {}
        """
        views, (ids,) = aligned(views, ids)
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

    def _check_fixed(self, settings: Settings) -> None:
        for name, value in self._fixed.items():
            if (now := getattr(settings, name)) != value:
                raise NewkindError(
                    f"The earlier classes were learnt with {name}={value!r}, not {now!r}. "
                    "Set it back, or learn again from the first session."
                )
