import h5py
import hdf5storage
import numpy as np
import pytest
from scipy import io, sparse

from newkind.arrays import read_rows
from newkind.datasets.index import index_session
from newkind.datasets.readers.samples import table_samples
from newkind.datasets.readers.tables import check_same_columns, read_table
from newkind.datasets.readers.view_csv import read_view_csv
from newkind.errors import NewkindError
from newkind.params.sessions import Indexing, Session
from newkind.storage.manifests import empty_ledger

A = np.arange(18.0).reshape(6, 3)
SQUARE = np.triu(np.ones((6, 6)))
Y = np.array([1, 1, 2, 2, 10, 10])
ONE_HOT = np.repeat(np.eye(3), 2, axis=0)


def cell(*views):
    result = np.empty((1, len(views)), object)
    for i, view in enumerate(views):
        result[0, i] = view
    return result


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file.update({"views/a": A, "views/b": SQUARE, "label": Y})


def save_v73(path, **variables):
    hdf5storage.savemat(str(path), variables, format="7.3", store_python_metadata=False)


def save_v73_sparse(path):
    save_v73(path, a=A, gt=Y[:, None])
    matrix = sparse.csc_array(SQUARE)
    with h5py.File(path, "r+") as file:
        group = file.create_group("b")
        group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(6))
        group.update({"data": matrix.data, "ir": matrix.indices, "jc": matrix.indptr})


WRITERS = {
    "plain.H5": save_hdf5,
    "plain.npz": lambda p: np.savez(p, a=A, b=SQUARE, y=Y),
    "y_true.npz": lambda p: np.savez(p, a=A, b=SQUARE, y_true=Y[:, None]),
    "copies.npz": lambda p: np.savez(p, a=A, b=SQUARE, y=Y, Y_onehot=ONE_HOT, target=Y[:, None]),
    "cell.mat": lambda p: io.savemat(p, {"X": cell(A, SQUARE), "Y": Y[:, None]}),
    "variables.mat": lambda p: io.savemat(p, {"a": A, "b": SQUARE, "truth": Y}),
    "transposed.mat": lambda p: io.savemat(p, {"X": cell(A.T, SQUARE.T), "y": Y}),
    "sparse.mat": lambda p: io.savemat(p, {"X": cell(A, sparse.csc_array(SQUARE)), "y": Y}),
    "repeated.mat": lambda p: io.savemat(p, {"data": cell(A, SQUARE), "truelabel": cell(Y, Y)}),
    "v73.mat": lambda p: save_v73(p, X=cell(A, SQUARE), y=Y[:, None].astype(float)),
    "v73-transposed.mat": lambda p: save_v73(p, X=cell(A.T, SQUARE.T), y=Y[None]),
    "v73-sparse.mat": save_v73_sparse,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    table = read_table(tmp_path / name)
    first, second = (read_rows(*view) for view in table.views.items())
    np.testing.assert_array_equal(first, A)
    np.testing.assert_array_equal(second, SQUARE)
    assert (table.classes, table.labels.tolist()) == (["1", "2", "10"], [0, 0, 1, 1, 2, 2])
    assert len(set(table.digests(np.arange(6)))) == 6


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"a": A, "b": A[:5], "y": Y}, "a has 6, b has 5"),
        ({"a": np.where(A == 4, np.nan, A), "y": Y}, "NaN or infinity, first at row 1"),
        ({"a": A, "y": Y[:5]}, "one label per row"),
        ({"X_train": A, "X_test": A, "y_train": Y}, "holds X_train and X_test apart"),
        ({"a": A, "y": [-1, 1] * 3}, "-1 means unlabelled"),
        ({"a": A, "labels": np.ones((6, 3))}, "not one-hot"),
        ({"y": Y}, "holds no view"),
        ({"a": np.array([{}], object)}, "cannot be read"),
    ],
)
def test_bad_table_names_the_cause(tmp_path, variables, message):
    np.savez(tmp_path / "t.npz", **variables)
    with pytest.raises(NewkindError, match=message):
        read_table(tmp_path / "t.npz")


def test_changed_table_is_refused(tmp_path):
    np.savez(tmp_path / "t.npz", a=A)
    digests = read_table(tmp_path / "t.npz").digests(np.array([2]))
    np.savez(tmp_path / "t.npz", a=A + 1)
    with pytest.raises(NewkindError, match="changed since"):
        read_table(tmp_path / "t.npz").rows_of(["2"], digests)


