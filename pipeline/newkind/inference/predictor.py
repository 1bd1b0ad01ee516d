"""A snapshot with its backbones: images in, a table of answers out."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from newkind.errors import NewkindError
from newkind.inference.sources import sources
from newkind.inference.views import Views, chosen_options, embedders
from newkind.learning import IncrementalClassifier
from newkind.params.extraction import Extraction

_BLOCK_ROWS = 256

Skip = Callable[[str, str], object]


def load(
    file: str | os.PathLike[str],
    *,
    precision: Literal["fast", "exact"] | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    workers: int | None = None,
) -> "Predictor":
    """Load a snapshot that was learnt from images, with its backbones.

    Parameters
    ----------
    file : str or path
        A snapshot, such as `models/week3.h5`. It needs no project around it. If it was learnt with
        local weights, their path is sought from the file's folder, the one above, and here.
    precision : {"fast", "exact"}, optional
        That of the backbones. By default, the one at which the snapshot was learnt.
    device : {"auto", "cpu", "cuda"}, default="auto"
        "auto" takes a GPU if there is one that works.
    workers : int, optional
        The threads that one call may use. By default, one for each core.

    Returns
    -------
    Predictor
        Loading takes seconds, so keep it for as long as there are images to classify.

    Examples
    --------
    >>> import newkind
    >>> model = newkind.load("models/week3.h5")
    >>> table = model.predict("photos/")
    >>> list(table.columns)
    ['path', 'label', 'best_guess', 'confidence', 'unknown', 'unknown_score']
    """
    extraction = chosen_options(precision=precision, device=device, workers=workers)
    path = Path(file).expanduser()
    return Predictor(IncrementalClassifier.load(path), extraction, weights_folders(path))


def weights_folders(snapshot: Path) -> list[Path]:
    """Where the paths of a snapshot's local weights may start: beside it, or at its project."""
    return list(snapshot.absolute().parents[:2])


