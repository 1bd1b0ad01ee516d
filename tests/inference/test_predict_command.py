import csv
import io
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newkind.errors import NewkindError
from newkind.inference.sorting import Sorter, folder_names


def files(folder):
    return {f.relative_to(folder): f.read_bytes() for f in Path(folder).rglob("*") if f.is_file()}


def test_a_snapshot_predicts_outside_any_project(command, small_snapshot, small, scans):
    Path("params.yaml").write_text("another: tool")
    arguments = "predict", scans / "new", "--model", small_snapshot, "--top", 2
    printed = command(*arguments).out
    assert "Wrote 20 predictions" in command(*arguments, "--out", "a.csv").out
    assert Path("a.csv").read_text("utf-8-sig") == printed
    rows, table = list(csv.DictReader(io.StringIO(printed))), small.predict(scans / "new", top=2)
    assert list(rows[0]) == list(table.columns)
    assert [row["guess_2"] for row in rows] == list(table.guess_2.replace("=1+1", "'=1+1"))
    assert [row["unknown"] == "true" for row in rows] == list(table.unknown)
    scores = [float(row["unknown_score"]) for row in rows]
    assert scores == pytest.approx(list(table.unknown_score), abs=1e-4)


def test_refusals_name_the_remedy_and_write_nothing(command, small_snapshot):
    Path("a.jpg").touch()
    model = "--model", small_snapshot
    for options, message in [
        ((), "name a snapshot with --model"),
        ((*model, "--out", "a.jpg"), r"ends in \.csv"),
        ((*model, "--out", "a.csv"), "None of the images can be read"),
        ((*model, "--sort-into", "a.jpg"), "is a file"),
        ((*model, "--link"), "Add --sort-into"),
    ]:
        with pytest.raises(NewkindError, match=message):
            command("predict", "a.jpg", *options)
    assert files(".") == {Path("a.jpg"): b""}


@pytest.mark.parametrize("link", [[], ["--link"]])
def test_sorting_keeps_every_photo_and_can_be_repeated(link, command, small_snapshot, small, scans):
    shutil.copytree(scans / "new", "in")  # Its four folders use the same five names.
    photos, table = files("in"), small.predict("in")
    Path("in/sorted/=1+1").mkdir(parents=True)
    Path("in/sorted/=1+1/30.png").write_bytes(b"mine")
    for _ in range(2):
        command("predict", "in", "--model", small_snapshot, "--sort-into", "in/sorted", *link)
        found = files("in/sorted")
        assert found.pop(Path("=1+1/30.png")) == b"mine"
        folders = {"../zero": "_._zero", "": "unknown"}
        expected = [
            (folders.get(label, label), Path(path).read_bytes())
            for path, label in zip(table.path, table.label, strict=True)
        ]
        assert sorted((path.parent.name, data) for path, data in found.items()) == sorted(expected)
    assert photos.items() <= files("in").items() and len(files(".")) == 41
    assert all(Path("in/sorted", path).is_symlink() == bool(link) for path in found)


def test_a_link_in_the_way_is_not_written_through(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"photo")
    (tmp_path / "out/cat").mkdir(parents=True)
    (tmp_path / "out/cat/a.jpg").symlink_to(tmp_path / "gone.jpg")
    assert Sorter(tmp_path / "out", ["cat"]).place(tmp_path / "a.jpg", "cat").name == "a (2).jpg"
    assert not (tmp_path / "gone.jpg").exists()
    (tmp_path / "out/dog").symlink_to(tmp_path)
    with pytest.raises(NewkindError, match="is a link"):
        Sorter(tmp_path / "out", ["dog"])


AWKWARD = ["..", ".", "/etc", "a/b", "a_b", "A\\b", "C:", "Unknown", "NUL.x", "é" * 200, "é" * 201]


@given(st.sets(st.sampled_from(AWKWARD) | st.text(min_size=1), max_size=12))
def test_every_class_gets_a_folder_of_its_own_inside(tmp_path_factory, classes):
    names, top = folder_names(sorted(classes)), tmp_path_factory.mktemp("names")
    for name in names.values():
        (top / name).mkdir()
    assert len({folder.name.casefold() for folder in top.iterdir()}) == len(classes) + 1
    assert names.get("a_b", "a_b") == "a_b"
