"""The project's images that a person may be asked about, with their vectors in memory."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from newkind.datasets.groups import TWINS, sample_groups
from newkind.discovery.sketch import Sketch, fit_sketch, principal_points
from newkind.discovery.suggest import herd
from newkind.params.schema import Params
from newkind.storage import layout
from newkind.storage.features import FeatureFile
from newkind.storage.manifests import DISMISSED, POOL, TEST
from newkind.storage.selection import FeatureStore


class Collection(NamedTuple):
    """What no decision changes. Test images are left out, so that nobody steers by them."""

    ids: pd.Index  # (n,)
    views: dict[str, np.ndarray]  # (n, d) each
    records: dict[str, Any]  # what made each view
    points: np.ndarray  # (n, d) see `principal_points`
    bursts: np.ndarray  # (n,) a number that the frames of a burst share
    present: np.ndarray  # (n,) whether the file is here to be shown

    def aligned(self, ledger: pd.DataFrame) -> pd.DataFrame:
        """The ledger's rows for these images, in their order."""
        return ledger.set_index("id").loc[self.ids].reset_index(names="id")


class Advice(NamedTuple):
    """What the decisions so far imply for the images of a `Collection`."""

    classes: list[str]  # the sketch's columns; a last one, "", stands for dismissed kinds
    sketch: Sketch
    suggested: np.ndarray  # the rows most worth labelling, best first


def embedded_sessions(params: Params) -> list[str]:
    """The sessions that have the vectors of every view."""
    return [s for s in params.chain if all(layout.features(s, v).exists() for v in params.views)]


def embedded(params: Params, ledger: pd.DataFrame) -> pd.DataFrame:
    """The rows of the ledger that a collection would hold."""
    files = [layout.features(session, params.views[0]) for session in embedded_sessions(params)]
    ids = [id_ for file in files for id_ in FeatureFile(file).column("id")]
    return ledger[ledger.id.isin(ids) & (ledger.role != TEST)]


def load_collection(params: Params, samples: pd.DataFrame) -> Collection:
    """Read the vectors of these `embedded` rows, and find their bursts."""
    if samples.empty:
        none = np.empty(0, int)
        return Collection(pd.Index([]), {}, {}, np.empty((0, 1)), none, none.astype(bool))
    store = FeatureStore(embedded_sessions(params), params.views)
    rows, stored = store.select(samples)
    views = {name: view[:] for name, view in stored.items()}
    if (rows.row == "").all():  # a group that the user gave may be a whole site, which is no burst
        bursts = sample_groups(rows.assign(group=""), views)
    else:
        bursts = rows.group.where(rows.group.str.startswith(TWINS), rows.id).to_numpy()
    return Collection(
        pd.Index(rows.id, dtype=object),
        views,
        store.records,
        principal_points(views),
        pd.factorize(bursts)[0],
        rows.path.map({path: Path(path).is_file() for path in rows.path.unique()}).to_numpy(bool),
    )


def advise(collection: Collection, ledger: pd.DataFrame, count: int) -> Advice:
    """Fit a quick classifier to the labels so far, and suggest images of different bursts.

    Parameters
    ----------
    collection : Collection
        The n images.
    ledger : DataFrame
        Their n rows, from `collection.aligned`, with the latest decisions.
    count : int
        The most images to suggest.
    """
    classes = sorted(set(ledger.label) - {""})
    codes = pd.Index(classes, dtype=object).get_indexer(ledger.label)
    if (dismissed := (ledger.role == DISMISSED).to_numpy()).any():
        codes[dismissed] = len(classes)
        classes.append("")
    sketch = fit_sketch(collection.points, codes)
    undecided = (ledger.role == POOL).to_numpy()
    pool = np.flatnonzero(undecided & collection.present)
    pool = np.sort(pool[np.unique(collection.bursts[pool], return_index=True)[1]])
    return Advice(classes, sketch, herd(sketch, pool, np.flatnonzero(~undecided), count))
