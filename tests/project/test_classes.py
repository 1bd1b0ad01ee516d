import shutil
from pathlib import Path

import pytest

from newkind.datasets.decisions import LABEL, NOT, Decision
from newkind.errors import NewkindError
from newkind.params.file import load_params
from newkind.project.data.samples import current_ledger
from newkind.project.editing.classes import question_name, remove_class, rename_class
from newkind.project.editing.sessions import add_session
from newkind.project.labelling.sittings import record
from newkind.storage import layout
from newkind.storage.manifests import read_manifest

FOXES = ["a/train/fox/1.jpg", "b/1.jpg", "a/unlabelled/1.jpg"]


@pytest.fixture(autouse=True)
def _fox_from_a_folder_a_label_file_and_a_sitting(photos):
    photos.add("a", "train/fox/1.jpg", "train/dog/1.jpg", "test/fox/1.jpg", "unlabelled/1.jpg")
    photos.draw("b/1.jpg", "b/2.jpg")
    Path("b.csv").write_text("path,label\n1.jpg,fox\n")
    add_session("b", Path("b"), Path("b.csv"), refit=["fox"])
    photos.run()
    first, second = map(photos.id_of, ("a/unlabelled/1.jpg", "b/2.jpg"))
    record([Decision(first, LABEL, "fox"), Decision(second, NOT, "fox")])


def own_files():
    return {f: f.read_bytes() for f in Path().glob("[ab]*/**/*.jpg")}, Path("b.csv").read_text()


@pytest.mark.parametrize(
    ("new", "rejected"), [("red fox", '["red fox"]'), ("dog", ""), ("7", '["7"]')]
)
def test_a_new_name_reaches_every_label_and_no_photo(photos, new, rejected):
    before = own_files()
    assert "a, b, review-1" in rename_class("fox", new)
    assert [photos.outcome()[path] for path in FOXES] == [new] * 3
    assert photos.outcome() == photos.run()
    assert read_manifest(layout.truth("a")).label.tolist() == [new]
    assert "".join(current_ledger()["not"]) == rejected
    assert own_files() == before


def test_names_can_be_swapped_and_changed_back(photos):
    params, outcome = Path("params.yaml").read_text(), photos.outcome()
    for _ in range(2):
        for old, new in (("fox", "other"), ("dog", "fox"), ("other", "dog")):
            rename_class(old, new)
        assert (photos.run() == outcome) == (Path("params.yaml").read_text() == params)
    assert photos.outcome() == outcome


def test_a_removed_class_is_set_aside_and_can_come_back(photos):
    before = own_files()
    remove_class("fox")
    outcome = photos.run()
    assert {outcome[path] for path in [*FOXES, "a/test/fox/1.jpg"]} == {"(dismissed)"}
    assert not load_params().sessions["b"].refit
    assert own_files() == before
    assert "was earlier removed" in photos.add("c", "fox/1.jpg")
    assert photos.run()["c/fox/1.jpg"] == "fox"


def test_a_class_is_renamed_where_its_photos_are_absent(photos):
    shutil.rmtree("a")
    rename_class("dog", "wolf")
    assert photos.outcome()["a/train/dog/1.jpg"] == "wolf"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("foxx", "x", "Did you mean 'fox'"), ("fox", "Dog", "letter case"), ("fox", "NA", "missing")],
)
def test_a_doubtful_change_is_refused(old, new, message):
    with pytest.raises(NewkindError, match=message):
        rename_class(old, new)


def test_a_near_duplicate_is_questioned_wherever_it_is_entered(photos, capsys):
    assert "newkind rename-class dogs dog" in photos.add("c", "dogs/1.jpg")
    photos.run()
    assert "newkind rename-class dogs dog" in capsys.readouterr().out
    assert "Is 'Dog!' the same class as" in rename_class("fox", "Dog!")
    assert question_name("elephants", ["elephant"]) == "elephant"
    assert question_name("elephant", ["elephant", "elephants"]) is None
