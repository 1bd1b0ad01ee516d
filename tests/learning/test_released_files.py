"""Files that 0.1.0 wrote, and the answers that it gave with them."""

from pathlib import Path

import numpy as np
import pytest

from newkind import IncrementalClassifier
from newkind.storage.features import FeatureFile

RELEASED = Path(__file__).parents[1] / "released"
ANSWERS = np.load(RELEASED / "answers.npz")
SNAPSHOTS = ["adaptive", "few", "kppca"]


@pytest.fixture
def views():
    return {view: FeatureFile(RELEASED / f"{view}.h5").features[()] for view in ("shape", "colour")}


def test_feature_files_open_whole(views):
    assert [x.sum(dtype=np.float64) for x in views.values()] == ANSWERS["sums"].tolist()
    assert FeatureFile(RELEASED / "shape.h5").column("id")[-1] == "row239"


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_a_snapshot_gives_its_recorded_answers_also_when_saved_again(name, views, tmp_path):
    IncrementalClassifier.load(RELEASED / f"{name}.h5").save(tmp_path / "again.h5")
    for path in RELEASED / f"{name}.h5", tmp_path / "again.h5":
        model = IncrementalClassifier.load(path)
        verdict = model.assess(views)
        assert model.metadata_ == {"session": name}
        assert model.classes_.tolist() == sorted(model.classes_)
        np.testing.assert_array_equal(model.classes_[verdict.best], ANSWERS[f"{name}_best"])
        np.testing.assert_allclose(verdict.confidence, ANSWERS[f"{name}_confidence"], atol=1e-3)
        assert np.mean(verdict.unknown != ANSWERS[f"{name}_unknown"]) <= 0.02


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_a_snapshot_takes_further_sessions_and_its_classes_stay_frozen(name, views):
    model, truth = IncrementalClassifier.load(RELEASED / f"{name}.h5"), ANSWERS["truth"]
    old, means = model.classes_, model.state_.models.means
    before = np.mean((ANSWERS[f"{name}_best"] == truth)[np.isin(truth, old)])
    for part in slice(0, 60), slice(60, 150):
        y = np.where(np.isin(truth[part], ["owl", "fox"]), truth[part], "")
        model.add_session({view: x[part] for view, x in views.items()}, y)
    assert list(model.unused_labels_) == (["fox"] if model.remembers else ["fox", "owl"])
    np.testing.assert_array_equal(model.state_.models.means[np.isin(model.classes_, old)], means)
    right, owls = model.predict(views) == truth, (truth == "owl") & (np.arange(240) >= 150)
    assert right[np.isin(truth, old)].mean() > before - 0.05
    # On a pool this mixed, 0.1.0's kppca gets the same 2 of 13.
    assert right[owls].mean() > 0.8 if model.remembers else right[owls].sum() == 2
    assert model.is_unknown(views)[owls].mean() < 0.25
