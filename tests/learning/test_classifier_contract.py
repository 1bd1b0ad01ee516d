"""What all settings promise: frozen classes, snapshots, streaming and odd input."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits
from toy_classes import World

from newkind import IncrementalClassifier
from newkind.errors import NewkindError
from newkind.learning import space
from newkind.storage.snapshot import read_snapshot


@pytest.fixture
def world():
    return World()


@pytest.fixture
def sessions(world):
    return [
        world.session(range(6), 40),
        world.session(range(6, 9), 5, 120, others=[0, 14]),
        world.session(range(9, 11), 3, 40, others=[14]),
    ]


def learnt(model, sessions):
    model = clone(model)
    for session in sessions:
        model.add_session(*session)
    return model


def stored(model, path):
    model.save(path)
    return read_snapshot(path)[1]


def test_outputs_agree_with_each_other(model, world, sessions):
    model, (x, y) = learnt(model, sessions), world.draw(range(11), 30)
    verdict, proba = model.assess(x), model.predict_proba(x)
    assert model.score(x, y) > 0.95
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    np.testing.assert_array_equal(proba.argmax(axis=1), verdict.best)
    np.testing.assert_allclose(proba.max(axis=1), verdict.confidence, atol=1e-4)
    np.testing.assert_array_equal(model.is_unknown(x), model.unknown_score(x) > model.threshold_)
    assert model.predict(x[:0]).shape == (0,)


def test_frozen_classes_and_their_space_keep_their_bits(frozen, sessions, tmp_path):
    before = stored(learnt(frozen, sessions[:2]), tmp_path / "before.h5")
    after = stored(learnt(frozen, sessions), tmp_path / "after.h5")
    fixed = [name for name in before if name.startswith(("classes.", "view"))]
    assert len(fixed) > 10
    for name in fixed:
        assert after[name].tobytes().startswith(before[name].tobytes()), name


def test_a_chain_of_snapshots_gives_the_bytes_of_one_run(model, sessions, tmp_path):
    learnt(model, sessions).save(tmp_path / "whole.h5")
    for session in sessions:
        model.add_session(*session).save(tmp_path / "chain.h5")
        model = IncrementalClassifier.load(tmp_path / "chain.h5")
    assert (tmp_path / "chain.h5").read_bytes() == (tmp_path / "whole.h5").read_bytes()


def test_a_frozen_snapshot_keeps_names_and_metadata_but_no_rows(frozen, world, tmp_path):
    model, (x, y) = frozen, world.session(range(3), 30)
    model.fit({"eye": x}, np.array(["ant", "bee", "käfer"])[y]).metadata_ = {"parent": ["a", 1]}
    size = sum(array.size for array in stored(model, tmp_path / "a.h5").values())
    loaded = IncrementalClassifier.load(tmp_path / "a.h5")
    assert (loaded.metadata_, loaded.view_names_) == ({"parent": ["a", 1]}, ["eye"])
    np.testing.assert_array_equal(loaded.predict(x), model.predict(x))
    larger = stored(model.fit(*world.session(range(3), 900)), tmp_path / "b.h5")
    assert sum(array.size for array in larger.values()) == size


def test_frozen_labels_are_reported_and_a_refit_uses_them(frozen, world, tmp_path):
    model, (x, y) = frozen, world.session(range(4), 40)
    before = stored(model.fit(x, y), tmp_path / "a.h5")["classes.means"]
    moved, _ = world.draw([9], 40)
    assert model.add_session(moved, [2] * 40).unused_labels_ == {2: 40}
    assert model.add_session(moved, [2] * 40, refit=[2]).unused_labels_ == {}
    after = stored(model, tmp_path / "b.h5")["classes.means"]
    assert (before != after).any(axis=1).tolist() == [False, False, True, False]
    assert np.all(model.predict(world.draw([9], 20)[0]) == 2)


def test_crops_do_not_vouch_for_their_own_image(model, world):
    x, y = world.session(range(8), 10)
    crops = np.vstack([x, *(x + 0.05 * world.rng.standard_normal(x.shape) for _ in range(10))])
    model.fit(crops, np.tile(y, 11), groups=np.tile(np.arange(len(y)), 11))
    assert model.is_unknown(world.draw(range(8), 100)[0]).mean() < 0.15


def test_named_views_are_matched_in_any_order(model, world):
    x, y = world.session(range(4), 30)
    model.fit({"a": x[:, :24], "b": x[:, 24:]}, y)
    swapped = model.unknown_score({"b": x[:, 24:], "a": x[:, :24]})
    np.testing.assert_array_equal(swapped, model.unknown_score([x[:, :24], x[:, 24:]]))
    assert sum(model.view_weights_.values()) == pytest.approx(1)


def test_rows_stream_from_disk_and_spill_to_it(model, world, tmp_path, monkeypatch):
    x, y = world.session(range(3), 5, 1500)
    x = x.astype(np.float16)
    expected = clone(model).fit(x, y).unknown_score(x)
    monkeypatch.setattr(space, "MEMORY_BYTES", 0)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        view = file.create_dataset("x", data=x)
        np.testing.assert_array_equal(model.fit(view, y).unknown_score(view), expected)


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_the_unit_of_a_view_does_not_matter(model, world, sessions, factor):
    x, _ = world.draw(range(11), 30)
    plain = learnt(model, [([x[:, :30], x[:, 30:]], y) for x, y in sessions])
    scaled = learnt(model, [([x[:, :30], x[:, 30:] * factor], y) for x, y in sessions])
    expected = plain.predict([x[:, :30], x[:, 30:]])
    np.testing.assert_array_equal(scaled.predict([x[:, :30], x[:, 30:] * factor]), expected)


@pytest.mark.parametrize("device", ["cpu:0", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_torch_agrees_with_numpy(model, device, strict_tensors):
    world = World(120, separation=0.6)
    sessions = [world.session(range(4), 110), world.session(range(4, 7), 5, 120, others=[9])]
    x, _ = world.draw(range(7), 30)
    on_numpy, on_torch = learnt(model, sessions), learnt(model.set_params(device=device), sessions)
    np.testing.assert_array_equal(on_torch.predict(x), on_numpy.predict(x))
    np.testing.assert_allclose(on_torch.unknown_score(x), on_numpy.unknown_score(x), atol=0.5)


def test_the_cpu_path_leaves_torch_unloaded():
    code = (
        "import sys, newkind; x = [[0, 1], [1, 0], [2, 2]]\n"
        "for method in 'adaptive', 'kppca':\n"
        "    newkind.IncrementalClassifier(method=method).fit(x, [0, 1, -1]).predict(x)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_it_works_inside_scikit_learn(model, world):
    assert cross_val_score(model, *world.draw(range(3), 20), cv=3).mean() > 0.9


def test_one_shot_identical_shots_and_constant_columns(model, world):
    for shots in (1, 4):
        x = np.repeat(np.c_[world.means[:3], np.full(3, 7.0), np.zeros(3)], shots, axis=0)
        y = np.repeat([0, 1, 2], shots)
        assert model.fit(x, y).score(x + 0.01, y) == 1
        assert not model.is_unknown(x).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("params", [{}, {"old_classes": "frozen"}, {"method": "kppca"}])
@given(
    chain=st.lists(st.lists(st.integers(-3, 4), max_size=30), max_size=3),
    width=st.sampled_from([1, 2, 5, 70]),
    levels=st.sampled_from([1, 2, 1000]),
    seed=st.integers(0, 100),
)
def test_any_small_chain_gives_finite_results(params, chain, width, levels, seed):
    rng, model = np.random.default_rng(seed), IncrementalClassifier(**params)
    for labels in [[0, *(chain or [[]])[0]], *chain[1:]]:
        views = [rng.integers(0, levels, (len(labels), w)) for w in (width, 2)]
        model.add_session(views, np.maximum(np.array(labels, int), -1))
    views = [rng.normal(size=(5, w)) for w in (width, 2)]
    assert np.isfinite([*model.unknown_score(views), model.threshold_, *model.trace_]).all()
    np.testing.assert_allclose(model.predict_proba(views).sum(axis=1), 1)


def test_two_threads_learn_what_one_does(model, world, sessions):
    x, _ = world.draw(range(11), 30)
    scores = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            scores.append(learnt(model, sessions).unknown_score(x))
    np.testing.assert_allclose(*scores, atol=0.01)


def test_data_frames_are_matched_by_their_headings(model, tmp_path):
    x, y = load_iris(return_X_y=True, as_frame=True)
    model.fit(x, y.astype(str).array).save(tmp_path / "m.h5")
    loaded = IncrementalClassifier.load(tmp_path / "m.h5")
    np.testing.assert_array_equal(loaded.predict(x[x.columns[::-1]]), model.predict(x.to_numpy()))
    with pytest.raises(NewkindError, match="Use the same columns"):
        loaded.predict(x.add_suffix("!"))
