"""Groups of samples that must stay on one side of every split."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from newkind.arrays import as_views, read_rows
from newkind.datasets.bursts import find_bursts

TWINS = "values-"  # starts the name of a group of identical table rows, which no user gave


def sample_groups(samples: pd.DataFrame, views: Any) -> np.ndarray:
    """A name for each sample's group: the one that the user gave, or else that of its burst.

    Parameters
    ----------
    samples : DataFrame
        n rows of a ledger, in any order: `id`, `path`, `row`, `label`, `group` and `taken`. Rows
        that share an id, as an image's crops do, are grouped like the first of them.
    views : (n, d) array, or a list or dict of them
        The vectors of these rows.

    Returns
    -------
    (n,) array of str. A burst is named after the least id in it, and a lone image after its own.
    """
    samples = samples.reset_index(drop=True)
    given = (samples.group != "") & ~samples.group.str.startswith(TWINS)
    rest = samples[~given].drop_duplicates("id")
    rest = rest.iloc[file_order(rest)]
    times = pd.to_datetime(rest.get("taken", rest.id.str[:0]), errors="coerce", format="ISO8601")
    bursts = find_bursts(
        {name: read_rows(name, view)[rest.index] for name, view in as_views(views).items()},
        rest.label.to_numpy(),
        rest.path.where(rest.row != "", rest.path.str.replace("[^/]*$", "", regex=True)).to_numpy(),
        (times - times.min()).dt.total_seconds().to_numpy() if times.notna().any() else None,
    )
    names = rest.id.groupby(join_groups(bursts, rest.group)).transform("min")
    found = samples.id.map(dict(zip(rest.id, names, strict=True)))
    return np.where(given, samples.group, found).astype(object)


def file_order(samples: pd.DataFrame) -> np.ndarray:
    """The positions that sort a ledger's rows by name, with IMG_9 before IMG_10."""
    names = (samples.path + "#" + samples.row).tolist()
    keys = [re.sub(r"\d+", lambda number: number[0].zfill(20), name) for name in names]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), int)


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
