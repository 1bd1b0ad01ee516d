"""The report's figures, held against what is really so."""

import io
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

from newkind.datasets.decisions import LABEL, Decision
from newkind.params.file import load_params
from newkind.project.data.samples import current_ledger
from newkind.project.editing.sessions import add_session
from newkind.project.estimators.classifier import load_classifier
from newkind.project.labelling.sittings import record
from newkind.storage import layout
from newkind.storage.manifests import read_manifest

CENTRES = np.random.default_rng(0).normal(size=(26, 40))


def blobs(letters, seed=0):
    """One view, with a row near the centre of each letter's class."""
    centres = CENTRES[[ord(letter) - ord("a") for letter in letters]]
    return {"v": centres + 0.7 * np.random.default_rng(seed).normal(size=centres.shape)}


def test_random_labels_on_bursts_score_as_chance(survey, real_data):
    rng = np.random.default_rng(0)
    with tarfile.open(real_data / "images/grocery-part.tar.gz") as archive:
        files = [archive.extractfile(m).read() for m in archive if m.name.endswith(".jpg")]
    for number, pick in enumerate(rng.choice(len(files), 40, replace=False)):
        pixels = np.asarray(Image.open(io.BytesIO(files[pick])))
        folder = Path("photos", "abcd"[number % 4])
        folder.mkdir(parents=True, exist_ok=True)
        for shift in range(5):  # under names that tell nothing
            shifted = Image.fromarray(np.roll(pixels, 2 * shift, axis=1))
            shifted.save(folder / f"{rng.integers(10**9)}.jpg")
    add_session("first", Path("photos"))
    survey.set(None, views=["resnet18"])
    metrics, _, page = survey.run()
    assert metrics["predict"]["images"] == 200
    assert metrics["predict"]["right"] <= metrics["incremental"]["final_accuracy"] <= 45
    assert "near-copies and named groups were kept together" in page


@pytest.mark.parametrize(("name", "too_rosy"), [("signs", 3), ("steel", 100), ("grocery", 100)])
def test_the_report_is_near_an_independent_test_set(survey, real_data, name, too_rosy):
    with h5py.File(real_data / f"features/{name}.h5") as file:
        views = {f"v{i}": view[:].astype("f") for i, view in enumerate(file["views"].values())}
        labels, paths = file["label"][:].astype(str), file["path"].asstr()[:]
    if name == "signs":
        kept = labels.astype(int) < 12
    else:
        with tarfile.open(real_data / f"images/{name}-part.tar.gz") as archive:
            kept = np.isin(paths, [member.partition("/")[2] for member in archive.getnames()])
    train, test = (
        kept & np.char.startswith(paths.astype(str), split) for split in ("train", "test")
    )
    survey.add_table("first", {key: view[train] for key, view in views.items()}, labels[train])
    metrics, _, _ = survey.run()

    model = load_classifier(load_params(), "first")
    verdict = model.assess({key: view[test] for key, view in views.items()})
    matches = model.classes_[verdict.best] == labels[test]
    reported = metrics["incremental"]["final_accuracy"], metrics["predict"]["right"]
    for figure, true in zip(reported, (matches, matches & ~verdict.unknown), strict=True):
        assert -3 <= figure - 100 * true.mean() <= too_rosy
    assert len(read_manifest(layout.SUSPECTS)) <= train.sum() / 1000


def test_every_label_is_learnt_and_tested_and_a_slip_is_pointed_out(survey):
    letters = "abc" * 20 + "d"
    survey.add_table("first", blobs(letters), ["b", *letters[1:]])
    metrics, details, page = survey.run()
    assert (current_ledger().role == "labelled").all()
    shares = metrics["predict"]
    assert shares["images"] == 60
    assert shares["right"] + shares["wrong"] + shares["unknown"] == pytest.approx(100, abs=0.01)
    assert shares["right_low"] < shares["right"] < shares["right_high"] < 100
    assert details["untested"] == ["d"]
    assert "Not tested: d." in page
    assert read_manifest(layout.SUSPECTS)[["row", "likelier"]].to_numpy().tolist() == [["0", "a"]]
    assert "Check 1 label that may be wrong" in page
    said = read_manifest(layout.PREDICTIONS)
    for row in said.row[(said.label != said.best_guess) | (said.unknown == "1")]:
        assert f"<figcaption>first.npz#{row}</figcaption>" in page


def test_a_test_split_is_used_less_its_twins_and_other_classes_are_cross_validated(survey):
    letters = "ab" * 20 + "c" * 10
    views = blobs(letters)
    views["v"][0] = views["v"][20] + 0.01
    survey.add_table("first", views, list(letters), split=["test"] * 10 + ["train"] * 40)
    metrics, details, page = survey.run()
    said = read_manifest(layout.PREDICTIONS)
    assert said.groupby("judged_by").label.agg(sorted).to_dict() == {
        "test": list("aaaabbbbb"),
        "cross-validation": ["c"] * 10,
    }
    assert (metrics["predict"]["images"], details["twins"]) == (19, 1)
    assert "Left out: 1 test row" in page


def test_a_named_cluster_is_tested_and_said_to_flatter(survey):
    survey.add_table("first", blobs("ab" * 10 + "c" * 12), [*"ab" * 10, *[""] * 12])
    survey.run()
    pool = current_ledger().query("role == 'pool'").id[:10]
    record([Decision(id_, LABEL, "c", "cluster") for id_ in pool])
    metrics, details, page = survey.run()
    assert (metrics["predict"]["images"], details["without_clusters"]["images"]) == (30, 20)
    assert "These figures are flattered.</b> 10 of the labels" in page
    changes = details["changes"]
    assert (changes["images"], changes["labels"], changes["classes"]) == (0, 10, ["c"])
    assert changes["unknown_now"] < changes["unknown_before"]
    assert "1 new class: c." in page


@pytest.mark.parametrize(("options", "improves"), [({}, True), ({"method": "kppca"}, False)])
def test_labels_that_a_frozen_class_ignores_do_not_raise_its_figure(survey, options, improves):
    survey.set("learn", **options)
    survey.add_table("first", blobs("ab" * 10), list("ab" * 10))
    like_b = blobs("z" * 30, 1)["v"] + CENTRES[1]  # another look, nearer to b than to a
    survey.add_table("second", {"v": like_b}, ["a"] * 30)
    _, details, _ = survey.run()
    assert details["changes"]["right_before"] < 20
    assert (details["changes"]["right_now"] > 60) == improves


@pytest.mark.parametrize(("shift", "worse"), [(0, False), (0.7, True)])
def test_a_later_batch_shows_what_another_occasion_costs(survey, shift, worse):
    letters = "abc" * 20
    survey.add_table("first", blobs(letters), list(letters))
    assert "Not yet tried on a later batch" in survey.run()[2]
    survey.add_table("second", {"v": blobs(letters, 1)["v"] + shift * CENTRES[25]}, list(letters))
    survey.add_table("third", blobs("abc", 2), list("abc"))  # too few to tell
    _, details, page = survey.run()
    assert (details["new_batch"]["session"], details["new_batch"]["images"]) == ("second", 60)
    assert ("A new batch did worse" in page) == worse
    assert "Not yet tried" not in page


def test_a_project_without_a_label_gets_a_page(survey):
    survey.add_table("pile", blobs("abc" * 20), [""] * 60)
    metrics, _, page = survey.run()
    assert "predict" not in metrics
    assert "There is no classifier yet" in page
    assert "a few examples of each class" in page
