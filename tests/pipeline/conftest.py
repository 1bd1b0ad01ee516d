import pytest
from projects import Project, place

from newkind.datasets.benchmarks.digits import write_digits

# Names that a page or a spreadsheet would run, were they not kept as text.
NAMES = {"0": "<script>alert(1)", "1": "=1+1", "2": "zwei é", "3": "three", "4": "four"}


@pytest.fixture(scope="session")
def digits(once):
    return once("data", lambda folder: write_digits(folder / "digits")) / "digits"


@pytest.fixture(scope="session")
def finished(once, digits, vector_cache):
    """A project after `dvc repro`, with one view of each default network. Tests only read it.

    The second session's pool also holds sixes and sevens, which nobody labels.
    """
    root = once("finished", lambda root: finish(Project.new(root, vector_cache), digits))
    return Project(root, vector_cache)


def finish(project, digits):
    for digit in "012":
        place(digits / "train" / digit, project / "photos/base/train" / NAMES[digit], slice(16))
        place(digits / "test" / digit, project / "photos/base/test" / NAMES[digit], slice(4))
    for digit in "34":
        place(digits / "train" / digit, project / "photos/more/train" / NAMES[digit], slice(4))
        place(digits / "test" / digit, project / "photos/more/test" / NAMES[digit], slice(4))
        place(digits / "train" / digit, project / "photos/more/unlabelled", slice(4, 12))
    for digit in "67":
        place(digits / "train" / digit, project / "photos/more/unlabelled", slice(16))
    (project / "photos/base/train/=1+1/broken.png").touch()
    project.run("newkind", "add-session", "base", "photos/base")
    project.run("newkind", "add-session", "more", "photos/more")
    project.set("views", ["clip-vit-b32", "resnet18"])
    project.set("index.crops", 1)
    project.set("discover.n_clusters", 2)
    project.repro()
    project.commit()


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "project")
