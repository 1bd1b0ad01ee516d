"""Groups of samples that must stay on one side of every split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def join_groups(*groupings: Sequence[str] | np.ndarray | pd.Series) -> np.ndarray:
    """Number the rows so that two which share a name in any grouping share their number.

    Each grouping is (n,), and "" in it is no group. The result is (n,), counted from 0 in the
    order of first appearance.

    >>> join_groups(["a", "a", "", ""], ["", "x", "x", ""]).tolist()
    [0, 0, 0, 1]
    """
    n_rows = len(groupings[0])
    rows, firsts = [], []
    for grouping in groupings:
        names = np.asarray(grouping, object)
        codes = pd.factorize(names)[0]
        named = np.flatnonzero(names != "")
        rows.append(named)
        firsts.append(np.unique(codes, return_index=True)[1][codes[named]])
    edges = np.concatenate(rows), np.concatenate(firsts)
    links = coo_array((np.ones(len(edges[0]), bool), edges), shape=(n_rows, n_rows))
    return connected_components(links, directed=False)[1]
