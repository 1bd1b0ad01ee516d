import h5py
import numpy as np
import pytest
from blob_views import blobs
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from newkind import Discoverer
from newkind.errors import NewkindError
from newkind.evaluation import clustering_accuracy

few = settings(max_examples=5)
seeds = st.integers(0, 999)


def scene(seed, labelled=12, pool=30, classes=6):
    """Rows of known classes, their labels, the class means, and a source of more rows."""
    rng = np.random.default_rng(seed)
    means = 1.2 * rng.normal(size=(classes + 3, 96))
    truth = np.repeat(np.arange(classes), labelled + pool)
    y = np.where(np.arange(len(truth)) % (labelled + pool) < labelled, truth, -1)

    def around(centre, n, spread=1.0):
        return centre + spread * rng.normal(size=(n, 96))

    return around(means[truth], len(truth)), y, means, around


def fit_with(x, y, extra, **rows):
    """Discovery with the unlabelled rows `extra` last, given flags that miss nothing."""
    y = np.append(y, np.full(len(extra), -1))
    return Discoverer().fit(np.vstack([x, extra]), y, unknown=np.arange(len(y)) >= len(x), **rows)


@few
@given(seeds)
def test_known_classes_alone_give_nothing_and_ten_new_rows_are_offered(seed):
    x, y, means, around = scene(seed, pool=50)
    assert Discoverer().fit(x, y).clusters_ == []
    model = Discoverer().fit(np.vstack([x, around(means[-1], 10)]), [*y, *[-1] * 10])
    assert model.labels_.tolist() == [-1] * 300 + [0] * 10


def test_false_alarms_are_not_offered_and_a_class_that_is_never_flagged_is():
    views, y, truth = blobs([30] * 4, [30] * 4 + [60])
    flags = np.random.default_rng(0).random(len(y)) < 0.05
    model = Discoverer().fit(views, y, unknown=flags)
    np.testing.assert_array_equal(model.labels_, np.where(truth == 4, 0, -1))


def test_a_common_class_with_few_labels_is_not_new():
    views, y, _ = blobs([8] * 4, [900, 20, 20, 20])
    assert Discoverer().fit(views, y, unknown=np.zeros(len(y))).clusters_ == []


