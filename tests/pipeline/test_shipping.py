"""What `predict` and `export` know of the project around them."""

import json

import onnx

ONE_FOLDER = ("newkind", "predict", "photos/more/test/three")


def test_predict_says_when_its_model_is_out_of_date(project):
    assert "out of date" not in project.run(*ONE_FOLDER)
    next((project / "photos/more/train/four").iterdir()).unlink()
    output = project.run(*ONE_FOLDER)
    assert "out of date: the files of the session more" in output and ",three," in output
    (project / "models/more.h5").unlink()
    assert "it ends at the session base" in project.run(*ONE_FOLDER)


def test_guesses_cannot_be_sorted_into_a_session(project):
    output = project.run(*ONE_FOLDER, "--sort-into", "photos/base/train", fails=True)
    assert "part of the session 'base'" in output


def test_the_export_carries_its_own_snapshots_scores(project):
    def scores(*options):
        project.run("newkind", "export", "--out", "model.onnx", *options)
        entries = onnx.load(project / "model.onnx").metadata_props
        return json.loads(next(entry.value for entry in entries if entry.key == "scores"))

    assert scores()["incremental"] == project.metrics["incremental"]
    assert scores("--model", "models/base.h5") is None
