"""What the classifier knows after corrections, decisions, and sessions without a label."""

import tarfile
from pathlib import Path

import numpy as np
import pytest
from in_process import run_stages

import newkind
from newkind.datasets.decisions import IGNORE, LABEL, NOT, Decision
from newkind.params.file import editing_params, load_params
from newkind.project.data.samples import current_ledger
from newkind.project.editing.sessions import add_session
from newkind.project.estimators.classifier import load_classifier
from newkind.project.labelling.sittings import record

KINDS = np.repeat(np.arange(4), 12)
MEANS = 5 * np.random.default_rng(0).normal(size=(4, 16))
ROWS = MEANS[KINDS] + np.random.default_rng(1).normal(size=(48, 16))


@pytest.fixture
def learnt(photos):
    def run():
        run_stages("learn")
        params = load_params()
        return load_classifier(params, params.chain[-1])

    return run


@pytest.fixture(params=[{}, {"old_classes": "frozen"}, {"method": "kppca"}], ids=str)
def table(request, photos):
    """Adds a session of `ROWS`, with a label for each of their kinds."""
    with editing_params() as document:
        document["learn"].update(request.param)

    def add(*labels):
        np.savez("t.npz", x=ROWS, label=np.array(labels)[KINDS], id=[f"r{n}" for n in range(48)])
        add_session("t", Path("t.npz"))

    return add


def decide(kind, action, label=""):
    ledger = current_ledger()
    ids = ledger.id[KINDS[[int(row[1:]) for row in ledger.row]] == kind]
    record([Decision(id_, action, label) for id_ in ids])


def test_a_pile_has_no_classifier_until_it_has_labels(table, learnt):
    table("", "", "", "")
    assert learnt() is None
    decide(0, LABEL, "fox")
    decide(1, LABEL, "owl")
    assert learnt().predict(MEANS[:2]).tolist() == ["fox", "owl"]


def test_later_labels_split_a_class_and_correct_another(table, learnt):
    table("fox", "fox", "owl", "hawk")
    learnt()
    rows = [f"t.npz#r{n},{'cub' if KINDS[n] == 1 else 'owl'}" for n in np.flatnonzero(KINDS % 2)]
    Path("fix.csv").write_text("\n".join(["path,label", *rows]))
    add_session("fix", Path("fix.csv"))
    model = learnt()
    assert model.classes_.tolist() == ["cub", "fox", "owl"]
    assert model.predict(MEANS).tolist() == ["fox", "cub", "owl", "owl"]


@pytest.mark.parametrize(("action", "label"), [(IGNORE, ""), (NOT, "fox")])
def test_a_label_that_is_taken_back_is_unlearnt(table, learnt, action, label):
    table("fox", "fox", "owl", "hawk")
    assert not learnt().is_unknown(MEANS[[1]])
    decide(1, action, label)
    assert learnt().is_unknown(MEANS[:2]).tolist() == [False, True]


def test_names_alone_give_guesses_until_a_label_replaces_one(learnt, real_data):
    names = ["apple", "bicycle", "tiger"]
    with tarfile.open(real_data / "images/cifar100-part.tar.gz") as archive:
        for entry in archive:
            if entry.isfile() and (name := Path(entry.name).parent.name) in names:
                file = Path(
                    "pile" if "/train/" in entry.name else "new", f"{name}-{entry.offset}.png"
                )
                file.parent.mkdir(exist_ok=True)
                file.write_bytes(archive.extractfile(entry).read())
    with editing_params() as document:
        document["views"] = ["clip-vit-b32"]
    add_session("pile", Path("pile"), classes=names)
    assert learnt().metadata_["guessed"] == names

    ledger = current_ledger()
    record(
        [Decision(id_, LABEL, "tiger") for id_ in ledger.id[ledger.path.str.contains("tiger")][:5]]
    )
    learnt()
    answers = newkind.load("models/review-1.h5").predict(sorted(Path("new").iterdir()))
    assert (
        np.mean([guess in str(path) for path, guess in answers[["path", "best_guess"]].values])
        > 0.9
    )
    assert (answers.guessed_from_name == (answers.best_guess != "tiger")).all()
