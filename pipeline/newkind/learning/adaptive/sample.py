"""The rows that self-training sees, with their neighbour graph and their folds."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from newkind.learning import tuned
from newkind.learning.adaptive.folds import folds
from newkind.learning.memory import first_rows, scaled_bound
from newkind.learning.session import SessionData
from newkind.learning.space import gather
from newkind.numerics.device import Device
from newkind.numerics.louvain import louvain
from newkind.numerics.neighbours import nearest_neighbours, neighbour_graph
from newkind.numerics.pca import leading_components


class Sample(NamedTuple):
    """Some of a session's images. Codes count the classes being fitted, then the frozen ones."""

    places: np.ndarray  # (n,) among the session's rows
    labels: np.ndarray  # (n,) codes, or -1
    groups: np.ndarray  # (n,)
    sessions: np.ndarray  # (n,) the session that brought each row, counted among these
    rejections: tuple[np.ndarray, np.ndarray]  # rows, and a class that each is not of
    fold: np.ndarray  # (n,)
    graph: csr_array = csr_array((0, 0))  # (n, n) nearest neighbours
    community: np.ndarray = np.zeros(0, int)  # (n,) in that graph
    coordinates: np.ndarray = np.zeros((0, 0))  # (n, GRAPH_WIDTH) in which they were found

    @property
    def labelled(self) -> np.ndarray:
        return self.labels >= 0

    @classmethod
    def of(cls, session: SessionData, index: np.ndarray, rng: np.random.Generator) -> "Sample":
        labels, groups = session.fitted_first(session.rows.codes[index]), session.rows.groups[index]
        sessions, rejections = session.rows.sessions[index], session.rejections(index)
        return cls(index, labels, groups, sessions, rejections, folds(groups, labels, rng))

    def linked(self, rows: np.ndarray, rng: np.random.Generator, device: Device) -> "Sample":
        """With the graph of these mapped rows, and each row in the fold of its nearest one."""
        if min(rows.shape) > 2 * tuned.GRAPH_WIDTH:
            some = rows[:: 1 + 4 * len(rows) // tuned.SAMPLE_ROWS]
            axes = leading_components(some, tuned.GRAPH_WIDTH, device).axes
            rows = rows @ axes.T.astype(np.float32)
            rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
        places, _ = nearest_neighbours(rows, tuned.NEIGHBOURS, device=device)
        fold = folds(self.groups, self.labels, rng, places[:, 0] if places.size else None)
        graph, community = neighbour_graph(places), np.zeros(len(rows), int)
        if places.size and not self.labelled.all():
            community = louvain(graph, max(len(rows) / tuned.COMMUNITY_ROWS, 1) / graph.sum())
        return self._replace(fold=fold, graph=graph, community=community, coordinates=rows)


def split(
    session: SessionData, rng: np.random.Generator
) -> tuple[Sample, dict[str, np.ndarray], Sample]:
    """A bounded sample of the session's images, its views, and the other images."""
    images = session.images()
    # The graph's cost grows with the square of its rows, so its bound has a ceiling.
    limit = min(scaled_bound(tuned.SAMPLE_ROWS, len(session.fitted)), tuned.MEMORY_ROWS)
    room = max(limit - np.sum(session.rows.codes[images] < 0), limit // 4)
    index = first_rows(session.rows.codes, images, room, limit)
    views = {name: gather(name, view, index) for name, view in session.rows.views.items()}
    # Random choices go by place, so the rows get an order that ignores their ids and their unit.
    first = next(iter(views.values()))
    order = np.argsort(np.einsum("nd,d->n", first, rng.random(first.shape[1])), kind="stable")
    rest = Sample.of(session, images[~np.isin(images, index)], rng)
    return Sample.of(session, index[order], rng), {n: x[order] for n, x in views.items()}, rest
