import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image
from sklearn.metrics.cluster import pair_confusion_matrix

from newkind.datasets.bursts import LONGEST, find_bursts
from newkind.datasets.groups import join_groups, sample_groups
from newkind.datasets.readers.capture_time import capture_time


def photos(n, seed=0):
    return np.random.default_rng(seed).normal(size=(n, 64))


def twelve_classes(real_data, name):
    with h5py.File(real_data / f"features/{name}.h5") as file:
        rows = np.flatnonzero((file["label"][:] < 12) & (file["split"].asstr()[:] == "train"))
        views = [view[:][rows] for view in file["views"].values()]
        return views, file["label"][:][rows].astype(str), file["path"].asstr()[:][rows]


@settings(max_examples=20)
@given(st.integers(0, 999), st.booleans())
def test_near_copies_are_found_in_any_order(seed, labelled):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(40), 5))
    x = photos(40, seed)[truth] + 0.2 * rng.normal(size=(200, 64))
    labels = rng.choice(list("abc"), 40)[truth] if labelled else None
    assert find_bursts(x, labels).tolist() == pd.factorize(truth)[0].tolist()


def test_a_tight_class_of_few_labels_is_no_burst():
    y = np.repeat(np.arange(8), 5)
    assert len(set(find_bursts(10 * photos(8)[y] + photos(40, 1), y.astype(str)))) == 40


def test_capture_times_link_what_file_order_does_not():
    sitting = np.random.default_rng(0).permutation(np.repeat(np.arange(10), 3))
    x, labels = photos(30), np.full(30, "fox")
    assert len(set(find_bursts(x, labels))) == 30
    found = find_bursts(x, labels, times=3600.0 * sitting + np.arange(30) % 3)
    assert found.tolist() == pd.factorize(sitting)[0].tolist()
    steady = find_bursts(photos(200), times=np.arange(200))
    assert np.bincount(steady).max() <= LONGEST


def test_frames_of_one_traffic_sign_are_found_from_their_order(real_data):
    views, labels, paths = twelve_classes(real_data, "signs")
    truth = [path.rpartition("_")[0] for path in paths]
    (_, false), (missed, found) = pair_confusion_matrix(truth, find_bursts(views, labels))
    assert found / (found + false) > 0.8
    assert found / (found + missed) > 0.6


@pytest.mark.parametrize("name", ["grocery", "textures"])
def test_independent_photos_stay_apart(real_data, name):
    views, labels, _ = twelve_classes(real_data, name)
    assert len(set(find_bursts(views, labels))) > 0.9 * len(labels)


def test_a_ledgers_groups_keep_given_names_and_ignore_row_order():
    x = photos(30)
    x[[1, 3, 4]] = x[[0, 2, 2]] + 0.01
    samples = pd.DataFrame({"id": [f"h{i:02}" for i in range(30)]}, dtype=object)
    samples = samples.assign(path="p/" + samples.id, row="", label="a", group="", taken="")
    samples.loc[[4, 5], "group"] = "north"
    samples.loc[[8, 20], "taken"] = ["2025-05-01T06:30:59", "2025-05-01T06:31:01"]
    groups = sample_groups(samples, x)
    assert groups[:7].tolist() == ["h00", "h00", "h02", "h02", "north", "north", "h06"]
    assert groups[20] == "h08"
    assert sample_groups(samples[::-1], x[::-1]).tolist() == groups[::-1].tolist()
    assert len(sample_groups(samples[:0], x[:0])) == 0


def test_groupings_are_joined():
    assert join_groups(["a", "a", "", ""], ["", "x", "x", ""]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("written", "read"),
    [("2025:05:01 06:30:12", "2025-05-01T06:30:12"), ("0000:00:00 00:00:00", ""), (None, "")],
)
def test_capture_time(tmp_path, written, read):
    exif = Image.Exif()
    if written:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = written
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert capture_time(tmp_path / "a.jpg") == read
