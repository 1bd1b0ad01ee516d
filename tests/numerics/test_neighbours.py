import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from newkind.numerics.neighbours import nearest_neighbours, neighbour_graph, smoothed


@given(n=st.integers(1, 400), k=st.integers(1, 20), own=st.booleans(), seed=st.integers(0, 9))
def test_neighbours_are_those_of_a_full_sort(n, k, own, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 9, (n, 3)).astype(np.float32)  # with many ties
    queries = None if own else rng.normal(size=(7, 3)).astype(np.float32)
    places, distances = nearest_neighbours(x, k, queries)
    table = cdist(x if own else queries, x, "sqeuclidean")
    if own:
        np.fill_diagonal(table, np.inf)
    np.testing.assert_allclose(distances, np.sort(table)[:, : min(k, n - own)], atol=1e-3)
    np.testing.assert_allclose(np.take_along_axis(table, places, 1), distances, atol=1e-3)


def test_smoothing_stays_within_a_component():
    graph = neighbour_graph(np.array([[1], [0], [3], [2]]))
    result = smoothed(np.array([1.0, 0, 5, 5]), graph, share=0.5, steps=50)
    np.testing.assert_allclose(result, [2 / 3, 1 / 3, 5, 5], rtol=1e-6)
