"""Cross-validation folds in which no row vouches for its twin."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from newkind.learning import tuned


def families(groups: np.ndarray, twin: np.ndarray) -> np.ndarray:
    """A number for each row, which it shares with its group and with the row `twin` names."""
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    rows = np.tile(np.arange(len(groups)), 2)
    links = (np.ones(len(rows)), (rows, np.append(first[inverse], twin)))
    return connected_components(coo_array(links, (len(groups),) * 2), directed=False)[1]


def folds(
    groups: np.ndarray, codes: np.ndarray, rng: np.random.Generator, twin: np.ndarray | None = None
) -> np.ndarray:
    """A fold for each row. A family shares one, and a class's families take them in turn.

    Twins are only a guess, so they part where they would leave a class nothing to be tested on.
    Groups part only if that holds for every class, as when all photos come from one site.
    """
    alone, labelled = np.arange(len(codes)), codes >= 0

    def whole(family: np.ndarray) -> np.ndarray:
        """The labelled rows whose family holds all the labels of their class."""
        pairs = np.unique(codes[labelled] * len(codes) + family[labelled])
        return labelled & np.isin(codes, np.flatnonzero(np.bincount(pairs // len(codes)) == 1))

    if np.array_equal(whole(families(groups, alone)), labelled):
        groups = alone
    family = families(groups, alone if twin is None else twin)
    if twin is not None:
        family = families(groups, np.where(np.isin(family, family[whole(family)]), alone, twin))
    owner = np.full(family.max(initial=-1) + 1, -1)
    np.maximum.at(owner, family, codes)
    order = np.lexsort((rng.random(len(owner)), owner))
    return np.argsort(order)[family] % tuned.FOLDS
