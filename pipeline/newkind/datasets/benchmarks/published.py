"""The field's image benchmarks, read in their publishers' layouts into one label file each.

Each writer takes the folder of raw downloads and an empty folder to fill.
"""

import csv
import pickle
import tarfile
from pathlib import Path
from typing import Any, NamedTuple

import pooch
from PIL import Image
from pymatreader import read_mat

from newkind.errors import NewkindError
from newkind.storage.sheets import write_sheet


class Archive(NamedTuple):
    url: str
    md5: str


ARCHIVES = {
    "cifar100": Archive(
        "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz",
        "eb9058c3a382ffc7106e4002c42a8d85",
    ),
    "cub200": Archive(
        "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
        "97eceeb196236b17998738112f37df78",
    ),
}


def write_cifar100(raw: Path, folder: Path) -> None:
    """Rows keep the publisher's order, which the field's shot lists count in."""
    with tarfile.open(_fetch(ARCHIVES["cifar100"], raw)) as archive:

        def load(name: str) -> Any:  # safe to unpickle, as the checksum has matched
            member = archive.extractfile(f"cifar-100-python/{name}")
            assert member is not None
            return pickle.load(member, encoding="latin1")

        names = load("meta")["fine_label_names"]
        batches = {split: load(split) for split in ("train", "test")}
    rows = []
    for split, batch in batches.items():
        images = batch["data"].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        for pixels, label, name in zip(
            images, batch["fine_labels"], batch["filenames"], strict=True
        ):
            path = Path(split, names[label], name)
            (folder / "images" / path.parent).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / "images" / path)
            rows.append((path.as_posix(), names[label], split))
    _write_labels(folder, rows)


def write_cub200(raw: Path, folder: Path) -> None:
    with tarfile.open(_fetch(ARCHIVES["cub200"], raw)) as archive:
        # Member by member, since `extractall` has no safe filter before Python 3.11.4.
        for member in archive:
            path = folder / member.name
            if member.isfile() and path.resolve().is_relative_to(folder.resolve()):
                content = archive.extractfile(member)
                assert content is not None
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
    paths, is_train, class_of, names = (
        dict(line.split() for line in _lines(folder / "CUB_200_2011" / f"{name}.txt"))
        for name in ("images", "train_test_split", "image_class_labels", "classes")
    )
    split = {"1": "train", "0": "test"}
    _write_labels(folder, [(p, names[class_of[i]], split[is_train[i]]) for i, p in paths.items()])


def write_mini_imagenet(raw: Path, folder: Path) -> None:
    """The incremental benchmark's own split: 500 training and 100 test images of each class."""
    lists = {split: raw / "miniimagenet/split" / f"{split}.csv" for split in ("train", "test")}
    _require(
        [raw / "miniimagenet/images", *lists.values()],
        f"Get miniImageNet as the CEC repository packs it, and unpack it into {raw}.",
    )
    rows = [
        (name, label, split)
        for split, file in lists.items()
        for name, label in csv.reader(_lines(file)[1:])
    ]
    _write_labels(folder, rows)


def write_imagenet(raw: Path, folder: Path) -> None:
    """The validation images are the test split. They may lie flat, or in a folder per class."""
    images, devkit = raw / "imagenet", raw / "ILSVRC2012_devkit_t12/data"
    advice = (
        f"Get ILSVRC2012 from image-net.org. Unpack each class's archive into {images}/train/<wnid>"
        f", the validation images into {images}/val, and the development kit into {raw}."
    )
    _require([images / "train", images / "val"], advice)
    rows = [
        (path.relative_to(images).as_posix(), path.parent.name, split)
        for name, split in (("train", "train"), ("val", "test"))
        for path in sorted((images / name).glob("*/*.JPEG"))
    ]
    if flat := sorted((images / "val").glob("*.JPEG")):
        answers = devkit / "ILSVRC2012_validation_ground_truth.txt"
        _require([devkit / "meta.mat", answers], advice)
        synsets = read_mat(devkit / "meta.mat")["synsets"]
        wnid = dict(zip(map(int, synsets["ILSVRC2012_ID"]), synsets["WNID"], strict=True))
        truth = [wnid[int(line)] for line in _lines(answers)]
        rows += [(f"val/{p.name}", truth[int(p.stem.rpartition("_")[2]) - 1], "test") for p in flat]
    _write_labels(folder, rows)


def _fetch(archive: Archive, raw: Path) -> Path:
    name = archive.url.rpartition("/")[2]
    try:
        return Path(pooch.retrieve(archive.url, f"md5:{archive.md5}", name, raw, progressbar=True))
    except (OSError, ValueError) as error:
        raise NewkindError(
            f"{archive.url} could not be downloaded whole ({str(error).splitlines()[0]}). "
            f"Put that file (MD5 {archive.md5}) into {raw} yourself."
        ) from error


def _require(paths: list[Path], advice: str) -> None:
    for path in paths:
        if not path.exists():
            raise NewkindError(f"{path} does not exist. {advice}")


def _lines(path: Path) -> list[str]:
    return list(filter(None, path.read_text(encoding="utf-8").splitlines()))


def _write_labels(folder: Path, rows: list[tuple[str, str, str]]) -> None:
    write_sheet(folder / "labels.csv", ("path", "label", "split"), rows)
