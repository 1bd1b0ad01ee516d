from pathlib import Path

import pytest
from PIL import Image

from newkind.datasets.index import index_session
from newkind.datasets.readers.class_folders import empty_classes
from newkind.datasets.readers.samples import (
    NOT_AN_IMAGE,
    UNSUPPORTED,
    VIDEO,
    holds_table,
    read_images,
)
from newkind.errors import NewkindError
from newkind.params.sessions import Indexing, Session
from newkind.storage.manifests import empty_ledger

FOLDER = Path("p")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for name in names:
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / name).write_text(name)


def read(labels=None):
    """{path within the folder: its label, "" for none, or "test:label"}."""
    if labels:
        Path("l.csv").write_text(labels)
    return {
        row["path"].relative_to(FOLDER).as_posix(): "test:" * row.get("test", False)
        + row.get("label", "")
        for row in read_images(FOLDER, labels and Path("l.csv")).rows
    }


@pytest.mark.parametrize(
    "layout",
    [
        {"seg_train/sea": "sea", "seg_train/ice": "ice", "seg_test/sea": "test:sea"},
        {"seg_train/seg_train/sea": "sea", "seg_test/seg_test/sea": "test:sea"},
        {"Train2017/fox": "fox", "Val2017/fox": "test:fox"},
        {"archive/train/fox": "fox", "archive/val/fox": "test:fox"},
        {"train/images/fox": "fox", "train/images/owl": "owl", "test/images/fox": "test:fox"},
        {"images/fox": "fox", "images/owl": "owl", "images": ""},
        {"PetImages/Cat": "Cat", "PetImages/Dog": "Dog"},
        {"p/fox": "fox", "p/owl": "owl"},
        {"labelled/fox": "fox", "labelled/owl": "owl", "unlabelled": ""},
        {"labeled_data/fox": "fox", "unlabeled_data/day1": ""},
        {"survey/fox": "fox", "survey/unlabelled": ""},
        {"images": ""},
        {"DCIM/100CANON": "", "DCIM/101CANON": ""},
        {"100CANON": "", "101_FUJI": ""},
        {"fox/DCIM/100CANON": "fox"},
        {"fox_photos/day1": "fox_photos"},
        {"fox/train": "fox", "fox/test": "test:fox"},
        {"fox/train": "fox", "fox/test": "test:fox", "owl/train": "owl"},
        {"valid/day1": "valid", "invalid/day1": "invalid"},
        {"valid/left": "valid", "invalid/top": "invalid"},
        {"valid/day1": "valid", "valid/day2": "valid"},
        {"test/left": "test", "control/left": "control"},
        {"test/fox": "test:fox", "fox": "fox"},
        {"test/fox": "test:fox", "test/owl": "test:owl"},
        {"train": "train", "car": "car", "test": "test"},
        {"freight_train/a": "freight_train", "blood_test/a": "blood_test"},
        {"photos": "photos", "drawings": "drawings"},
        {"fox/2025-05-01": "fox", "fox/cam 2": "fox", "fox/June": "fox", "unlabelled": ""},
        {"fox/adult": "fox", "fox/cub": "fox", "fox": "fox"},
        {"day1": "day1", "day2": "day2", "none": "none"},
    ],
    ids=lambda layout: " ".join(layout),
)
def test_folders_as_people_and_publishers_lay_them_out(layout):
    expected = {f"{folder}/1.jpg": label for folder, label in layout.items()}
    touch(*expected)
    assert read() == expected


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["animals/fox", "animals/owl"], "give p/animals as the session's folder"),
        (["zip/animals/fox", "zip/animals/owl"], "give p/zip/animals as"),
        (["week1/fox", "week2/owl"], "give p/week1 as"),
        (["seg_train/a", "seg_test/a", "seg_pred"], "lies beside"),
        (["2025-05-01", "2025-05-02"], "named after days"),
        (["tea set/front", "tea set/back"], "give p/tea set as"),
        (["None", "scratch"], "stands for a missing label"),
    ],
)
def test_ambiguous_layout_names_the_cause(folders, message):
    touch(*(f"{folder}/1.jpg" for folder in folders))
    with pytest.raises(NewkindError, match=message):
        read()


