import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from newkind.discovery.adaptive.graph import affinities
from newkind.numerics.louvain import louvain


def beside_networkx(graph, resolution):
    """Our communities, their modularity as networkx scores it, and that of networkx's own."""
    matrix = nx.to_scipy_sparse_array(graph, dtype=np.float32)
    ours = louvain(matrix, resolution / matrix.sum())
    sets = [set(np.flatnonzero(ours == group).tolist()) for group in range(ours.max() + 1)]
    theirs = nx.community.louvain_communities(graph, resolution=resolution, seed=0)
    return ours, *(nx.community.modularity(graph, c, resolution=resolution) for c in (sets, theirs))


@given(st.integers(0, 999), st.integers(2, 6))
def test_recovers_planted_communities_as_networkx_does(seed, count):
    graph = nx.planted_partition_graph(count, 30, 0.6, 0.03, seed=seed)
    found, ours, theirs = beside_networkx(graph, 1)
    assert adjusted_rand_score(np.arange(30 * count) // 30, found) == 1
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("resolution", [0.3, 1, 5])
def test_reaches_the_modularity_of_networkx_on_real_graphs(resolution):
    digits = affinities(normalize(load_digits().data[:600]).astype(np.float32))
    for graph in (nx.karate_club_graph(), nx.from_scipy_sparse_array(digits)):
        _, ours, theirs = beside_networkx(graph, resolution)
        assert ours > theirs - 0.015


def test_growing_communities_does_not_overshoot():
    """Each small clique gains by joining the large one, but not once the others have."""
    graph = nx.disjoint_union_all([nx.complete_graph(n) for n in [8] + [5] * 20])
    graph.add_edges_from((8 + 5 * i, i % 8) for i in range(20))
    matrix = nx.to_scipy_sparse_array(graph, dtype=np.float32)
    start = np.repeat(np.arange(21), [8] + [5] * 20)

    def modularity(groups):
        sets = nx.utils.groups(dict(enumerate(groups))).values()
        return nx.community.modularity(graph, sets, resolution=0.25)

    assert modularity(louvain(matrix, 0.25 / matrix.sum(), start)) > modularity(start)
