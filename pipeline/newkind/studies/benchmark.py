"""A project's whole benchmark, ready to be cut again with other seeds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from newkind.arrays import read_rows
from newkind.backbones import Embedder, Request
from newkind.datasets.benchmarks.protocol import Part
from newkind.datasets.listing import list_session, protocol_parts
from newkind.datasets.name_features import name_features
from newkind.datasets.readers.tables import read_table
from newkind.datasets.roles import assign_roles
from newkind.errors import NewkindError
from newkind.params.protocol import Protocol
from newkind.params.schema import Params
from newkind.storage.manifests import empty_ledger


class Benchmark:
    """Vectors of images come through the cache, so no image is embedded twice."""

    def __init__(self, params: Params) -> None:
        session = params.sessions[params.chain[0]]
        if params.protocol is None or session.part is None:
            raise NewkindError("A study needs a benchmark. Select one with `newkind preset NAME`.")
        self.protocol, self.views, self._index = params.protocol, params.views, params.index
        self._class_names = params.learn.class_names
        self._listing = list_session(session, None)
        samples = self._listing.samples
        self.labels = samples.label.to_numpy()
        # Left out, as in the pipeline: copies of test images, and images under two labels.
        self._usable = samples.index.isin(assign_roles(samples, empty_ledger(), None)[0].index)

        self._embedders: dict[str, Embedder] = {}
        if (samples.row != "").any():
            table = read_table(session.data, session.label_file)
            self._vectors = {
                v: read_rows(v, table.view(params.table_column(v))) for v in self.views
            }
        else:
            self._embedders = {v: Embedder(params.backbone(v), params.extract) for v in self.views}
            self._vectors = {v: self._embed(v, np.arange(len(samples)), [0]) for v in self.views}

    def parts(self, protocol: Protocol) -> list[Part]:
        return [
            Part(*(rows[self._usable[rows]] for rows in part))
            for part in protocol_parts(self._listing.samples, self._listing.classes, protocol)
        ]

    def vectors(self, rows: np.ndarray, views: Sequence[str]) -> dict[str, np.ndarray]:
        return {view: self._vectors[view][rows] for view in views}

    def session(
        self, part: Part, views: Sequence[str]
    ) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
        """What a learner may see of a session: views, labels, and the image that each row shows."""
        rows = np.concatenate([part.labelled, part.pool])
        vectors = self.vectors(rows, views)
        crops = self._index.crops_for(self.labels[part.labelled]) if self._embedders else 0
        if crops:
            for view in views:
                cropped = self._embed(view, part.labelled, range(1, crops + 1))
                vectors[view] = np.concatenate([vectors[view], cropped])
            rows = np.concatenate([rows, np.repeat(part.labelled, crops)])
        return vectors, np.where(np.isin(rows, part.labelled), self.labels[rows], ""), rows

    def priors(self, labels: np.ndarray, views: Sequence[str]) -> dict[str, Any]:
        """What `learn.class_names` adds to the arguments of `add_session`."""
        if not self._class_names:
            return {}
        records = {view: e.record for view, e in self._embedders.items() if view in views}
        return {"name_features": name_features(records, labels)}

    def _embed(self, view: str, rows: np.ndarray, crops: Sequence[int]) -> np.ndarray:
        chosen = self._listing.samples.iloc[rows]
        images = zip(chosen.id, chosen.path, strict=True)
        requests = [Request(id_, Path(path), crop) for id_, path in images for crop in crops]
        return np.concatenate(list(self._embedders[view].embed(requests)))
