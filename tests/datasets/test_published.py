"""The benchmark readers, on small copies of each publisher's layout."""

import hashlib
import io
import pickle
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from newkind.datasets.benchmarks import published
from newkind.datasets.index import index_session
from newkind.errors import NewkindError
from newkind.params.file import load_params
from newkind.params.protocol import Protocol
from newkind.project.benchmarking.presets import select_preset
from newkind.project.setup.template import TEMPLATE
from newkind.stages import prepare
from newkind.storage.manifests import empty_ledger

RNG = np.random.default_rng(0)


def jpeg():
    encoded = io.BytesIO()
    Image.fromarray(RNG.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(encoded, "JPEG")
    return encoded.getvalue()


def write(files):
    for path, content in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content)


@pytest.fixture(autouse=True)
def _in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_bytes((TEMPLATE / "params.yaml").read_bytes())


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves an archive on loopback, in the publisher's place."""
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def serve(dataset, files, md5=None):
        with tarfile.open("served.tgz", "w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        md5 = md5 or hashlib.md5(Path("served.tgz").read_bytes()).hexdigest()
        url = f"http://127.0.0.1:{server.server_port}/served.tgz"
        monkeypatch.setitem(published.ARCHIVES, dataset, published.Archive(url, md5))

    yield serve
    server.shutdown()


def indexed(preset, part=0, **protocol):
    """{file name: (role, label)} for a session of the preset, cut by a smaller protocol."""
    select_preset(preset, None)
    params = load_params()
    prepare.run(params, preset)
    session = params.sessions[params.chain[part]]
    cut = Protocol(**{"base_classes": 2, **protocol})
    ledger = index_session(session, cut, params.index, empty_ledger()).ledger
    return {Path(row.path).name: (row.role, row.label) for row in ledger.itertuples()}


def cifar_files():
    def batch(split, labels):
        # Each row is 1,024 red values, then the green, then the blue.
        data = RNG.integers(256, size=(len(labels), 3072), dtype=np.uint8)
        data[:, [1, 1025, 2049]] = 10, 20, 30
        names = [f"{split}{i}.png" for i in range(len(labels))]
        return {"data": data, "fine_labels": labels, "filenames": names}

    members = {
        "meta": {"fine_label_names": ["apple", "bed", "train"]},
        "train": batch("train", [2, 0, 1, 2, 2]),
        "test": batch("test", [1]),
    }
    return {f"cifar-100-python/{name}": pickle.dumps(v) for name, v in members.items()}


def test_cifar100_with_row_numbers_as_shot_lists(publish):
    publish("cifar100", cifar_files())
    assert indexed("cifar100") == {
        "train1.png": ("labelled", "apple"),
        "train2.png": ("labelled", "bed"),
        "test0.png": ("test", ""),
    }
    image = Image.open("data/datasets/cifar100/images/train/bed/train2.png")
    assert image.getpixel((1, 0)) == (10, 20, 30)

    write({"lists/session_1.txt": b"1\n2\n", "lists/session_2.txt": b"3\n"})
    assert indexed("cifar100", 1, steps=1, ways=1, shot_lists="lists") == {
        "train0.png": ("pool", ""),
        "train3.png": ("labelled", "train"),
        "train4.png": ("pool", ""),
    }
    write({"lists/session_2.txt": b"3\n1\n"})
    with pytest.raises(NewkindError, match="shot lists hold"):
        indexed("cifar100", 1, steps=1, ways=1, shot_lists="lists")


def test_download_with_another_checksum_is_refused(publish):
    publish("cifar100", cifar_files(), md5="0" * 32)
    with pytest.raises(NewkindError, match="into data/raw yourself"):
        indexed("cifar100")
    assert not Path("data/datasets/cifar100").exists()


def test_cub200_with_paths_as_shot_lists(publish, monkeypatch):
    monkeypatch.delattr(tarfile.TarFile, "extractall")  # it has no safe filter in Python 3.11.2
    paths = ["001.Auk/a.jpg", "002.Jay/b.jpg", "002.Jay/c.jpg", "002.Jay/d.jpg"]
    files = {
        "images.txt": "".join(f"{i} {path}\n" for i, path in enumerate(paths, 1)).encode(),
        "classes.txt": b"1 001.Auk\n2 002.Jay\n",
        "image_class_labels.txt": b"1 1\n2 2\n3 2\n4 2\n",
        "train_test_split.txt": b"1 1\n2 0\n3 1\n4 1\n",
        **{f"images/{path}": jpeg() for path in paths},
    }
    publish("cub200", {f"CUB_200_2011/{name}": content for name, content in files.items()})
    for number, row in ((1, 0), (2, 3)):
        write({f"lists/session_{number}.txt": f"CUB_200_2011/images/{paths[row]}\n".encode()})
    assert indexed("cub200", 1, base_classes=1, steps=1, ways=1, shot_lists="lists") == {
        "b.jpg": ("test", ""),
        "c.jpg": ("pool", ""),
        "d.jpg": ("labelled", "002.Jay"),
    }


def test_mini_imagenet():
    with pytest.raises(NewkindError, match="unpack it into data/raw"):
        indexed("mini-imagenet")
    write({f"data/raw/miniimagenet/images/{name}.jpg": jpeg() for name in "abc"})
    write({"data/raw/miniimagenet/split/train.csv": b"filename,label\na.jpg,n01\nb.jpg,n02\n"})
    write({"data/raw/miniimagenet/split/test.csv": b"filename,label\nc.jpg,n02\n"})
    assert indexed("mini-imagenet") == {
        "a.jpg": ("labelled", "n01"),
        "b.jpg": ("labelled", "n02"),
        "c.jpg": ("test", ""),
    }


def test_imagenet_takes_validation_labels_from_the_development_kit():
    write({f"data/raw/imagenet/train/{n}/{n}_1.JPEG": jpeg() for n in ("n01", "n02")})
    write({f"data/raw/imagenet/val/ILSVRC2012_val_0000000{i}.JPEG": jpeg() for i in (1, 2)})
    kit = "data/raw/ILSVRC2012_devkit_t12/data"
    write({f"{kit}/ILSVRC2012_validation_ground_truth.txt": b"1\n2\n"})
    synsets = np.array([[(1, "n02")], [(2, "n01")]], [("ILSVRC2012_ID", "O"), ("WNID", "O")])
    savemat(f"{kit}/meta.mat", {"synsets": synsets})
    assert indexed("imagenet", base_classes=1) == {
        "n01_1.JPEG": ("labelled", "n01"),
        "ILSVRC2012_val_00000002.JPEG": ("test", ""),
    }
