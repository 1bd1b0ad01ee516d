"""The backbones that a snapshot was learnt with, run side by side and without a cache."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from newkind.backbones import Embedder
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
        self._networks = [embedder.worker for embedder in backbones.values()]
        self._batch_size = max(network.runner.batch_size for network in self._networks)
        self._workers = workers

    def embed(self, sources: Iterator[Source]) -> Iterator[Embedded]:
        """A result for each image, in order. Only a few batches are in memory at a time."""
        batches = iter(lambda: list(islice(sources, self._batch_size)), [])
        first = list(islice(batches, 2))
        if len(first) == 1:  # Too little to share out by batches, so each view gets a core.
            with ThreadPoolExecutor(self._workers or len(self._networks)) as pool:
                yield from self._embed_batch(first[0], pool.map)
            return
        for _, results in on_threads(self._embed_batch, chain(first, batches), self._workers):
            yield from results

    def _embed_batch(self, batch: list[Source], each: Any = map) -> list[Embedded]:
        min_sizes = {network.min_size for network in self._networks}
        pixels, faults = [], {}
        for number, source in enumerate(batch):
            try:
                images = source.decoded(min_sizes)
                pixels.append([n.preprocessing.pixels(images[n.min_size]) for n in self._networks])
            except NewkindError as error:
                faults[number] = error

        def run(view: int) -> Iterable[np.ndarray]:
            runner, inputs = self._networks[view].runner, [image[view] for image in pixels]
            starts = range(0, len(inputs), runner.batch_size)
            return [v for s in starts for v in runner(np.stack(inputs[s : s + runner.batch_size]))]

        vectors = zip(*each(run, range(len(self._networks))), strict=True)
        return [
            Embedded(source, () if number in faults else next(vectors), faults.get(number))
            for number, source in enumerate(batch)
        ]