@few
@given(seeds)
def test_a_burst_is_one_sighting(seed):
    x, y, means, around = scene(seed)

    def offered(bursts, frames):
        centres = np.repeat(around(means[-1], bursts), frames, axis=0)
        groups = [None] * len(x) + [f"burst {i // frames}" for i in range(len(centres))]
        return fit_with(x, y, around(centres, len(centres), 0.2), groups=groups).clusters_

    assert offered(1, 30) == []
    (cluster,) = offered(8, 5)
    assert (cluster.size, cluster.sightings) == (40, 8)
    assert len({(row - 180) // 5 for row in cluster.typical}) == len(cluster.typical) == 8


def test_a_site_is_not_a_burst():
    x, y, means, around = scene(0)
    model = fit_with(x, y, around(means[-1], 30), groups=["north"] * (len(x) + 30))
    assert [cluster.sightings for cluster in model.clusters_] == [30]


@few
@given(seeds)
def test_near_identical_frames_are_one_cluster_and_stay_dismissed(seed):
    x, y, means, around = scene(seed)
    light = np.linspace(-0.15, 0.15, 200)[:, None] * means[-3]  # drifts on through the later frames
    frames = around(means[-1] + light, 200, 0.05)
    assert [cluster.size for cluster in fit_with(x, y, frames[:150]).clusters_] == [150]

    dismissed = np.repeat([False, True, False], [len(x), 150, 80])
    model = fit_with(x, y, np.vstack([frames, around(means[-2], 30)]), dismissed=dismissed)
    assert model.labels_.tolist() == [-1] * 380 + [0] * 30
    assert model.like_dismissed_.tolist() == [False] * 180 + [True] * 200 + [False] * 30


@pytest.mark.parametrize(("classes", "strength"), [([2], 1), ([0, 1, 2, 3], 1), ([0, 1, 2, 3], 2)])
def test_old_classes_in_new_conditions_are_offered_apart(classes, strength):
    x, y, means, around = scene(0)
    truth = np.repeat(classes, 20)
    night = around(means[truth] + strength * means[-2], len(truth))
    model = fit_with(x, y, np.vstack([night, around(means[-1], 30)]))
    assert model.labels_.tolist() == [-1] * (180 + len(night)) + [0] * 30
    asked = np.array([group.nearest_known for group in model.more_of_] + [-1])
    assert np.mean(asked[model.more_of_labels_[180:-30]] == truth) > 0.95
    assert sum(group.size for group in model.more_of_) <= len(night)


def test_a_pile_with_no_label():
    views, y, truth = blobs([], [80, 60, 40, 20, 10])
    model = Discoverer().fit(views, y, unknown=np.ones(len(y)))
    assert clustering_accuracy(truth, model.labels_) == 100
    assert {cluster.nearest_known for cluster in model.clusters_} == {None}


def test_digits_are_new_classes_and_not_old_ones_in_new_conditions():
    x, truth = load_digits(return_X_y=True)
    y = np.where((truth < 5) & (np.arange(len(truth)) % 2 == 0), truth, -1)
    found, truth = Discoverer().fit_predict(x, y), truth[y < 0]
    assert clustering_accuracy(truth[truth >= 5], found[truth >= 5]) > 85


@pytest.mark.parametrize("labelled", [1, 0.5])
@pytest.mark.parametrize("n_known", [5, 6, 7])
def test_neither_a_wild_cell_nor_the_order_of_rows_moves_the_count(n_known, labelled):
    (x, truth), rng = load_digits(return_X_y=True), np.random.default_rng(0)
    y = np.where((truth < n_known) & (rng.random(len(x)) < labelled), truth, -1)
    model = Discoverer().fit(x, y)
    order, labels = rng.permutation(len(y)), np.full(len(y), -1)
    labels[order[y[order] < 0]] = Discoverer().fit_predict(x[order], y[order])
    np.testing.assert_array_equal(labels[y < 0], model.labels_)
    x[rng.choice(np.flatnonzero(y >= 0)), rng.integers(64)] = 9999
    assert Discoverer().fit(x, y).n_clusters_ == model.n_clusters_


def test_confidence_is_low_for_clusters_of_old_classes():
    views, y, truth = blobs([30] * 4, [30] * 4 + [4])
    model = Discoverer(5).fit(views, y)  # insists on more clusters than are new
    for number, cluster in enumerate(model.clusters_):
        assert cluster.confidence < 0.3 or set(truth[model.labels_ == number]) == {4}


def test_real_photos_of_a_new_class_are_offered_and_little_else(real_data):
    with h5py.File(real_data / "features/steel.h5") as file:
        views, truth = [view[:] for view in file["views"].values()], file["label"][:].astype(int)
    y = np.where((truth < 5) & (np.arange(len(truth)) % 30 == 0), truth, -1)
    model = Discoverer().fit(views, y)
    offered, novel = model.labels_ >= 0, truth[y < 0] == 5
    assert model.n_clusters_ <= 3
    assert offered[novel].mean() > 0.9
    assert novel[offered].mean() > 0.8
    purities = [novel[model.labels_ == number].mean() for number in range(model.n_clusters_)]
    for cluster, purity in zip(model.clusters_, purities, strict=True):
        assert purity - 0.2 < cluster.confidence < purity + 0.1


@pytest.mark.parametrize("name", ["groups", "dismissed", "unknown"])
def test_refuses_a_column_of_another_length(name):
    views, y, _ = blobs([5], [0, 5])
    with pytest.raises(NewkindError, match=f"10 rows but `{name}` has shape"):
        Discoverer().fit(views, y, **{name: [0] * 5})


def test_one_huge_class_of_many_kinds_hides_nothing(real_data):
    with h5py.File(real_data / "features/cifar100.h5") as file:
        rows = np.flatnonzero(file["split"].asstr()[:] == "test")
        view, truth = file["views/clip-vit-b32"][:][rows], file["label"][:][rows].astype(int)
    view, truth, place = view[truth < 30], truth[truth < 30], np.arange(3000) % 100
    y = np.select([(truth < 10) & (place < 60), (truth < 26) & (place < 10)], [0, truth], -1)
    found, truth = Discoverer().fit(view, y, unknown=0 * y).labels_, truth[y < 0]
    assert clustering_accuracy(truth[truth >= 26], found[truth >= 26]) > 30  # 0 with all its labels
