"""Vectors for images: from the cache where it has them, from the network where it does not."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from newkind.backbones.cache import VectorCache
from newkind.backbones.engines.batches import Pass, Request, Worker, chunks
from newkind.backbones.engines.cluster import run_on_ray
from newkind.backbones.engines.local import EmbeddedBatches, run_locally
from newkind.backbones.identity import Pinned, fingerprint
from newkind.backbones.preparation import Preparation
from newkind.backbones.preprocessing import Preprocessing
from newkind.backbones.provenance import software
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone, Extraction

_BLOCK_ROWS = 256
_SAVED_TOGETHER = 32  # a killed run loses about this many vectors; each save waits for the disk


class Embedder:
    """One view of images. Nothing is loaded or downloaded until something needs it.

    Parameters
    ----------
    backbone : Backbone
        The view's entry in the catalogue.
    extraction : Extraction
        The precision, device and engine.

    Attributes
    ----------
    computed : int
        How many of this view's vectors were computed so far, and not taken from the cache.

    Examples
    --------
    >>> embedder = Embedder(Backbone(library="timm", model="resnet18.tv_in1k"), Extraction())
    >>> embedder.dimensions
    512
    """

    def __init__(self, backbone: Backbone, extraction: Extraction) -> None:
        self.backbone, self.extraction = backbone, extraction
        self.computed = 0
        self._preparation = Preparation(backbone, extraction)

    @classmethod
    def from_record(
        cls, record: dict[str, Any], extraction: Extraction, root: Path = Path()
    ) -> Self:
        """The backbone that made some vectors, with the same weights and preprocessing.

        Parameters
        ----------
        record : dict
            The `record` of a feature file, or of a snapshot's view.
        extraction : Extraction
            How to run it now.
        root : Path
            The folder at which the paths of local weights start.

        Examples
        --------
        >>> Embedder.from_record(FeatureFile(path).record, Extraction())  # doctest: +SKIP
        """
        pinned = Pinned.from_record(record)
        embedder = cls(pinned.backbone, extraction)
        embedder._preparation = Preparation(pinned.backbone, extraction, pinned, root)
        return embedder

    @property
    def dimensions(self) -> int:
        return self._preparation.pinned.identity.dimensions

    @property
    def record(self) -> dict[str, Any]:
        """`backbone` names the feature space; `run` says how these vectors are computed."""
        pinned, plan = self._preparation.pinned, self._preparation.plan
        run = {**plan.model_dump(), "revision": pinned.revision}
        return {"backbone": pinned.description, "run": run}

    @property
    def preprocessing(self) -> Preprocessing:
        return self._preparation.pinned.identity.preprocessing

    def onnx_model(self) -> bytes:
        """An ONNX graph from `pixels`, (1, height, width, 3) bytes, to the network's outputs.

        Examples
        --------
        >>> onnxruntime.InferenceSession(embedder.onnx_model())  # doctest: +SKIP
        """
        return self._preparation.onnx_model()

    def check(self) -> None:
        """Refuse an unknown model or an absent device, without downloading anything.

        Examples
        --------
        >>> Embedder(Backbone(library="timm", model="resnet81"), Extraction()).check()
        ... # doctest: +ELLIPSIS
        Traceback (most recent call last):
        newkind.errors.NewkindError: timm has no model 'resnet81'...
        """
        self._preparation.check()

    def missing(self, requests: Iterable[Request]) -> int:
        """How many vectors `embed` would compute. No model is loaded.

        Parameters
        ----------
        requests : iterable of Request

        Examples
        --------
        >>> resnet = Backbone(library="timm", model="resnet34")
        >>> Embedder(resnet, Extraction()).missing([Request("0" * 64, "fox.jpg")])
        1
        """
        keys = [request.key for request in requests]
        return len(self._cache.absent(keys) if self._preparation.is_cached() else set(keys))

    def embed(
        self, requests: Iterable[Request], beside: Mapping["Embedder", Collection[str]] = {}
    ) -> Iterator[np.ndarray]:
        """Yield (rows, dimensions) float32 blocks, in the order of `requests`.

        Parameters
        ----------
        requests : iterable of Request
            The images. Only those whose vector is not in the cache are read.
        beside : mapping
            Other views, each with the keys of the requests that it will soon be asked for. An image
            that has to be decoded is then embedded for them too, into the cache.

        Examples
        --------
        >>> np.vstack(list(embedder.embed([Request(digest, "fox.jpg")]))).shape  # doctest: +SKIP
        (1, 512)
        """
        requests = list(requests)
        by_key = {request.key: request for request in requests}
        absent = self._cache.absent(list(by_key))
        awaited = set(absent)
        with closing(self._compute([by_key[key] for key in absent], beside)) as saved:
            for block in chunks(requests, _BLOCK_ROWS):
                keys = [request.key for request in block]
                while not awaited.isdisjoint(keys):
                    awaited.difference_update(next(saved))
                yield self._cache.get(keys)

    @cached_property
    def _cache(self) -> VectorCache:
        pinned, plan = self._preparation.pinned, self._preparation.plan
        return VectorCache(fingerprint(software(), pinned.description, plan.model_dump()))

    def _compute(
        self, requests: Sequence[Request], beside: Mapping["Embedder", Collection[str]]
    ) -> Generator[list[str], None, None]:
        """Put the vectors in the caches, yielding their keys as they are saved."""
        lacking = {}
        for other, wanted in beside.items():
            if shared := [request.key for request in requests if request.key in wanted]:
                with suppress(NewkindError):  # A view that cannot be loaded says so in its turn.
                    lacking[other] = set(other._cache.absent(shared))
        jobs = defaultdict(list)
        for request in requests:
            others = [other for other, keys in lacking.items() if request.key in keys]
            jobs[self, *others].append(request)
        for embedders, job in jobs.items():
            yield from self._compute_together(embedders, job)

    def _compute_together(
        self, embedders: Sequence["Embedder"], requests: Sequence[Request]
    ) -> Generator[list[str], None, None]:
        names = ", ".join(dict.fromkeys(embedder.backbone.model for embedder in embedders))
        unsaved: list[Request] = []
        blocks = []
        with (
            closing(self._start(worker_for(embedders), requests)) as results,
            tqdm(desc=names, total=len(requests), unit="image", delay=1) as bar,
        ):
            for batch, views in results:
                unsaved += batch
                blocks.append(views)
                bar.update(len(batch))
                if len(unsaved) >= _SAVED_TOGETHER or batch[-1] is requests[-1]:
                    for embedder, *vectors in zip(embedders, *blocks, strict=True):
                        embedder._save(unsaved, np.concatenate(vectors))
                    yield [request.key for request in unsaved]
                    unsaved, blocks = [], []

    def _start(self, worker: Worker, requests: Sequence[Request]) -> EmbeddedBatches:
        workers = self.extraction.workers
        if self.extraction.engine == "ray":
            return run_on_ray(worker, requests, workers, self._preparation.plan.device)
        return run_locally(worker, requests, workers)

    def _save(self, batch: Sequence[Request], vectors: np.ndarray) -> None:
        finite = np.isfinite(vectors).all(axis=1)
        if not finite.all():
            raise NewkindError(
                f"{self.backbone.model} gave NaN or infinite values for "
                f"{batch[int(finite.argmin())].path}. Set `extract.precision` to exact, "
                "or check the weights."
            )
        self._cache.put([request.key for request in batch], vectors)
        self.computed += len(batch)


def by_pass(embedders: Iterable[Embedder]) -> list[dict[int, Embedder]]:
    """The views, with their places, in groups that one run of one network gives."""
    groups = defaultdict[object, dict[int, Embedder]](dict)
    for place, embedder in enumerate(embedders):
        prepared = embedder._preparation
        groups[prepared.pinned.network, embedder.preprocessing, prepared.plan][place] = embedder
    return list(groups.values())


def worker_for(embedders: Iterable[Embedder]) -> Worker:
    """The loaded networks of some views. It gives their vectors in that order, and caches none."""
    passes = []
    for group in by_pass(embedders):
        first = next(iter(group.values()))
        runner, fast = first._preparation.runner, first._preparation.plan.precision == "fast"
        views = {place: embedder.backbone for place, embedder in group.items()}
        passes.append(Pass(first.preprocessing, runner, fast, views))
    return Worker(passes)
