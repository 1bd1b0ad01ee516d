import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from toy_classes import World

from newkind import IncrementalClassifier
from newkind.errors import NewkindError
from newkind.storage.snapshot import write_snapshot

X, Y = World(8).session(range(3), 10)
WITH_NAN = np.where(np.arange(30)[:, None] == 29, np.nan, X)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("method", "kppcas"),
        ("q", -1),
        ("q", 2.5),
        ("q", True),
        ("noise_variance", 0),
        ("tau", float("nan")),
        ("iterations", "many"),
        ("keep", 95),
        ("device", "gpu"),
        ("random_state", -1),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(NewkindError, match=name):
        IncrementalClassifier(**{name: value}).check_params()


@pytest.mark.parametrize(
    ("views", "y", "extras", "message"),
    [
        (WITH_NAN, Y + 3, {}, "NaN"),
        (X[:, :5], Y + 3, {}, "5 columns"),
        ({"other": X}, Y + 3, {}, "learnt on the views"),
        ([X, X], Y + 3, {}, "learnt on the views"),
        (X, Y[:9], {}, "one label per row"),
        (X, Y.astype(str), {}, "integers throughout"),
        (X, Y + 3, {"refit": [7]}, "not an earlier class"),
        (X, Y + 3, {"refit": [1]}, "labels no row"),
        (X, Y + 3, {"groups": [1, 2]}, "one id per row"),
        (X, Y + 3, {"name_features": {"clip": {}}}, "no view 'clip'"),
        (X, Y + 3, {"name_features": {"view1": {3: [1.0]}}}, "8 finite numbers"),
    ],
)
def test_a_refused_session_changes_nothing(model, tmp_path, views, y, extras, message):
    model.fit(X, Y).save(tmp_path / "before.h5")
    with pytest.raises(NewkindError, match=message):
        model.add_session(views, y, **extras)
    model.save(tmp_path / "after.h5")
    assert (tmp_path / "after.h5").read_bytes() == (tmp_path / "before.h5").read_bytes()


def test_labels_of_another_kind_are_not_scored_as_all_wrong(model):
    with pytest.raises(NewkindError, match="integers throughout"):
        model.fit(X, Y).score(X, Y.astype(str))


def test_nothing_works_before_a_labelled_session(model):
    with pytest.raises(NewkindError, match="no labelled row"):
        model.add_session(X, [None] * len(X))
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("change", [{"method": "kppca"}, {"q": 3}])
def test_a_chain_keeps_its_method_and_rank(change):
    model = IncrementalClassifier().fit(X, Y).set_params(**change)
    with pytest.raises(NewkindError, match="earlier classes were learnt with"):
        model.add_session(X, Y + 3)


def test_a_snapshot_of_something_else_is_refused(tmp_path):
    write_snapshot(tmp_path / "empty.h5", {}, {})
    with pytest.raises(NewkindError, match="holds no classifier"):
        IncrementalClassifier.load(tmp_path / "empty.h5")
