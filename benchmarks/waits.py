"""Everyday waits, on the digits example in a scratch project.

    python benchmarks/waits.py [--baseline FOLDER]

FOLDER holds another version's package, such as the `pipeline` folder of release 0.1.0. It is timed
in the same run, and a row ends with the ratio if both embedded as much. The first `dvc repro` uses
your embedding cache, so it is long only if the digits have not been embedded yet.
"""

import argparse
import os
import re
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image
from timing import cost


def new_photo(path, size):
    """A photo that no cache can hold yet."""
    pixels = load_sample_image("china.jpg").copy()
    pixels[:16, :16] = np.random.default_rng().integers(256, size=(16, 16, 3))
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).resize(size).save(path)


def waits(**variables):
    """Each wait's name and cost, in a new project."""
    run = partial(cost, env=os.environ | variables)
    with TemporaryDirectory() as folder, chdir(folder):
        run("newkind", "init", ".")
        run("newkind", "preset", "digits")
        yield "first dvc repro", run("dvc", "repro")
        yield "dvc repro with nothing to do", run("dvc", "repro")
        params = Path("params.yaml")
        params.write_text(params.read_text().replace("\nlearn:\n", "\nlearn:\n  q: 12\n"))
        yield "dvc repro after a classifier change", run("dvc", "repro")
        yield "newkind --help", run("newkind", "--help")
        new_photo("photo.jpg", (4000, 3000))
        yield "newkind predict, one photo", run("newkind", "predict", "photo.jpg", "--out", "o.csv")
        for number in range(18):
            new_photo(f"more/{number}.jpg", (320, 240))
        run("newkind", "add-session", "more", "more")
        yield "dvc repro with 18 more images (1%)", run("dvc", "repro")


def embedded(wait):
    return sum(map(int, re.findall(r"(\d+) newly embedded", wait.output)))


def described(wait):
    return (
        f"{wait.seconds:.1f} s, {wait.cpu:.1f} CPU s (of which the first process "
        f"{wait.first_cpu:.1f}), {wait.memory:.2f} GB, {embedded(wait)} vectors embedded"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--baseline", type=Path)
    baseline = parser.parse_args().baseline
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["DVC_NO_ANALYTICS"] = "1"
    before = dict(waits(PYTHONPATH=str(baseline.resolve()))) if baseline else {}
    for name, wait in waits():
        print(f"{name}: {described(wait)}", flush=True)
        if (old := before.get(name)) and embedded(old) == embedded(wait):
            ratios = f"{wait.seconds / old.seconds:.2f}, or {wait.cpu / old.cpu:.2f} by CPU time"
            print(f"  baseline: {described(old)}\n  ratio: {ratios}")