def test_an_empty_class_is_found_below_a_wrapper():
    touch("images/fox/1.jpg", "images/owl/1.txt", "images/unlabelled/1.txt")
    assert empty_classes(FOLDER) == [FOLDER / "images/owl"]


def test_raw_files_and_videos_count_unless_they_have_a_jpeg():
    touch("a/1.jpg", "a/1.CR2", "a/RAW/1.nef", "a/2.CR2", "b/1.CR2", "a/1.mov", "a/3.MP4")
    _, missing, ignored = read_images(FOLDER)
    assert missing == [("p/a/2.CR2", UNSUPPORTED), ("p/b/1.CR2", UNSUPPORTED)]
    assert [skip for skip in ignored if skip.reason != NOT_AN_IMAGE] == [("p/a/3.MP4", VIDEO)]


def test_a_session_of_raw_files_with_two_jpegs_is_refused():
    touch(*(f"fox/{i}.CR3" for i in range(99)))
    for name in ("a", "b"):
        Image.new("L", (2, 2), ord(name)).save(FOLDER / f"fox/{name}.jpg")
    session = Session(after="init", data=FOLDER, labels=FOLDER)
    with pytest.raises(NewkindError, match=r"(?s)99 of the 101 images.*export it as JPEG"):
        index_session(session, None, Indexing(), empty_ledger())


def test_views_with_a_plot_are_a_table_and_photos_with_measurements_are_not():
    touch("figures/pca.png")
    (FOLDER / "rna.csv").write_text("id,a,b\n" + "".join(f"{i},0.5,2\n" for i in range(8)))
    (FOLDER / "labels.csv").write_text("id,label\n1,ox\n")
    assert holds_table(FOLDER)
    assert holds_table(FOLDER, FOLDER / "labels.csv")
    touch("fox/a.jpg")
    assert not holds_table(FOLDER)
    touch(*(f"{i:03}.jpg" for i in range(8)))
    assert not holds_table(FOLDER, FOLDER / "labels.csv")


@pytest.mark.parametrize(
    "name",
    ["1", "1.0", "0001", r"D:\Survey\card 3\0001.JPG", "/Users/a/x/0001.jpg", "s3://b/0001.jpg"],
)
def test_numbers_and_foreign_paths_find_their_image(name):
    touch("x/0001.jpg", "x/0010.jpg")
    assert read(f"id,label\n{name},fox\n") == {"x/0001.jpg": "fox", "x/0010.jpg": ""}


def test_a_foreign_path_labels_no_namesake():
    touch("cam1/1.jpg", "cam2/2.jpg", "cam2/3.jpg", "4.jpg", "5.jpg", "6.jpg")
    Path("4.jpg").write_text("another picture")
    names = ["D:/cam2/1.jpg", "D:/old/2.jpg", Path("4.jpg").absolute()]
    rows = "".join(f"{name},owl\n" for name in names) + "D:/cam2/2.jpg,a\n3.jpg,a\n5.jpg,a\n"
    assert "owl" not in read(f"path,label\n{rows}").values()
    with pytest.raises(NewkindError, match=r"lines 2 and 3: .* could both be"):
        read("path,label\nD:/may/6.jpg,fox\nD:/june/6.jpg,owl\n")


def test_a_path_in_two_columns_and_a_split_from_long_folder_names():
    touch("seg_train/a/1.jpg", "seg_test/a/1.jpg")
    rows = "RootFolder,File,RelativePath,Species\np,1.jpg,seg_train\\a,fox\np,1.jpg,seg_test\\a,owl"
    assert read(rows) == {"seg_train/a/1.jpg": "fox", "seg_test/a/1.jpg": "test:owl"}
