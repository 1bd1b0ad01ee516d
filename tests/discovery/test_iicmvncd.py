import dense_iicmvncd
import numpy as np
import pytest
from blob_views import blobs
from hypothesis import given
from hypothesis import strategies as st

from newkind import Discoverer
from newkind.discovery.iicmvncd import Solver
from newkind.evaluation import clustering_accuracy

LAMBDAS = st.sampled_from([0, 0.01, 1, 1e5])


@pytest.mark.parametrize("lambdas", [(1e5, 1e5), (0.1, 0.005), (0, 0), (1e5, 0), (0.1, 1e5)])
@pytest.mark.parametrize("widths", [(12, 8, 20), (3, 9)])
def test_agrees_with_the_printed_equations(lambdas, widths):
    views, y, _ = blobs([20, 25, 15], [5, 0, 0, 30, 30], widths, spread=0.6)
    order = np.argsort(y < 0, kind="stable")
    views, y = [view[order].astype(np.float32) for view in views], y[order]
    start = 3 + np.arange(65) % 2
    (ours,) = Solver(views, y, 2, *lambdas).solve(start[None], 100, 1e-9)

    G, Y = np.eye(5)[:, y[:60]], np.eye(5)[:, [*y[:60], *start]]
    X = [view.T.astype(float) for view in views]
    Y, alpha, trace = dense_iicmvncd.run(X, G, Y, *lambdas, len(ours.losses))

    assert len(trace) > 2
    np.testing.assert_array_equal(ours.clusters, Y.argmax(axis=0))
    np.testing.assert_allclose(ours.weights, alpha, rtol=1e-5)
    np.testing.assert_allclose(ours.losses, np.add(trace, 2 * lambdas[1] * 60 * 65), rtol=1e-5)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 9), LAMBDAS, LAMBDAS)
def test_objective_never_rises_and_no_cluster_stays_empty(seed, count, width, lambda_1, lambda_2):
    views, y, _ = blobs([9, 1], [3, 0, 12, 9], (width, 6), spread=2, seed=seed)
    model = Discoverer(count, method="iicmvncd", lambda_1=lambda_1, lambda_2=lambda_2, restarts=2)
    model.fit(views, y)
    assert np.all(np.diff(model.objective_) <= 1e-3)
    if lambda_1 == 1e5:  # otherwise a novel cluster may hold labelled rows alone
        assert model.n_clusters_ == count


def test_more_restarts_reach_a_lower_objective():
    views, y, _ = blobs([20] * 2, [0] * 2 + [20] * 9, spread=0.8)
    one, many = (Discoverer(9, method="iicmvncd", restarts=n).fit(views, y) for n in (1, 20))
    assert many.objective_[-1] < one.objective_[-1]


def test_lambda_2_decides_whether_rows_may_join_known_classes():
    views, y, truth = blobs([30, 30], [15, 15, 40])
    free, barred = (Discoverer(1, method="iicmvncd", lambda_2=v).fit(views, y) for v in (0, 1e5))
    np.testing.assert_array_equal(free.assignment_, truth)
    np.testing.assert_array_equal(free.labels_, np.where(truth == 2, 0, -1))
    assert np.all(barred.labels_ == 0)


def test_borrows_the_count_from_adaptive():
    views, y, truth = blobs([30] * 3, [0] * 3 + [30] * 4)
    model = Discoverer(method="iicmvncd").fit(views, y)
    assert clustering_accuracy(truth, model.labels_) == 100
    assert len(model.objective_) > 1


def test_alpha_favours_the_cleaner_view_unless_it_is_turned_off():
    views, y, _ = blobs([20] * 2, [0] * 2 + [20] * 2, (8, 8))
    views[1] = np.random.default_rng(0).normal(size=views[1].shape)
    learnt, equal = (
        Discoverer(2, method="iicmvncd", weigh_views=on).fit(views, y) for on in (True, False)
    )
    assert learnt.view_weights_["view1"] > 0.5
    assert list(equal.view_weights_.values()) == [0.5, 0.5]
