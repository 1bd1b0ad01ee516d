"""`dvc exp run`, with photos inside the project and beside it."""

import json

import pytest
from projects import Project, place


@pytest.fixture(scope="module")
def survey(tmp_path_factory, digits, vector_cache):
    home = tmp_path_factory.mktemp("experiments")
    project = Project.new(home / "survey", vector_cache)
    for digit, folder in {
        "0": "survey/photos/first",
        "1": "survey/photos/first",
        "2": "beside",
    }.items():
        place(digits / "train" / digit, home / folder / f"class-{digit}", slice(4))
    (project / "photos/first/class-0/private.jfif").write_bytes(
        min((digits / "test/0").iterdir()).read_bytes()
    )
    project.set("views", ["resnet18"])
    project.run("newkind", "add-session", "first", "photos/first")
    project.run("newkind", "add-session", "second", "../beside")
    project.commit()
    return project


@pytest.mark.parametrize(
    ("mode", "target", "value"),
    [("--temp", "learn@second", 7), ("--queue", "scan@second", 8), ("--quiet", "index@first", 9)],
)
def test_an_experiment_runs_and_commits_no_photo(survey, mode, target, value):
    name, setting = mode.strip("-"), f"index.min_labels={value}"
    survey.run("dvc", "exp", "run", mode, "--name", name, "--set-param", setting, target)
    if mode == "--queue":
        survey.run("dvc", "exp", "run", "--run-all")
    shown = json.loads(survey.run("dvc", "exp", "show", "--json"))
    (revision,) = (
        r["rev"]
        for base in shown
        for e in base["experiments"] or ()
        for r in e["revs"]
        if r["name"] == name
    )
    assert target in survey.run("git", "show", f"{revision}:dvc.lock")
    everything = survey.run("git", "log", "--all", "--name-only") + survey.run("git", "ls-files")
    assert "photos" not in everything
    assert len(list((survey / "photos/first").glob("*/*"))) == 9
