import shutil
import zlib
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from newkind.datasets import roles
from newkind.datasets.class_names import near_duplicates
from newkind.datasets.index import index_session
from newkind.errors import NewkindError
from newkind.params.sessions import Indexing, Session
from newkind.storage.manifests import empty_ledger


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draw(*paths):
    """A distinct image at each path."""
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.frombytes("L", (2, 2), zlib.crc32(bytes(path)).to_bytes(4)).save(path, "PNG")


def index(folder="p", labels=None, after=None, **options):
    session = Session(after="init", data=folder, labels=labels or folder)
    return index_session(
        session, None, Indexing(**options), after.ledger if after else empty_ledger()
    )


def outcome(manifests):
    """{path: label, "" in the pool, or "test:label"}."""
    tested = manifests.truth.assign(label="test:" + manifests.truth.label)
    rows = manifests.samples.merge(pd.concat([manifests.labels, tested[["id", "label"]]]))
    return dict(zip(rows.path, rows.label, strict=True))


def test_class_folders_as_people_keep_them():
    expected = {
        "p/cat/1.JPG": "cat",
        "p/cat/may/1.JPG": "cat",
        "p/cre\u0300me bru\u0302le\u0301e/a b.png": "crème brûlée",
        "p/train/1.png": "train",
        "p/loose.png": "",
        "p/Unlabeled/deep/1.png": "",
    }
    draw(*expected, "p/cat/._1.JPG", "p/.thumbnails/1.png")
    for name in ("p/.DS_Store", "p/cat/Thumbs.db", "p/notes.txt"):
        Path(name).write_text("x")
    manifests = index()
    assert outcome(manifests) == expected
    assert manifests.skipped.path.tolist() == ["p/notes.txt"]


def test_train_and_test_folders():
    draw("p/Train/cat/1.png", "p/Train/2.png", "p/test/cat/1.png", "p/unlabelled/1.png")
    assert outcome(index()) == {
        "p/Train/cat/1.png": "cat",
        "p/Train/2.png": "",
        "p/test/cat/1.png": "test:cat",
        "p/unlabelled/1.png": "",
    }
    draw("p/dog/1.png")
    with pytest.raises(NewkindError, match="lies beside"):
        index()


@pytest.mark.parametrize(
    ("train", "test"), [("Training", "Test"), ("training_set", "test_set"), ("train", "testing")]
)
def test_other_names_for_the_splits(train, test):
    expected = {f"p/{train}/a/1.png": "a", f"p/{test}/a/1.png": "test:a"}
    expected["p/unlabelled images/1.png"] = ""
    draw(*expected)
    assert outcome(index()) == expected


def test_a_label_file_keeps_the_folders_split_unless_it_has_its_own():
    draw("p/train/1.png", "p/test/2.png", "p/test/3.png")
    Path("l.csv").write_text("path,label,split\n1.png,a,\n2.png,a,\n3.png,a,train\n")
    assert outcome(index(labels="l.csv")) == {
        "p/train/1.png": "a",
        "p/test/2.png": "test:a",
        "p/test/3.png": "a",
    }


@pytest.mark.parametrize("missing", ["NA", "#N/A", "NaN", "-1.0", ""])
def test_missing_labels_as_r_excel_and_pandas_write_them(missing):
    draw("p/1.png", "p/2.png")
    Path("l.csv").write_text(f"path,label\n1.png,7.0\n2.png,{missing}\n")
    assert outcome(index(labels="l.csv")) == {"p/1.png": "7", "p/2.png": ""}


@given(st.integers(0, 999))
def test_one_of_three_groups_is_held_out(seed):
    samples = pd.DataFrame(
        {"id": str(n), "label": "ab"[n % 2], "group": f"camera {seed + n % 3}"} for n in range(60)
    ).assign(path="x", row="", hidden=False, test=False)
    samples, _ = roles.assign_roles(samples, empty_ledger(), Indexing())
    assert samples.group[samples.role == "test"].nunique() == 1


@pytest.mark.parametrize(("name", "message"), [("x.png", "link to nothing"), ("\udce9", "UTF-8")])
def test_files_that_would_stop_dvc_are_named(name, message):
    draw("p/a/1.png")
    Path("p", name).symlink_to("nowhere")
    with pytest.raises(NewkindError, match=message):
        index()


def test_accepted_labels_outlive_a_new_view():
    Path("p").mkdir()
    Path("p/rna.csv").write_text("id,g\nx,1\ny,2\n")
    Path("l.csv").write_text("id,label\nx,a\n")
    (unlabelled,) = index(labels="l.csv").ledger.query("row == 'y'").id
    Path("named.csv").write_text(f"id,label,path\n{unlabelled},b,p#y\n")
    Path("p/protein.csv").write_text("id,g\nx,3\ny,4\n")
    ledger = index("named.csv", after=index(labels="l.csv")).ledger
    assert dict(zip(ledger.row, ledger.label, strict=True)) == {"x": "a", "y": "b"}


