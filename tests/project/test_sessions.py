import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from newkind.errors import NewkindError
from newkind.params.file import load_params
from newkind.project.data.inputs import Inputs
from newkind.project.editing.classes import remove_class
from newkind.project.editing.sessions import add_session, move_session, remove_session
from newkind.storage import layout
from newkind.storage.manifests import read_manifest


def missing(name):
    return Inputs(load_params()).missing(name)


@pytest.fixture
def weeks(photos):
    for week in ("w1", "w2"):
        paths = ("train/fox/1.jpg", "train/fox/2.jpg", "test/fox/3.jpg", "unlabelled/4.jpg")
        photos.draw(*(f"photos/{week}/{path}" for path in paths))
        add_session(week, Path("photos", week))
    photos.draw("photos/not-yet/5.jpg", "photos/w1/train/owl/6.jpg")
    return photos.run()


def test_a_label_file_alone_corrects_its_rows_and_takes_nothing_else(photos, weeks):
    fixes = {"photos/w1/train/fox/1.jpg": "vixen", "photos/w2/unlabelled/4.jpg": "vixen"}
    rows = fixes | {"photos/w2/test/fox/3.jpg": "vixen"}
    Path("fix.csv").write_text("path,label\n" + "".join(f"{p},{x}\n" for p, x in rows.items()))
    assert "only the images" in add_session("fix", Path("fix.csv"))
    assert photos.run() == weeks | fixes
    assert read_manifest(layout.truth("fix")).label.tolist() == ["vixen"]
    assert read_manifest(layout.samples("fix")).empty

    photos.tag("photos/w1/train/fox/1.jpg")
    Path("photos/w1/train/fox/1.jpg").rename("photos/w2/moved.jpg")
    Path("photos/w2/unlabelled/4.jpg").unlink()
    assert missing("fix") is None
    assert [path for path, label in photos.run().items() if label == "vixen"] == [
        "photos/w2/moved.jpg"
    ]


@pytest.mark.parametrize(
    ("other", "swept"), [("new/unlabelled/3.jpg", True), ("new/c/3.jpg", False)]
)
def test_a_label_file_alone_takes_a_folder_only_if_it_is_its_own(photos, other, swept):
    photos.draw("new/a/1.jpg", "new/b/2.jpg", other)
    Path("l.csv").write_text("path,label\nnew/a/1.jpg,fox\nnew/b/2.jpg,owl\n")
    add_session("new", Path("l.csv"))
    assert (other in photos.run()) == swept


def test_a_removed_session_takes_its_labels_and_leaves_its_photos(photos, weeks):
    photos.draw("w3/owl/1.jpg")
    add_session("w3", Path("w3"), refit=["owl", "fox"])
    remove_session("w1")
    assert photos.run() == {p: x for p, x in weeks.items() if "w2" in p} | {"w3/owl/1.jpg": "owl"}
    assert Path("photos/w1/train/fox/1.jpg").exists()
    with pytest.raises(NewkindError, match="not a session"):
        remove_session("w1")


def test_a_missing_session_folder_gets_advice_and_can_be_followed(photos, weeks):
    Path("photos/w1").rename("elsewhere")
    assert "newkind archive w1" in missing("w1")
    Path("photos/w1").mkdir()  # as a disk that is not mounted
    assert "newkind move-session w1" in missing("w1")
    move_session("w1", Path("elsewhere"))
    assert missing("w1") is None
    assert sorted(photos.run().values()) == sorted(weeks.values())


def test_a_missing_class_folder_is_not_unlearnt_in_silence(weeks):
    Path("photos/w1/train/owl").rename("photos/w1/train/hawk")
    Path("photos/w1/train/fox/1.jpg").unlink()
    assert missing("w1") is None

    shutil.rmtree("photos/w1/train/hawk")
    assert "newkind remove-class owl" in missing("w1")
    remove_class("owl")
    assert missing("w1") is None

    shutil.rmtree("photos/w2/train/fox")
    assert "photos/w2/train/fox is missing" in missing("w2")
    Path("photos/w2/train/fox").mkdir()
    assert missing("w2") is None


def test_sessions_added_at_once_are_all_kept(photos):
    photos.draw("p/fox/1.jpg")
    slow = (  # holds the document for long enough that the others read it meanwhile
        "import sys, time; from pathlib import Path;"
        "from newkind.project.editing import sessions as s;"
        "append = s.append_session;"
        "s.append_session = lambda *a, **k: (append(*a, **k), time.sleep(0.5));"
        "s.add_session(sys.argv[1], Path('p'))"
    )
    processes = [subprocess.Popen([sys.executable, "-c", slow, name]) for name in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert sorted(load_params().chain) == ["a", "b", "c"]
