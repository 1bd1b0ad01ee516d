import numpy as np
import pandas as pd
import pytest

from newkind.arrays import as_labels, as_views, read_rows
from newkind.errors import NewkindError


@pytest.mark.parametrize(
    "y",
    [
        [7, -1, 3],
        np.array([7, np.nan, 3]),
        ["b", None, "a"],
        ["b", "", "a"],
        ["b", -1, "a"],
        np.array(["b", np.nan, "a"]),
        pd.Series(["b", pd.NA, "a"], dtype="string"),
        ["b", pd.NA, "a"],
        np.array(["b", None, "a"]).astype(str),
        ["b", "unlabelled", "a"],
        pd.Series([7, None, 3], dtype="Int64"),
    ],
)
def test_every_way_to_say_unlabelled(y):
    assert as_labels(y, 3)[1].tolist() == [1, -1, 0]


@pytest.mark.parametrize(
    ("y", "message"), [([1, "a"], "mix"), ([0.5, 1], "not a class"), ([1], "one label per row")]
)
def test_bad_labels(y, message):
    with pytest.raises(NewkindError, match=message):
        as_labels(y, 2)


def test_nested_lists_are_one_view_and_a_list_of_matrices_is_several():
    assert list(as_views([[1, 2], [3, 4]])) == ["view1"]
    assert list(as_views([np.ones((2, 3)), [[1], [2]]])) == ["view1", "view2"]


def test_views_of_unequal_length():
    with pytest.raises(NewkindError, match="a has 2, b has 3"):
        as_views({"a": np.ones((2, 1)), "b": np.ones((3, 1))})


def test_nan_is_located():
    view = np.ones((9, 2))
    view[7, 1] = np.nan
    with pytest.raises(NewkindError, match="row 7, column 1"):
        read_rows("a", view, slice(5, 9))
