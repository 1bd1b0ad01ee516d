"""The report's headline for real folders of images, beside `newkind predict` on a test set.

    NEWKIND_TEST_DATA=DIR python benchmarks/honest_folders.py [NAME ...]

Each set becomes a new project with the default parameters. Its training images are renamed
IMG_00001 and so on, in their order, and no group is given. The project never sees the test images.
"""

import json
import os
import subprocess
import sys
import tarfile
from contextlib import chdir
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

SETS = ("copies", "signs", "steel-part", "grocery-part")
SIGN_CLASSES = 12


def run(*command):
    environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)


def unpack(name):
    with tarfile.open(Path(os.environ["NEWKIND_TEST_DATA"], "images", f"{name}.tar.gz")) as archive:
        archive.extractall(filter="data")
    return Path(name)


def write_copies():
    """40 photos with four random labels, each saved five times with a shift of two pixels.

    160 other photos with random labels are the test set, so that the true figure is chance.
    """
    rng = np.random.default_rng(0)
    for number, file in enumerate(rng.permutation(sorted(unpack("grocery-part").rglob("*.jpg")))):
        folder = Path("photos" if number < 40 else "test", "abcd"[number % 4])
        folder.mkdir(parents=True, exist_ok=True)
        for shift in range(5 if number < 40 else number < 200):
            shifted = Image.fromarray(np.roll(Image.open(file), 2 * shift, axis=1))
            shifted.save(folder / f"{rng.integers(10**9)}.jpg")


def write_folders(name):
    source, numbers = unpack(name), count(1)
    for folder in sorted((source / "train").iterdir())[: SIGN_CLASSES if name == "signs" else None]:
        for file in sorted(folder.iterdir()):
            os.renames(file, Path("photos", folder.name, f"IMG_{next(numbers):05}{file.suffix}"))
        os.renames(source / "test" / folder.name, Path("test", folder.name))


def measure(name):
    write_copies() if name == "copies" else write_folders(name)
    run("newkind", "init", ".")
    run("newkind", "add-session", "first", "photos")
    run("dvc", "repro")
    run("newkind", "predict", "test", "--out", "said.csv")
    metrics = json.loads(Path("reports/metrics.json").read_bytes())
    said, shares = pd.read_csv("said.csv", dtype=str, keep_default_na=False), metrics["predict"]
    truth = said.path.map(lambda path: Path(path).parent.name)
    return {
        "labels": shares["images"],
        "groups": shares["groups"],
        "report: rightly": shares["right"],
        "low": shares["right_low"],
        "high": shares["right_high"],
        "report: best guess": metrics["incremental"]["final_accuracy"],
        "test: rightly": 100 * (said.label == truth).mean(),
        "test: best guess": 100 * (said.best_guess == truth).mean(),
    }


if __name__ == "__main__":
    rows = {}
    for name in sys.argv[1:] or SETS:
        with TemporaryDirectory() as scratch, chdir(scratch):
            rows[name] = measure(name)
    print(pd.DataFrame(rows).T.round(1).to_markdown())