def test_csv_views_are_joined_by_id(tmp_path):
    (tmp_path / "rna.csv").write_text("id,g\np1,1\np2,2\n")
    (tmp_path / "x.csv").write_text("id;g\np2;20\np1;10\n")
    (tmp_path / "labels.csv").write_text("id,label\np1,a\n")
    table = read_table(tmp_path)
    assert {name: v.ravel().tolist() for name, v in table.views.items()} == {
        "rna": [1, 2],
        "x": [10, 20],
    }
    (tmp_path / "x.csv").write_text("id;g\np2;20\n")
    with pytest.raises(NewkindError, match="'p1' is in only one"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        "id,a,b\np1,1.5,2\np2,-3,4e-1\n",
        "p1,1.5,2\np2,-3,0.4\n",
        "a,b,id\n1.5,2,p1\n\N{MINUS SIGN}3,0.4,p2\n",
        "p1\t1,5\t2,0\np2\t-3,0\t0,4\n",
        ",id,a,b\n0,p1,1.5,2\n1,p2,-3,0.4\n",
        '"a" "b"\n"p1" 1.5 2\n"p2" -3 0.4\n'.replace(" ", "\t"),
        "id,x,y\np1,1.5,2\np2,-3,0.4\n",
        ",0,1\np1,1.5,2\np2,-3,0.4\n",
        "Sample ID;a;b\r\np1;1,5;2\r\n;;\r\np2;-3;0,4\r\n",
        "id\ta\tb\np1\t1,5\t2\np2\t-3\t0,4\n",
        "Expression levels,,\n\npatient,a,b,\np1, 1.5 ,2,\np2,-3,.4,\n",
        '"id","a","b"\n"p1","1.5","2"\n"p2","-3","0.4"',
    ],
)
def test_view_csv_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "v.csv").write_text(content)
    ids, values, _ = read_view_csv(tmp_path / "v.csv")
    assert ids == ["p1", "p2"]
    np.testing.assert_allclose(values, [[1.5, 2], [-3, 0.4]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,a\np1,"1,234"\n', "thousands"),
        ("id;a;b\np1;1.234;1,5\n", "thousands"),
        ("id,a,b\np1,1,\np2,1,2\n", "line 2, column 3"),
        ("id,a\np1,NA\n", "'NA' is not a number"),
        ("id,a\np1,1\np1,2\n", "also on line 2"),
        ("id,a\np1,1\nTotal,1\n", "remove totals"),
        ("0.5,1\n0.25,1\n", "does not look like a sample id"),
        ("id,a,Label\np1,1,0\n", "Move it to labels.csv"),
        *((f"id,a,{name}\np1,1.5,0\n", "Move it to") for name in ("y", "target", "Truth")),
        ("id,a,Species\np1,1,fox\n", "Move it to labels.csv"),
        ("id,a,class_fox,class_owl\np1,1,0,1\n", "Move it to labels.csv"),
        ("id,a,b\np1,1,\n", "line 2, column 3"),
        ("id,a\np1,nan\n", "line 2, column 2: 'nan'"),
        ("leaf,400,401,402,403,404\np1,3,1,4,1,5\np2,9,2,6,5,3\n", "header of numbers"),
        ("id,a\n", "no rows of numbers"),
    ],
)
def test_ambiguous_view_csv_names_the_cause(tmp_path, content, message):
    (tmp_path / "v.csv").write_text(content)
    with pytest.raises(NewkindError, match=message):
        read_view_csv(tmp_path / "v.csv")


def test_columns_in_another_order_are_refused(tmp_path):
    def record(content):
        (tmp_path / "rna.csv").write_text(content)
        return read_table(tmp_path).record("rna")

    first = record("id,a,b\np1,1,2\n")
    check_same_columns(first, record("A;B;ID\n1;2;p2\n"), "rna", "second")
    with pytest.raises(NewkindError, match="column 'b' where an earlier session has 'a'"):
        check_same_columns(first, record("id,b,a\np2,2,1\n"), "rna", "second")
    with pytest.raises(NewkindError, match="1 columns in session 'second', but 2"):
        check_same_columns(first, record("id,a\np2,1\n"), "rna", "second")


def test_matlab_pads_no_label(tmp_path):
    io.savemat(tmp_path / "t.mat", {"X": A, "Y": np.array(["ox", "horse", ""] * 2)})
    table = read_table(tmp_path / "t.mat")
    assert (table.classes, table.labels.tolist()) == (["horse", "ox"], [1, 0, -1] * 2)


