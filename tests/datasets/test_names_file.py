import pytest

from newkind.datasets.names_file import read_names
from newkind.errors import NewkindError

CLUSTER_OF = {"a": "0", "b": "0", "c": "0", "d": "1", "e": "2"}


@pytest.fixture
def decide(tmp_path):
    def read(rows, clustering="c1", separator=","):
        lines = ["Clustering,ID,Name,Action", *(f"{clustering},{row}" for row in rows.split())]
        (tmp_path / "names.csv").write_text("\n".join(lines).replace(",", separator))
        decisions = read_names(tmp_path / "names.csv", "c1", CLUSTER_OF)
        return {d.id: f"{d.action} {d.label}".removeprefix("label").strip() for d in decisions}

    return read


@pytest.mark.parametrize("separator", ",;\t")
def test_name_merge_drop_and_dismiss(decide, separator):
    decisions = decide("a,, b,fox, c,,Drop d,fox, e,,dismiss", separator=separator)
    assert decisions == {"a": "fox", "b": "fox", "c": "not fox", "d": "fox", "e": "dismiss"}


def test_deleted_rows_are_dropped_and_a_dropped_row_may_hold_the_name(decide):
    assert decide("a,fox,drop b,,") == {"a": "not fox", "b": "fox"}


def test_a_fully_named_cluster_may_be_split(decide):
    assert decide("a,fox, b,dog, c,fox,") == {"a": "fox", "b": "dog", "c": "fox"}


@pytest.mark.parametrize(
    ("rows", "clustering", "message"),
    [
        ("a,fox,", "c2", "another clustering"),
        ("z,fox,", "c1", "another clustering"),
        ("a,fox, b,dog, c,,", "c1", "rows without one"),
        ("a,fox, b,,dismiss", "c1", "both named and dismissed"),
        ("a,,remove", "c1", "line 2: the action"),
    ],
)
def test_unclear_decisions_are_refused(decide, rows, clustering, message):
    with pytest.raises(NewkindError, match=message):
        decide(rows, clustering)
