import h5py
import numpy as np
import pytest
from blob_views import blobs
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

from newkind import Discoverer
from newkind.errors import NewkindError
from newkind.evaluation import clustering_accuracy

pytestmark = pytest.mark.filterwarnings("error")
each_method = pytest.mark.parametrize("method", ["adaptive", "iicmvncd"])


@each_method
def test_describes_its_clusters(method):
    (a, b), y, truth = blobs([25, 25], [0, 0, 20, 60, 40])
    names = np.array(["owl", "fox", None])[y]
    model = clone(Discoverer(3, method=method)).fit({"a": a, "b": b}, names)

    np.testing.assert_array_equal(model.labels_, np.array([2, 0, 1])[truth - 2])
    np.testing.assert_array_equal(model.assignment_, model.labels_ + 2)
    assert model.classes_.tolist() == ["fox", "owl"]
    assert list(model.view_weights_) == ["a", "b"]
    assert sum(model.view_weights_.values()) == pytest.approx(1)
    assert [cluster.size for cluster in model.clusters_] == [60, 40, 20]
    for number, cluster in enumerate(model.clusters_):
        assert cluster.confidence > 0.95
        assert set(model.labels_[list(cluster.typical)]) == {number}
        best = model.typicality_[model.labels_ == number].max()
        assert model.typicality_[cluster.typical[0]] == best


@each_method
def test_nearest_known_class_and_confidence_follow_the_geometry(method):
    rng = np.random.default_rng(0)
    x = np.repeat([[-30, 0], [30, 0], [30, 14], [-30, 14]], 60, axis=0) + rng.normal(size=(240, 2))
    y = np.repeat([7, 9, -1, -1], 60)
    model = Discoverer(2, method=method).fit(x, y)
    assert [model.clusters_[c].nearest_known for c in model.labels_[[0, -1]]] == [9, 7]
    shattered = Discoverer(12, method=method).fit(x, y)
    assert np.mean([c.confidence for c in shattered.clusters_]) < model.clusters_[0].confidence


@each_method
def test_storage_and_repetition_change_nothing(method, tmp_path):
    views, y, truth = blobs([30] * 2, [0] * 2 + [30] * 3, (400, 20))
    views[0] = np.where(views[0] > 2.8, views[0], 0)  # mostly zeros
    before = [view.copy() for view in views]
    model = Discoverer(3, method=method)
    expected = model.fit_predict(views, y)
    assert clustering_accuracy(truth, expected) == 100
    with h5py.File(tmp_path / "views.h5", "w") as file:
        on_disk = [file.create_dataset(str(v), data=view) for v, view in enumerate(views)]
        for stored in (views, on_disk, [sparse.coo_matrix(view) for view in views]):
            np.testing.assert_array_equal(model.fit_predict(stored, y), expected)
    for view, original in zip(views, before, strict=True):
        np.testing.assert_array_equal(view, original)


@each_method
@pytest.mark.parametrize("n_known", [0, 1, 2])
@pytest.mark.parametrize("count", [3, "auto"])
def test_one_view_and_few_known_classes(method, n_known, count):
    (view,), y, truth = blobs([30] * n_known, [0] * n_known + [40] * 3, (20,))
    assert clustering_accuracy(truth, Discoverer(count, method=method).fit_predict(view, y)) == 100


@each_method
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_constant_duplicated_and_rescaled_views(method, scale):
    (a, b), y, truth = blobs([30] * 3, [0] * 3 + [30] * 3)
    a[:, 0] = 0.1
    model = Discoverer(3, method=method).fit([a, a, b * scale, np.full((len(y), 3), 0.1)], y)
    assert clustering_accuracy(truth, model.labels_) == 100
    assert model.view_weights_["view3"] > 0.1
    assert model.view_weights_["view4"] == 0


@each_method
@pytest.mark.parametrize("unlabelled", [0, 1, 3])
def test_too_few_rows_make_no_cluster(method, unlabelled):
    views, y, _ = blobs([20, 20], [0, 0, unlabelled])
    model = Discoverer(method=method).fit(views, y)
    assert (model.labels_.tolist(), model.clusters_) == ([-1] * unlabelled, [])


@each_method
@settings(max_examples=80)
@given(
    y=st.lists(st.integers(-3, 2).map(lambda label: max(label, -1)), min_size=1, max_size=60),
    levels=st.sampled_from([1, 2, 1000]),
    width=st.integers(1, 5),
    count=st.integers(0, 6),
)
def test_any_small_table_gives_a_consistent_result(method, y, levels, width, count):
    view = np.random.default_rng(len(y)).integers(levels, size=(len(y), width))
    count = min(count, y.count(-1)) or "auto"
    model = Discoverer(count, method=method, restarts=2).fit([view, -view[:, :1]], y)
    assert len(model.labels_) == len(model.typicality_) == y.count(-1)
    sizes = np.bincount(model.labels_[model.labels_ >= 0]).tolist()
    assert sizes == [c.size for c in model.clusters_] == sorted(sizes, reverse=True)
    assert count == "auto" or 1 <= model.n_clusters_ <= count
    assert np.all((model.typicality_ >= 0) & (model.typicality_ <= 1))
    assert np.isfinite([*model.view_weights_.values(), *model.objective_]).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"method": "adaptve"}, "Did you mean 'adaptive'"),
        ({"n_clusters": 0}, "n_clusters is 0"),
        ({"n_clusters": "many"}, "'auto' or a whole number"),
        ({"n_clusters": True}, "n_clusters is True"),
        ({"lambda_1": -1}, "lambda_1 is -1"),
        ({"lambda_2": float("inf")}, "lambda_2 is inf"),
        ({"restarts": 2.5}, "restarts is 2.5"),
        ({"random_state": "x"}, "random_state is 'x'"),
    ],
)
def test_refuses_bad_parameters(params, message):
    with pytest.raises(NewkindError, match=message):
        Discoverer(**params).check_params()


@each_method
def test_refuses_bad_data(method):
    (a, b), y, _ = blobs([5], [0, 5])
    with pytest.raises(NewkindError, match="only 5 rows are unlabelled"):
        Discoverer(6, method=method).fit([a, b], y)
    with pytest.raises(NewkindError, match="differ in their number of rows"):
        Discoverer(method=method).fit([a, b[1:]], y)
    b[7, 2] = np.nan
    for view in (b, sparse.csr_array(b)):
        with pytest.raises(NewkindError, match=r"'view2' holds NaN.*row 7, column 2"):
            Discoverer(2, method=method).fit([a, view], y)
