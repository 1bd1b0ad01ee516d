import pytest

from newkind.errors import NewkindError
from newkind.params.file import load_params
from newkind.project.checks.validation import validate
from newkind.project.setup.template import TEMPLATE


def sessions(*entries):
    listed = (f"{name}: {{after: {after}, data: p, labels: p}}" for name, after in entries)
    return f"sessions: {{{', '.join(listed)}}}"


GOOD = sessions(("a", "init"))


@pytest.fixture
def checked(tmp_path):
    def check(old, new):
        text = (TEMPLATE / "params.yaml").read_text().replace("sessions: {}", GOOD)
        assert old in text
        (tmp_path / "params.yaml").write_text(text.replace(old, new, 1))
        params = load_params(tmp_path / "params.yaml")
        validate(params)
        return params

    return check


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("keep: 0.95", "kep: 0.95", "learn.kep is not a parameter. Did you mean 'keep'"),
        ("keep: 0.95", "keep: 95", "keep is 95"),
        ("method: adaptive", "method: kpca", "kppca"),
        ("method: adaptive", "method: nowhere:Model", "cannot be imported"),
        ("n_clusters: auto", "n_clusters: -2", "n_clusters is -2"),
        ("test_share: 0", "test_share: lots", "index.test_share is 'lots'"),
        ("crops: 0", "crop: 0", "index.crop is not a parameter"),
        ("precision: fast", "precision: quick", "'fast' or 'exact'"),
        ("resnet18,", "resnet-18,", "Did you mean 'resnet18'"),
        ("resnet18,", "resnet18, resnet18,", "twice"),
        ("inner]", "inner", "not valid YAML"),
        ("library: timm", "library: keras", "backbones.resnet18.library is 'keras'"),
        ("trim: {}", "trim: {bottom: 8}", "frame.trim.bottom is 8"),
        ("layers: [2, 3]", "layers: [2, 5]", "layers.1 is 5. Input should be 1, 2 or 3"),
        (GOOD, "sessions: {}", "no session yet"),
        (GOOD, sessions(("a", "init"), ("b", "A")), "not a session"),
        (GOOD, sessions(("a", "init"), ("b", "init")), "both come after"),
        (GOOD, sessions(("a", "b"), ("b", "a")), "circle"),
        (GOOD, sessions(("a", "init"), ("a", "a")), "duplicate key"),
        *[(GOOD, sessions((n, "init")), "cannot name") for n in ("1", "2025-01-31", "a.b", "init")],
        ("data: p, labels: p", "data: d.csv, labels: d.csv", "no photos"),
        ("labels: p", "labels: p, part: 1", "no such part"),
    ],
)
def test_each_mistake_has_its_message(checked, old, new, message):
    with pytest.raises(NewkindError, match=message):
        checked(old, new)


def test_exponents_are_numbers_and_sessions_may_come_in_any_order(checked):
    assert checked("keep: 0.95", "noise_variance: 1e-5").learn.noise_variance == 1e-5
    assert checked(GOOD, sessions(("b", "a"), ("a", "init"))).chain == ["a", "b"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- resnet18\n", "- resnet19\n", "not under `backbones`"),
        ("resnet18.tv_in1k", "resnet81.tv_in1k", "timm has no model"),
        ("  more:", "  2025-01-31:", "cannot name"),
    ],
)
def test_dvc_stops_in_its_first_stage(project, old, new, message):
    params = project / "params.yaml"
    params.write_text(params.read_text().replace(old, new))
    output = project.run("dvc", "repro", fails=True)
    assert message in output
    assert output.count("Running stage") == 1