def test_links_are_followed_and_loops_end():
    draw("elsewhere/dogs/1.png", "elsewhere/2.png", "p/cat/1.png")
    Path("p/dog").symlink_to("../elsewhere/dogs")
    Path("p/cat/2.png").symlink_to("../../elsewhere/2.png")
    Path("p/cat/loop").symlink_to("..")
    assert outcome(index()) == {"p/cat/1.png": "cat", "p/cat/2.png": "cat", "p/dog/1.png": "dog"}


def test_broken_files_are_listed_and_shift_no_label():
    good = {f"p/{label}/{i}.png": label for label in "ab" for i in range(3)}
    draw(*good)
    Path("p/a/empty.png").touch()
    Path("p/a/text.jpg").write_text("not a picture")
    Path("p/b/cut.png").write_bytes(Path("p/b/0.png").read_bytes()[:45])
    manifests = index(max_unreadable=0.5)
    assert outcome(manifests) == good
    reasons = dict(manifests.skipped.to_numpy().tolist())
    assert "empty" in reasons["p/a/empty.png"]
    assert "not an image" in reasons["p/a/text.jpg"]
    assert "truncated" in reasons["p/b/cut.png"]
    with pytest.raises(NewkindError, match="3 of the 9 images"):
        index()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], "no images in p"),
        (["p/train/cat/1.png", "p/test/Cat/1.png"], "only in letter case"),
    ],
)
def test_unusable_folder(files, message):
    Path("p").mkdir()
    draw(*files)
    with pytest.raises(NewkindError, match=message):
        index()


@pytest.mark.parametrize(
    "name", ["x/one.png", "p/x/one.png", "./x/ONE.PNG", "one.png", "one", r"C:\Photos\p\x\one.png"]
)
def test_label_file_may_give_any_unambiguous_path(name):
    draw("p/x/one.png", "p/x/two.png")
    Path("labels.csv").write_text(f"path,label\n{name},cat\n")
    assert outcome(index(labels="labels.csv")) == {"p/x/one.png": "cat", "p/x/two.png": ""}


def test_same_file_name_in_two_folders_is_ambiguous():
    draw("p/x/1.png", "p/y/1.png")
    Path("labels.csv").write_text("path,label\n1.png,cat\n")
    with pytest.raises(NewkindError, match=r"line 2: '1\.png' could be"):
        index(labels="labels.csv")


def test_copies_never_leak_or_carry_two_labels():
    draw("p/train/a/1.png", "p/train/a/2.png", "p/train/b/1.png", "p/test/a/1.png", "q/c/1.png")
    shutil.copy("p/train/a/2.png", "p/train/b/2.png")
    shutil.copy("p/test/a/1.png", "p/train/a/3.png")
    first = index()
    assert outcome(first) == {
        "p/train/a/1.png": "a",
        "p/train/b/1.png": "b",
        "p/test/a/1.png": "test:a",
    }
    assert set(first.skipped.reason) == {roles.TWO_LABELS, roles.TEST_COPY}

    shutil.copy("p/test/a/1.png", "q/loose.png")
    Path("q/test/a").mkdir(parents=True)
    shutil.copy("p/train/a/1.png", "q/test/a/1.png")
    second = index("q", after=first)
    assert outcome(second) == {"q/c/1.png": "c"}
    assert set(second.skipped.reason) == {roles.LEARNT_COPY, roles.TEST_COPY}


def test_holdout_is_stable_and_spares_small_classes():
    draw(*(f"p/big/{i}.png" for i in range(60)), *(f"p/small/{i}.png" for i in range(9)))
    before = outcome(index())
    assert 5 <= list(before.values()).count("test:big") <= 20
    assert "test:small" not in before.values()
    draw(*(f"p/big/new{i}.png" for i in range(20)))
    assert before.items() <= outcome(index()).items()


def test_only_few_shot_sessions_get_crops():
    draw("p/a/1.png", "p/loose.png", *(f"q/a/{i}.png" for i in range(30)))
    assert sorted(index(crops=10).samples.crops) == [0, 10]
    assert not index("q", crops=10).samples.crops.any()


rows = st.tuples(
    st.integers(0, 60), st.sampled_from(["", "a", "b"]), st.sampled_from([*[False] * 9, True])
)


@given(st.lists(st.lists(rows, min_size=1, max_size=50), min_size=1, max_size=3))
def test_no_image_or_group_is_ever_on_both_sides(sessions):
    ledger, sides = empty_ledger(), {}
    for session in sessions:
        samples = pd.DataFrame(
            {"id": str(n), "label": label, "test": test, "group": f"g{n % 13}" if n % 2 else ""}
            for n, label, test in session
        ).assign(path="x", row="", hidden=False)
        try:
            samples, _ = roles.assign_roles(samples, ledger, Indexing(min_labels=2))
        except NewkindError:
            return  # a class that lies wholly in tested groups
        ledger = roles.extend_ledger(ledger, samples)
        for row in samples.itertuples():
            assert sides.setdefault(row.group or row.id, row.role == "test") == (row.role == "test")
    assert not ledger.label[ledger.role != "labelled"].any()


def test_near_duplicate_class_names():
    names = ["red fox", "Red_Fox", "zucchini", "zuchini", "tomato", "tomatoes", "café", "cafe"]
    assert len(near_duplicates(names)) == 4
    assert not near_duplicates(["house", "mouse", "product-10001", "product-10002", "a", "b"])
