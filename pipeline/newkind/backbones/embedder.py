"""Vectors for images: from the cache where it has them, from the network where it does not."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from newkind.backbones.cache import VectorCache
from newkind.backbones.engines.batches import Request, Worker, chunks
from newkind.backbones.engines.cluster import run_on_ray
from newkind.backbones.engines.local import Results, run_locally
from newkind.backbones.identity import Pinned, fingerprint
from newkind.backbones.preparation import Preparation
from newkind.backbones.provenance import software
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone, Extraction

_BLOCK_ROWS = 256
_SAVED_TOGETHER = 32  # a killed run loses about this many vectors; each save waits for the disk


class Embedder:
    """One backbone. Nothing is loaded or downloaded until something needs it."""

    def __init__(self, backbone: Backbone, extraction: Extraction) -> None:
        self.backbone, self.extraction = backbone, extraction
        self.computed = 0
        self._preparation = Preparation(backbone, extraction)

    @classmethod
    def from_record(
        cls, record: dict[str, Any], extraction: Extraction, root: Path = Path()
    ) -> Self:
        """The backbone that made `record`, with the same weights and preprocessing.

        If those are local files, their paths start at the folder `root`.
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
    def worker(self) -> Worker:
        """The loaded network with its preprocessing, for vectors that are not to be cached."""
        prepared = self._preparation
        preprocessing = prepared.pinned.identity.preprocessing
        return Worker(preprocessing, prepared.runner, prepared.plan.precision == "fast")

    def onnx_model(self) -> bytes:
        """An ONNX graph from `pixels`, (1, height, width, 3) bytes, to (1, dimensions) vectors."""
        return self._preparation.onnx_model()

    def check(self) -> None:
        """Refuse an unknown model or an absent device, without downloading anything."""
        self._preparation.check()

    def missing(self, requests: Iterable[Request]) -> int:
        """How many vectors `embed` would compute."""
        keys = [request.key for request in requests]
        return len(self._cache.absent(keys) if self._preparation.is_cached() else set(keys))

    def embed(self, requests: Iterable[Request]) -> Iterator[np.ndarray]:
        """Yield float32 blocks of rows, in the order of `requests`."""
        requests = list(requests)
        by_key = {request.key: request for request in requests}
        absent = self._cache.absent(list(by_key))
        awaited = set(absent)
        with closing(self._compute([by_key[key] for key in absent])) as saved:
            for block in chunks(requests, _BLOCK_ROWS):
                keys = [request.key for request in block]
                while not awaited.isdisjoint(keys):
                    awaited.difference_update(next(saved))
                yield self._cache.get(keys)

    @cached_property
    def _cache(self) -> VectorCache:
        pinned, plan = self._preparation.pinned, self._preparation.plan
        return VectorCache(fingerprint(software(), pinned.description, plan.model_dump()))

    def _compute(self, requests: Sequence[Request]) -> Generator[list[str], None, None]:
        """Put the vectors in the cache, yielding their keys as they are saved."""
        keys: list[str] = []
        blocks = []
        with (
            closing(self._start(requests)) as results,
            tqdm(desc=self.backbone.model, total=len(requests), unit="image", delay=1) as bar,
        ):
            for batch, vectors in results:
                self._check_finite(batch, vectors)
                keys += [request.key for request in batch]
                blocks.append(vectors)
                self.computed += len(batch)
                bar.update(len(batch))
                if len(keys) >= _SAVED_TOGETHER or batch[-1] is requests[-1]:
                    self._cache.put(keys, np.concatenate(blocks))
                    yield keys
                    keys, blocks = [], []

    def _start(self, requests: Sequence[Request]) -> Results:
        workers = self.extraction.workers
        if self.extraction.engine == "ray":
            return run_on_ray(self.worker, requests, workers, self._preparation.plan.device)
        return run_locally(self.worker, requests, workers)

    def _check_finite(self, batch: Sequence[Request], vectors: np.ndarray) -> None:
        finite = np.isfinite(vectors).all(axis=1)
        if not finite.all():
            raise NewkindError(
                f"{self.backbone.model} gave NaN or infinite values for "
                f"{batch[int(finite.argmin())].path}. Set `extract.precision` to exact, "
                "or check the weights."
            )
