"""Arrays, frames and tensors as programs really pass them."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import get_scorer
from toy_classes import World

from newkind import Discoverer, IncrementalClassifier
from newkind.errors import NewkindError

X, Y = World(12, separation=3).draw(range(4), 20)


def test_classes_stay_sorted_for_scikit_learns_scorers(model):
    model.fit(X[Y >= 2], Y[Y >= 2]).add_session(X[Y < 2], Y[Y < 2])
    assert model.classes_.tolist() == [0, 1, 2, 3]
    assert get_scorer("roc_auc_ovr")(model, X, Y) > 0.99


@pytest.mark.parametrize("kind", [int, float])
def test_minus_and_plus_one_are_not_taken_for_one_class(kind):
    y = np.where(Y == 0, 1, -1).astype(kind)
    with pytest.raises(NewkindError, match="use 0 and 1"):
        IncrementalClassifier().fit(X, y)
    model = IncrementalClassifier().fit(X, [1 if k == 0 else None for k in Y])
    assert model.add_session(X + 0.01, y).classes_.tolist() == [1]


def test_frames_are_paired_by_their_index():
    a, b, y = pd.DataFrame(X[:, :6]), pd.DataFrame(X[:, 6:]), pd.Series(Y)
    expected = IncrementalClassifier().fit([a, b], y).unknown_score([a, b])
    model = IncrementalClassifier().fit([a, b[::-1]], y.sample(frac=1, random_state=0))
    np.testing.assert_array_equal(model.unknown_score([a, b[::-1]]), expected)
    assert model.score([a, b], y[::-1]) == 1
    with pytest.raises(NewkindError, match="different indexes"):
        model.predict([a, b.set_axis(b.index + 1)])


def test_discovery_pairs_frames_by_their_index_too():
    a, b, y = pd.DataFrame(X[:, :6]), pd.DataFrame(X[:, 6:]), pd.Series(np.where(Y < 2, Y, -1))
    expected = Discoverer(n_clusters=2).fit([a, b], y).labels_
    np.testing.assert_array_equal(
        Discoverer(n_clusters=2).fit([a, b[::-1]], y[::-1]).labels_, expected
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tensors_with_gradients_and_short_floats(dtype):
    x = torch.tensor(X, dtype=dtype, requires_grad=True)
    assert IncrementalClassifier().fit([x, x], torch.tensor(Y)).score([x, x], Y) == 1


def test_a_reversed_array_on_a_torch_device(model):
    assert model.set_params(device="cpu:0").fit(X[::-1], Y[::-1]).score(X[::-1], Y[::-1]) == 1


@pytest.mark.filterwarnings("error")
def test_huge_values_work_or_are_located(model):
    assert model.fit(X * 1e13, Y).score(X * 1e13, Y) == 1
    with pytest.raises(NewkindError, match=r"row 0, column 0.*rescale"):
        model.fit(X * 1e20, Y)
