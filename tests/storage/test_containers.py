import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newkind.errors import NewkindError
from newkind.storage import layout
from newkind.storage.features import FeatureFile, write_features
from newkind.storage.selection import FeatureStore
from newkind.storage.snapshot import read_snapshot, write_snapshot


@pytest.fixture
def snapshot(tmp_path):
    path = tmp_path / "model.h5"
    write_snapshot(path, {"classes": ["é"]}, {"means": np.arange(5000.0)})
    return path


def test_snapshot_round_trip_is_byte_stable(snapshot, tmp_path):
    header, arrays = read_snapshot(snapshot)
    write_snapshot(tmp_path / "again.h5", header, arrays)
    assert header == {"classes": ["é"]}
    assert (tmp_path / "again.h5").read_bytes() == snapshot.read_bytes()


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-100], lambda b: b"", lambda b: b[:-9] + b"\xff" + b[-8:]]
)
def test_damaged_snapshot_is_refused(snapshot, damage):
    snapshot.write_bytes(damage(snapshot.read_bytes()))
    with pytest.raises(NewkindError, match="is damaged"):
        read_snapshot(snapshot)


def test_a_file_that_another_program_has_locked_is_read(snapshot):
    holder = "import h5py, sys; f = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder, snapshot], **pipes) as viewer:
        viewer.stdout.readline()
        with pytest.raises(OSError, match="lock"):
            h5py.File(snapshot)
        assert read_snapshot(snapshot)[1]["means"][-1] == 4999
        viewer.communicate(b"\n")


def test_what_the_system_refuses_is_not_called_damage(tmp_path):
    with pytest.raises(NewkindError, match=r"cannot be opened \(Is a directory"):
        read_snapshot(tmp_path)


def test_newer_format_asks_for_an_upgrade(snapshot):
    with h5py.File(snapshot, "r+") as file:
        file.attrs["version"] = 99
    with pytest.raises(NewkindError, match="Upgrade newkind"):
        read_snapshot(snapshot)


def test_another_kind_of_file_is_refused(snapshot):
    with pytest.raises(NewkindError, match="not a newkind features file"):
        FeatureFile(snapshot)


def test_feature_file_with_missing_rows_never_appears(tmp_path):
    with pytest.raises(RuntimeError):
        write_features(
            tmp_path / "f.h5", [np.ones((1, 2))], dimensions=2, columns={"id": "ab"}, record={}
        )
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Two overlapping sessions, in which each sample's only feature is its own number."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("store"))
        for session, numbers in {"a": np.arange(9000), "b": np.arange(8000, 12000)}.items():
            columns = {"id": list(map(str, numbers)), "crop": ["0"] * len(numbers)}
            path = layout.features(session, "v")
            write_features(path, [numbers[:, None]], dimensions=1, columns=columns, record={})
        return FeatureStore(["a", "b"], ["v"])


@given(st.sets(st.integers(0, 11999)), st.integers(0, 5))
def test_selected_rows_line_up_with_their_features(store, numbers, start):
    rows, views = store.select(pd.DataFrame({"id": list(map(str, numbers))}, dtype=object))
    assert set(rows.id.map(int)) == numbers
    assert views["v"][start:].ravel().tolist() == rows.id.map(int).tolist()[start:]
