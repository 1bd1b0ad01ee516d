"""The tutorial's commands run as printed, and end where it says."""

import re
import subprocess
import sys

import pandas as pd
from tutorial import DOCS, NAMES, follow, name_of


def answers(project):
    table = pd.read_csv(project / "answers.csv")
    return table.assign(truth=table.path.map(name_of))


def test_a_pile_of_photos_becomes_a_shipped_model(tmp_path):
    project, predictions, embedded = tmp_path / "practice", [], []
    for command, output in follow(tmp_path):
        if command.startswith("newkind predict"):
            predictions.append(answers(project))
        elif command == "dvc repro":
            embedded.append(sum(map(int, re.findall(r"(\d+) newly embedded", output))))
    assert embedded[1] == 0 < embedded[2]

    for table, n_classes in zip(predictions, (4, 5), strict=True):
        learnt = table.truth.isin(NAMES[:n_classes])
        assert (table.label == table.truth)[learnt].mean() >= 0.8
        assert table.unknown[~learnt].mean() > 0.5

    members = pd.read_csv(project / "reports/discovery/members.csv").query("cluster >= 0")
    assert (members.path.map(name_of) == "five").mean() > 0.5
    assert {folder.name for folder in (project / "sorted").iterdir()} == {*NAMES[:5], "unknown"}
    committed = subprocess.check_output(["git", "ls-files"], cwd=project, text=True)
    assert "data/accepted/review-1.csv" in committed and ".png" not in committed

    final = predictions[-1]
    (program,) = re.findall(
        r"```python\n([^`]*onnxruntime[^`]*)```", (DOCS / "deploying.md").read_text()
    )
    shipped = subprocess.check_output(
        [sys.executable, "-c", program, *final.path], cwd=project, text=True
    )
    assert [line.split("\t")[1] for line in shipped.splitlines()] == final.best_guess.tolist()