class Predictor:
    """Classifies images. Make one with `newkind.load`; any number of threads may share it.

    Every method takes `images`: a path, a folder, a file's bytes, an open file, a PIL image, an
    RGB array of (height, width) or (height, width, channels), or any iterable of those. A folder
    gives the images under it, sorted by name. No vector is written to disk.

    An image that cannot be read raises NewkindError, unless it was found in a folder: then it is
    left out with a warning. With `skip`, every such image is left out, and `skip(path, reason)` is
    called.

    Parameters
    ----------
    classifier : IncrementalClassifier
        One whose `metadata_` records its backbones, as that of a project's snapshot does.
    extraction : Extraction
        Where and how precisely the backbones run.
    folders : sequence of Path
        Where the paths of local weights may start.

    Attributes
    ----------
    classifier : IncrementalClassifier
        It takes what `embed` gives.
    classes : list
        The names of its K classes, sorted.

    Examples
    --------
    >>> import newkind
    >>> model = newkind.load("models/week3.h5")
    >>> with open("photo.jpg", "rb") as upload:
    ...     answer = model.predict(upload).iloc[0]
    >>> answer.best_guess in model.classes
    True
    """

    def __init__(self, classifier: Any, extraction: Extraction, folders: Sequence[Path]) -> None:
        self.classifier = classifier
        self.classes: list[Any] = np.asarray(classifier.classes_).tolist()
        self._views = Views(embedders(classifier, extraction, folders), extraction.workers)

    def predict(self, images: Any, top: int = 1, *, skip: Skip | None = None) -> pd.DataFrame:
        """Classify images.

        Parameters
        ----------
        images : path, bytes, file, PIL image or array, or an iterable of those
            A folder stands for the images under it.
        top : int, default=1
            The number of guesses for each image, up to the number of classes.
        skip : callable, optional
            Unreadable images are left out, and `skip(path, reason)` is called for each.

        Returns
        -------
        DataFrame
            A row for each image, in order. The columns are `path` (empty for an image in memory),
            `label` (empty for an unknown), `best_guess`, `confidence`, `unknown` and
            `unknown_score`. With `top` above 1, `guess_2`, `confidence_2` and so on follow. A
            snapshot that knows some classes by their names alone adds `guessed_from_name`.

        Examples
        --------
        >>> import newkind
        >>> model = newkind.load("models/week3.h5")
        >>> table = model.predict(["photo.jpg"], top=2)
        >>> table.path.tolist(), list(table.columns[-2:])
        (['photo.jpg'], ['guess_2', 'confidence_2'])
        """
        return pd.concat(self.stream(images, top, skip=skip), ignore_index=True)

    def stream(
        self, images: Any, top: int = 1, *, skip: Skip | None = None
    ) -> Iterator[pd.DataFrame]:
        """Classify any number of images in bounded memory.

        Parameters
        ----------
        images : path, bytes, file, PIL image or array, or an iterable of those
            An iterable may be endless, as a camera's frames are. It is read only a little ahead.
        top, skip
            As for `predict`.

        Returns
        -------
        iterator of DataFrame
            `predict`'s table in pieces of a few hundred rows, each as soon as it is ready.

        Examples
        --------
        >>> import newkind
        >>> model = newkind.load("models/week3.h5")
        >>> unknown = sum(piece.unknown.sum() for piece in model.stream("photos/"))
        """
        if not isinstance(top, Integral) or top < 1:
            raise NewkindError(f"top is {top!r}. Give a whole number of classes, 1 or more.")
        if top > 1 and not hasattr(self.classifier, "predict_proba"):
            raise NewkindError("This classifier has no predict_proba, so leave top at 1.")
        top = min(top, len(self.classes))
        return (self._answers(paths, views, top) for paths, views in self._blocks(images, skip))

    def embed(self, images: Any, *, skip: Skip | None = None) -> dict[str, np.ndarray]:
        """Turn images into the vectors that the classifier works on.

        Parameters
        ----------
        images : path, bytes, file, PIL image or array, or an iterable of those
            A folder stands for the images under it.
        skip : callable, optional
            Unreadable images are left out, and `skip(path, reason)` is called for each.

        Returns
        -------
        dict of str to ndarray
            Each view's float32 vectors, of shape (images, d), in the order of `predict`'s rows.

        Examples
        --------
        >>> import newkind
        >>> model = newkind.load("models/week3.h5")
        >>> views = model.embed("photo.jpg")
        >>> model.classifier.predict_proba(views).shape == (1, len(model.classes))
        True
        """
        blocks = [views for _, views in self._blocks(images, skip)]
        return {view: np.concatenate([block[view] for block in blocks]) for view in blocks[0]}

    def _blocks(
        self, images: Any, skip: Skip | None
    ) -> Iterator[tuple[list[str], dict[str, np.ndarray]]]:
        """Paths with their views. Without any image there is one empty block, for its shape."""
        rows = self._readable(images, skip)
        block = list(islice(rows, _BLOCK_ROWS))
        while True:
            views = {
                view: np.array([vectors[v] for _, vectors in block], np.float32).reshape(-1, width)
                for v, (view, width) in enumerate(self._views.dimensions.items())
            }
            yield [path for path, _ in block], views
            if not (block := list(islice(rows, _BLOCK_ROWS))):
                return

    def _readable(
        self, images: Any, skip: Skip | None
    ) -> Iterator[tuple[str, Sequence[np.ndarray]]]:
        for number, (source, vectors, fault) in enumerate(self._views.embed(sources(images))):
            name = source.path or f"image {number}"
            if not fault:
                yield source.path, vectors
            elif skip:
                skip(name, str(fault))
            elif source.in_folder:
                warnings.warn(f"Left out {name}: {fault}", stacklevel=2)
            else:
                raise NewkindError(f"{name}: {fault}. Replace it or leave it out.") from fault

    def _answers(self, paths: list[str], views: dict[str, np.ndarray], top: int) -> pd.DataFrame:
        classes = np.array(self.classes, object)
        best, confidence, score, unknown, chances = self._judged(views, len(paths), top)
        columns = {
            "path": paths,
            "label": np.where(unknown, "", classes[best]),
            "best_guess": classes[best],
            "confidence": confidence,
            "unknown": unknown,
            "unknown_score": score,
        }
        rows = np.arange(len(paths))
        chances[rows, best] = np.inf  # It leads, though another may round to the same chance.
        for rank, runner_up in enumerate(np.argsort(-chances, kind="stable").T[1:top], start=2):
            columns[f"guess_{rank}"] = classes[runner_up]
            columns[f"confidence_{rank}"] = chances[rows, runner_up]
        if guessed := self.classifier.metadata_.get("guessed"):
            columns["guessed_from_name"] = np.isin(classes, guessed)[best]
        return pd.DataFrame(columns)

    def _judged(self, views: dict[str, np.ndarray], n_rows: int, top: int) -> list[np.ndarray]:
        """`assess`'s four arrays, and the (n, K) probabilities if `top` needs them."""
        chances = np.zeros((n_rows, len(self.classes)))
        if not n_rows:
            return [*(np.empty(0, kind) for kind in (int, float, float, bool)), chances]
        verdict = self.classifier.assess(views)
        chances = self.classifier.predict_proba(views) if top > 1 else chances
        return [verdict.best, verdict.confidence, verdict.unknown_score, verdict.unknown, chances]
