import numpy as np
import pytest
from blob_views import blobs
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from newkind import Discoverer
from newkind.discovery.adaptive import algorithm
from newkind.discovery.adaptive.graph import adjusted_rand, affinities, class_scales
from newkind.discovery.adaptive.metric import held_out_purity
from newkind.evaluation import clustering_accuracy, gcd_scores


@pytest.mark.parametrize("novel", [[], [80], [40] * 6, [300, 150, 80, 40, 20, 15]])
@pytest.mark.parametrize("old", [3, 25])
def test_counts_new_classes_and_returns_old_rows(novel, old):
    views, y, truth = blobs([50] * 5, [old] * 5 + novel)
    model = Discoverer().fit(views, y)
    assert model.n_clusters_ == len(novel)
    np.testing.assert_array_equal(model.assignment_[truth < 5], truth[truth < 5])
    assert min(gcd_scores(truth, model.assignment_, truth < 5).values()) > 98


def test_a_given_count_keeps_uneven_classes_whole():
    views, y, truth = blobs([50] * 5, [0] * 5 + [300, 150, 80, 40, 20, 15])
    assert clustering_accuracy(truth, Discoverer(6).fit_predict(views, y)) > 99


@pytest.mark.parametrize("count", [3, "auto"])
def test_junk_joins_nothing(count):
    views, y, truth = blobs([50] * 4, [10] * 4 + [50] * 3 + [1] * 20)
    model = Discoverer(count).fit(views, y)
    novel = (truth >= 4) & (truth < 7)
    assert np.mean(model.assignment_[truth >= 7] == -1) >= 0.9
    assert clustering_accuracy(truth[novel], model.labels_[novel]) > 98


def test_learns_which_directions_are_nuisance():
    (view,), y, truth = blobs([60] * 5, [0] * 5 + [60] * 4, (30,))
    rng = np.random.default_rng(1)
    view += 4 * rng.normal(size=(len(y), 8)) @ rng.normal(size=(8, 30))
    taught = Discoverer(4).fit_predict(view, y)
    untaught = Discoverer(4).fit_predict(view[y < 0], y[y < 0])
    assert clustering_accuracy(truth, taught) > clustering_accuracy(truth, untaught) + 20


def test_a_view_of_noise_changes_nothing():
    views, y, _ = blobs([40] * 4, [0] * 4 + [40] * 4, spread=0.5)
    noise = np.random.default_rng(1).normal(size=(len(y), 300))
    model = Discoverer(4).fit([*views, noise], y)
    assert model.view_weights_["view3"] == 0
    np.testing.assert_array_equal(model.labels_, Discoverer(4).fit_predict(views, y))


@given(st.integers(0, 1000))
def test_whitening_does_not_make_noise_look_informative(seed):
    known = np.repeat([0, 1, -1], 200)
    noise = np.random.default_rng(seed).standard_normal((len(known), 100), np.float32)
    assert held_out_purity(noise, known) == 0


def test_many_separate_classes():
    views, y, truth = blobs([40] * 3, [0] * 3 + [60] * 20, spread=4)
    assert clustering_accuracy(truth, Discoverer(20).fit_predict(views, y)) == 100


def test_rows_outside_the_sample_follow_it(monkeypatch):
    monkeypatch.setattr(algorithm, "POOL_SAMPLE", 250)
    monkeypatch.setattr(algorithm, "LABELLED_SAMPLE", 150)
    views, y, truth = blobs([300, 300, 300, 2], [100] * 3 + [0] + [200] * 4)
    model = Discoverer().fit(views, y)
    assert (len(model.classes_), model.n_clusters_) == (4, 4)
    assert clustering_accuracy(truth, model.assignment_) > 98


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=40))
def test_our_adjusted_rand_index_is_scikit_learns(pairs):
    a, b = np.transpose(pairs)
    assert adjusted_rand(a, b) == pytest.approx(adjusted_rand_score(a, b))


def test_well_labelled_classes_do_not_choose_the_scale_alone():
    known = np.repeat(np.arange(7), [150] * 3 + [5] * 4)
    small_ones_cut = np.where(known < 3, known, 3 + np.arange(len(known)))
    assert adjusted_rand(known, small_ones_cut) > 0.99
    links = affinities(np.eye(7, dtype=np.float32)[known])
    assert class_scales([small_ones_cut, known], links, known).tolist() == [1]


def test_a_small_pile_keeps_its_classes_apart():
    x, truth = load_digits(return_X_y=True)
    rows = np.concatenate([np.flatnonzero(truth == digit)[:24] for digit in range(4)])
    found = Discoverer().fit_predict(x[rows], np.full(len(rows), -1))
    assert clustering_accuracy(truth[rows], found) > 85
