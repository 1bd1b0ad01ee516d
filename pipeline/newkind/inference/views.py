"""The backbones that a snapshot was learnt with, run side by side and without a cache."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from newkind.backbones import Embedder
from newkind.backbones.embedder import worker_for
from newkind.backbones.engines.local import on_threads
from newkind.errors import NewkindError
from newkind.inference.sources import Source
from newkind.params.estimator import checked
from newkind.params.extraction import FOLDER, Extraction


class Embedded(NamedTuple):
    """One image's vector in each view, or the reason why it has none."""

    source: Source
    vectors: Sequence[np.ndarray]
    fault: NewkindError | None


def view_records(classifier: Any) -> dict[str, dict[str, Any]]:
    """What made each of the classifier's views."""
    records = classifier.metadata_.get("views", {})
    if not records or any(r["backbone"]["library"] == "table" for r in records.values()):
        raise NewkindError(
            "The snapshot was not learnt from images, so it cannot embed any. "
            "Load it with newkind.IncrementalClassifier.load and pass it the views."
        )
    return records


def chosen_options(**options: object) -> Extraction:
    """The options, checked. Those that are None stay unset."""
    given = {name: value for name, value in options.items() if value is not None}
    checked(Extraction, Extraction().model_dump() | given)
    return Extraction.model_validate(given)


def embedders(
    classifier: Any, extraction: Extraction, folders: Sequence[Path]
) -> dict[str, Embedder]:
    """Each view's backbone. Local weights are sought in `folders`, and then from here.

    Unless `extraction` sets a precision, a view keeps the one at which it was learnt.
    """
    found = {}
    for view, record in view_records(classifier).items():
        entry = record["backbone"]
        local = entry.get("weights") or entry["model"].removeprefix(FOLDER)
        root = next((folder for folder in folders if (folder / local).exists()), Path())
        learnt = {"precision": record["run"]["precision"]}
        settings = Extraction.model_validate(learnt | extraction.model_dump(exclude_unset=True))
        found[view] = Embedder.from_record(record, settings, root)
    return found


class Views:
    """Loaded backbones. Nothing here changes after loading, so threads may share it."""

    def __init__(self, backbones: dict[str, Embedder], workers: int | None) -> None:
        self.dimensions = {view: embedder.dimensions for view, embedder in backbones.items()}
        self._worker = worker_for(backbones.values())
        self._workers = workers

    def embed(self, sources: Iterator[Source]) -> Iterator[Embedded]:
        """A result for each image, in order. Only a few batches are in memory at a time."""
        batches = iter(lambda: list(islice(sources, self._worker.batch_size)), [])
        first = list(islice(batches, 2))
        if len(first) == 1:  # Too little to share out by batches, so each network gets a core.
            with ThreadPoolExecutor(self._workers or len(self._worker.passes)) as pool:
                yield from self._embed_batch(first[0], pool.map)
            return
        for _, results in on_threads(self._embed_batch, chain(first, batches), self._workers):
            yield from results

    def _embed_batch(self, batch: list[Source], each: Any = map) -> list[Embedded]:
        pixels, faults = [], {}
        for number, source in enumerate(batch):
            try:
                pixels.append(self._worker.pixels(source.decoded(self._worker.min_sizes)))
            except NewkindError as error:
                faults[number] = error
        vectors = zip(*(self._worker.vectors(pixels, each) if pixels else ()), strict=True)
        return [
            Embedded(source, () if number in faults else next(vectors), faults.get(number))
            for number, source in enumerate(batch)
        ]
