import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newkind.datasets.decisions import (
    ACTIONS,
    DISMISS,
    IGNORE,
    LABEL,
    NOT,
    Decision,
    apply_decisions,
    rejected_classes,
)
from newkind.errors import NewkindError
from newkind.params.file import load_params
from newkind.project.data.samples import current_ledger
from newkind.project.labelling.sittings import record, undo
from newkind.storage import layout
from newkind.storage.manifests import empty_ledger, read_manifest

POOL = [f"week/unlabelled/{number}.jpg" for number in range(4)]


@pytest.fixture
def ids(photos):
    photos.add("week", "fox/1.jpg", *(path.removeprefix("week/") for path in POOL))
    photos.run()
    return [photos.id_of(path) for path in [*POOL, "week/fox/1.jpg"]]


def test_a_sitting_is_one_session_and_each_step_can_be_undone(photos, ids):
    start, params = photos.outcome(), Path("params.yaml").read_text()
    record([Decision(ids[0], LABEL, " =owl  é"), Decision(ids[1], IGNORE)])
    first = photos.outcome()
    second = [Decision(ids[4], NOT, "fox"), Decision(ids[2], DISMISS)]
    assert record(second) == "review-1"
    assert photos.run() == dict(
        zip(
            [*POOL, "week/fox/1.jpg"],
            ["=owl é", "(ignored)", "(dismissed)", "(pool)", "(pool)"],
            strict=True,
        )
    )
    labels = read_manifest(layout.labels("review-1")).set_index("id")
    assert labels.to_dict("index") == {
        ids[0]: {"label": "=owl é", "not": ""},
        ids[4]: {"label": "", "not": '["fox"]'},
    }
    assert read_manifest(layout.samples("review-1")).empty

    assert undo() == second
    assert photos.outcome() == first
    undo()
    assert (photos.outcome(), Path("params.yaml").read_text(), undo()) == (start, params, [])


def test_a_learnt_sitting_is_closed(ids):
    name = record([Decision(ids[0], LABEL, "owl")])

    layout.snapshot(name).touch()
    assert record([Decision(ids[0], LABEL, "hawk")]) == "review-2"
    assert load_params().chain == ["week", "review-1", "review-2"]


def test_decisions_made_at_once_are_all_kept(photos, ids):
    ledger = current_ledger()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda id_: record([Decision(id_, LABEL, "owl")], ledger), ids))
    assert set(photos.outcome().values()) == {"owl"}


@pytest.mark.parametrize("name", ["", "NA", "unlabelled", "Fox", "two\nlines", '"'])
def test_a_name_that_would_not_be_learnt_is_refused(ids, name):
    with pytest.raises(NewkindError):
        record([Decision(ids[0], LABEL, name)])
    assert load_params().chain == ["week"]


def test_decisions_follow_moved_and_retagged_photos_and_outlive_deleted_ones(photos, ids):
    record([Decision(id_, LABEL, "owl") for id_ in ids[:4]])
    photos.tag(POOL[0])
    Path(POOL[0]).rename("week/renamed.jpg")
    photos.add("later", "fox/2.jpg")
    shutil.move(POOL[1], "later/moved.jpg")
    Path(POOL[2]).unlink()
    photos.draw("other.jpg")
    shutil.move("other.jpg", POOL[3])  # another photo takes the name
    assert photos.run() == {
        "week/renamed.jpg": "owl",
        "later/moved.jpg": "owl",
        POOL[3]: "(pool)",
        "week/fox/1.jpg": "fox",
        "later/fox/2.jpg": "fox",
    }
    assert sorted(read_manifest(layout.waiting("later")).path) == POOL[2:]


def test_a_retagged_copy_in_a_later_session_corrects_its_original(photos, ids):
    photos.add("later", "owl/2.jpg")
    shutil.copy("week/fox/1.jpg", "later/owl/1.jpg")
    photos.tag("later/owl/1.jpg")
    assert "fox" not in photos.run().values()


def test_a_label_for_a_test_image_corrects_the_truth_and_is_not_learnt(photos):
    photos.add("week", "train/fox/1.jpg", "test/fox/2.jpg")
    photos.run()
    name = record([Decision(photos.id_of("week/test/fox/2.jpg"), LABEL, "owl")])
    assert photos.run()["week/test/fox/2.jpg"] == "(test)"
    assert read_manifest(layout.truth(name)).label.tolist() == ["owl"]
    assert read_manifest(layout.labels(name)).empty


steps = st.builds(Decision, st.sampled_from("xyz"), st.sampled_from(ACTIONS), st.sampled_from("ab"))


@given(st.lists(steps, max_size=8), st.integers(0, 8))
def test_decisions_give_the_same_ledger_however_they_are_grouped(decisions, cut):
    ledger = pd.DataFrame({"id": [*"xyz"], "role": "pool"}, dtype=object)
    ledger = ledger.reindex(columns=empty_ledger().columns).astype(object).fillna("")
    whole = apply_decisions(ledger, decisions)
    assert whole.equals(apply_decisions(apply_decisions(ledger, decisions[:cut]), decisions[cut:]))
    for label, role, rejected in whole[["label", "role", "not"]].to_numpy():
        assert (label != "") == (role == "labelled")
        assert label not in rejected_classes(rejected)
