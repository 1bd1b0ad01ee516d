"""A year in a project's life, through the documented commands alone."""

import shutil
from collections import Counter
from pathlib import Path

from PIL import Image
from projects import Project, tag, write_table


class Survey:
    """A project, and a supply of photos of digits. A photo's name starts with its digit."""

    def __init__(self, project, digits):
        self.project, self.run = project, project.run
        self._supply = {d.name: iter(sorted(d.iterdir())) for d in (digits / "train").iterdir()}

    def shoot(self, folder, digit, count):
        (self.project / folder).mkdir(parents=True, exist_ok=True)
        for source in (next(self._supply[digit]) for _ in range(count)):
            Image.open(source).save(
                self.project / folder / f"{digit}-{source.stem}.jpg", quality=95
            )

    def month(self, name, **folders):
        """A session with four photos of each digit that is listed for a folder."""
        for folder, digits in folders.items():
            for digit in digits:
                self.shoot(f"photos/{name}/{folder}", digit, 4)
        return self.run("newkind", "add-session", name, f"photos/{name}")

    def relabel(self, name, pattern, label):
        paths = sorted(self.project.root.glob(pattern))
        rows = [{"path": path.relative_to(self.project.root), "label": label} for path in paths]
        write_table(self.project / f"{name}.csv", rows)
        self.run("newkind", "add-session", name, f"{name}.csv")


def answers(project, folder):
    """For each digit, the class that most of its photos are taken for."""
    project.run("newkind", "predict", folder, "--out", "answers.csv")
    votes = Counter(
        (Path(r["path"]).name[0], r["best_guess"]) for r in project.table("answers.csv")
    )
    return {digit: guess for (digit, guess), _ in reversed(votes.most_common())}


def test_a_year(tmp_path, digits, vector_cache):
    project = Project.new(tmp_path / "survey", vector_cache)
    survey, run = Survey(project, digits), project.run
    project.set("views", ["resnet18"])
    for digit in "01467":
        survey.shoot("../new", digit, 5)

    # A pile without a label is clustered, and its clusters are named.
    survey.month("january", unlabelled="000111")
    project.repro()
    run("newkind", "names")
    rows = project.table("data/names.csv")
    names = {"0": "zero", "1": "one"}
    write_table(
        project / "data/names.csv", [r | {"name": names[Path(r["path"]).name[0]]} for r in rows]
    )
    run("newkind", "accept")
    accepted = sorted(row["path"] for row in rows)

    survey.month("february", four="4", round="66", unlabelled="04")
    assert "rename-class fours four" in survey.month("march", fours="44")
    survey.month("april", round="7", blurred="8")
    survey.month("may", nine="9")
    survey.month("june", one="14")  # with fours in the wrong folder
    survey.relabel("correction", "photos/june/one/4-*", "four")
    run("newkind", "rename-class", "fours", "four")
    run("newkind", "remove-class", "blurred")
    run("newkind", "remove-session", "may")
    survey.month("july", round="7", unlabelled="1")
    survey.relabel("split", "photos/*/round/7-*", "seven")
    run("newkind", "rename-class", "round", "six")
    for path in accepted[:3]:
        tag(project / path)
    (project / accepted[0]).rename(project / "photos/july/unlabelled/0-moved.jpg")
    for path in accepted[-4:]:
        (project / path).unlink()
    survey.month("august", unlabelled="67")
    project.repro()
    project.commit()

    expected = {"0": "zero", "1": "one", "4": "four", "6": "six", "7": "seven"}
    labels = {r["path"]: r["label"] for r in project.table("data/manifests/august/ledger.csv")}
    assert all(label == expected[Path(path).name[0]] for path, label in labels.items() if label)
    assert all(labels[p] for p in [*accepted[1:-4], "photos/july/unlabelled/0-moved.jpg"])
    assert answers(project, "../new") == expected

    # A folder that goes stops the run, and loses nothing; then it is archived.
    results = project.files()
    shutil.rmtree(project / "photos/june")
    assert "newkind archive june" in run("dvc", "repro", fails=True)
    assert project.files() == results
    run("newkind", "archive", "june")
    survey.month("september", zero="0")
    survey.month("october", unlabelled="4")
    project.repro()
    assert "No problems found" in run("newkind", "check")
    assert len(list(project.root.glob("models/*.h5"))) == 1 + 12

    # A colleague without the photos changes their mind, and git undoes it.
    run("dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    project.commit()
    run("dvc", "push")
    run("git", "clone", "--quiet", ".", tmp_path / "clone")
    colleague = Project(tmp_path / "clone", vector_cache)
    colleague.run("dvc", "pull")
    colleague.run("newkind", "rename-class", "seven", "sieben")
    stale = colleague.run("newkind", "predict", "../new", "--out", "answers.csv")
    assert "`sessions.split` in params.yaml has changed" in stale
    colleague.repro("--pull", "--allow-missing", "learn@october")
    assert answers(colleague, "../new") == expected | {"7": "sieben"}
    colleague.run("git", "checkout", ".")
    colleague.run("dvc", "checkout")
    assert colleague.files("models") == project.files("models")
