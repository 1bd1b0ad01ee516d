import numpy as np
import pytest
from dense_kppca import DenseKPPCA
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from toy_classes import World

from newkind import IncrementalClassifier
from newkind.learning.kppca import algorithm as kppca
from newkind.learning.kppca.moments import RunningAverages
from newkind.numerics.device import CPU
from newkind.numerics.eigen import leading_eigenpairs


@pytest.mark.parametrize(
    ("width", "q", "pool", "shots"),
    [(12, 3, 30, 5), (130, 3, 150, 8), (40, 0, 40, 1), (6, 9, 9, 2)],
)
def test_scores_agree_with_the_dense_transcription(width, q, pool, shots):
    world = World(width, separation=0.5)
    ours, dense = IncrementalClassifier(method="kppca", q=q), DenseKPPCA(q=q)
    for session in (
        world.session(range(4), 120),
        world.session(range(4, 7), shots, pool, others=[0]),
        world.session(range(7, 9), shots, pool, others=[5, 12]),
    ):
        ours.add_session(*session)
        dense.add_session(*session)
    x, _ = world.draw(range(9), 40)
    np.testing.assert_array_equal(ours.predict(x), dense.predict(x))
    expected = dense.distances(dense.standardise(x)).min(axis=1)
    np.testing.assert_allclose(ours.unknown_score(x), expected, rtol=2e-3)


def test_averages_that_are_not_kept_give_the_same_model(monkeypatch):
    world = World(130, separation=0.3)
    session, (x, _) = world.session(range(3), 5, 150), world.draw(range(3), 20)
    kept = IncrementalClassifier(method="kppca", q=3).fit(*session).unknown_score(x)
    monkeypatch.setattr(kppca, "AVERAGES_BYTES", 0)
    afresh = IncrementalClassifier(method="kppca", q=3).fit(*session).unknown_score(x)
    np.testing.assert_allclose(afresh, kept, rtol=2e-3)


def test_no_components_and_no_filter_is_k_means():
    world = World(10, separation=1.2)
    x, y = world.session(range(4), 1, 200)
    model = IncrementalClassifier(method="kppca", q=0, tau=1e9, iterations=100).fit(x, y)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    plain = KMeans(4, init=z[np.argsort(y[:4])], n_init=1, tol=0).fit(z)
    assert np.mean(model.predict(x) == plain.labels_) > 0.99
    assert model.trace_[-1] == 0


def test_the_filter_keeps_an_extreme_row_out_of_the_mean():
    x, y = World(10).session([0], 20, 60)
    x[-1] += 40
    errors = [
        IncrementalClassifier(method="kppca", q=0, tau=tau).fit(x, y).unknown_score(x[:-1]).mean()
        for tau in (1.96, 1e9)
    ]
    assert errors[0] < errors[1]


@given(st.integers(0, 1000), st.floats(0, 3), st.integers(2, 300))
def test_leading_eigenpairs_match_lapack_for_any_spectrum(seed, decay, n):
    x = np.random.default_rng(seed).standard_normal((n, 120)) / np.arange(1, 121) ** decay
    matrix = (x.T @ x).astype(np.float32)
    values, axes = leading_eigenpairs(matrix.__matmul__, 120, 5, None, CPU)
    expected = np.linalg.eigvalsh(matrix)[::-1]
    np.testing.assert_allclose(values[:5], expected[:5], rtol=1e-3, atol=1e-4 * expected[0])
    np.testing.assert_allclose(axes[:5] @ axes[:5].T, np.eye(5), atol=1e-4)


@given(st.lists(st.sets(st.integers(0, 39), min_size=2), min_size=1, max_size=4))
def test_running_averages_follow_rows_that_join_and_leave(steps):
    rows = np.random.default_rng(0).normal(100, 1, (40, 5)).astype(np.float32)
    averages = RunningAverages(rows[0], CPU)
    for members in steps:
        averages.cover(rows, np.array(sorted(members)))
    mean, variances, axes = averages.components(5)
    np.testing.assert_allclose(mean, rows[list(members)].mean(axis=0), rtol=1e-5)
    np.testing.assert_allclose(axes.T * variances @ axes, np.cov(rows[list(members)].T), atol=1e-3)