def test_rows_without_ids_are_recognised_in_any_order(tmp_path):
    rows = np.vstack([A, A[:1]])
    np.savez(tmp_path / "a.npz", x=rows)
    np.savez(tmp_path / "b.npz", x=rows[::-1])
    a, b = (set(read_table(tmp_path / f"{name}.npz").digests(np.arange(7))) for name in "ab")
    assert (a, len(a)) == (b, 7)


def test_labels_given_only_as_one_hot_or_with_none_as_text(tmp_path):
    np.savez(tmp_path / "t.npz", a=A, Y=ONE_HOT * (np.arange(6) > 0)[:, None])
    table = read_table(tmp_path / "t.npz")
    assert (list(table.views), table.labels.tolist()) == (["a"], [-1, 0, 1, 1, 2, 2])
    np.savez(tmp_path / "t.npz", a=A, y=np.array(["ox", None, "unlabelled"] * 2).astype(str))
    assert read_table(tmp_path / "t.npz").classes == ["ox"]


@pytest.mark.parametrize("leak", [lambda y: np.eye(3)[y], lambda y: np.c_[np.arange(90), 2.5 * y]])
def test_labels_under_any_name_are_no_view(tmp_path, leak):
    y, noise = np.arange(90) % 3, np.random.default_rng(0).normal(size=(90, 4))
    np.savez(tmp_path / "t.npz", a=np.c_[noise, y == 0, np.ones(90)], y=y)
    assert len(table_samples(read_table(tmp_path / "t.npz"))) == 90
    np.savez(tmp_path / "t.npz", a=noise, extra=leak(y), y=y)
    with pytest.raises(NewkindError, match="'extra' gives the labels away"):
        table_samples(read_table(tmp_path / "t.npz"))


def test_ids_that_lost_their_zeros_still_join(tmp_path):
    (tmp_path / "a.csv").write_text("id,g\n001,1\n002,2\n")
    (tmp_path / "b.csv").write_text("id,g\n2,20\n1,10\n")
    (tmp_path / "labels.csv").write_text("id,label\n2,ox\n")
    table = read_table(tmp_path)
    assert table.views["b"].ravel().tolist() == [10, 20]
    assert [row["label"] for row in table_samples(table, tmp_path / "labels.csv")] == ["", "ox"]


def test_one_view_of_a_folder_is_read_without_the_others(tmp_path):
    (tmp_path / "a.csv").write_text("id,g\np1,1\np2,2\n")
    (tmp_path / "b.csv").write_text("id,g\np2,20\np1,10\n")
    digests = read_table(tmp_path).digests(np.arange(2))
    (tmp_path / "a.csv").write_text("never read")
    table = read_table(tmp_path, only="b")
    assert table.view("b")[table.rows_of(["p1", "p2"], digests)].ravel().tolist() == [10, 20]


@pytest.mark.parametrize("sites", [[""] * 4, ["n", "", "", "s"], ["n", "s", "e", "w"]])
def test_identical_rows_share_a_group(tmp_path, sites):
    np.savez(tmp_path / "t.npz", x=A[[0, 1, 0, 2]], id=list("abcd"), site=sites)
    groups = [row["group"] for row in table_samples(read_table(tmp_path / "t.npz"))]
    assert groups[0] == groups[2]
    assert len(set(groups)) == 3


def test_identical_rows_never_lie_on_both_sides_of_a_test_split(tmp_path):
    rows, path = np.random.default_rng(0).normal(size=(50, 3)), tmp_path / "t.npz"
    np.savez(path, x=np.tile(rows, (3, 1)), y=np.arange(150) % 2)
    session = Session(after="init", data=path, labels=path)
    ledger = index_session(session, None, Indexing(test_share=0.2), empty_ledger()).ledger
    assert set(ledger.role) == {"labelled", "test"}
    assert (ledger.role.groupby(ledger.row.astype(int) % 50).nunique() == 1).all()


def test_published_files(real_data):
    cora = read_table(real_data / "multiview/Cora.mat")
    assert (len(cora.names), len(cora.views), len(cora.classes)) == (2708, 4, 7)
    grocery = read_table(real_data / "features/grocery.h5")
    assert (len(grocery.classes), grocery.is_test.sum()) == (81, 2485)
