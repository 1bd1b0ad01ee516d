"""Everyday waits, on the default pipeline in a scratch project.

    python benchmarks/waits.py

The first run uses your memo, so it is long only if the digits have not been embedded yet.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

from newkind.params.file import editing_params


def run(*command):
    """Seconds, peak memory in GB, and output."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20, output


def show(what, *command):
    seconds, memory, output = run(*command)
    embedded = sum(map(int, re.findall(r"(\d+) newly embedded", output)))
    print(f"{what}: {seconds:.2f} s, {memory:.2f} GB, {embedded} vectors embedded", flush=True)


def new_photo(path, size):
    """A photo that no memo can hold yet."""
    pixels = load_sample_image("china.jpg").copy()
    pixels[:16, :16] = np.random.default_rng().integers(256, size=(16, 16, 3))
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).resize(size).save(path)


def main():
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run("newkind", "init", ".")
    run("newkind", "preset", "digits")
    show("first dvc repro", "dvc", "repro")
    show("dvc repro with nothing to do", "dvc", "repro")
    with editing_params() as document:
        document["learn"]["q"] = 12
    show("dvc repro after a classifier change", "dvc", "repro")
    show("newkind --help", "newkind", "--help")
    new_photo("photo.jpg", (4000, 3000))
    show("newkind predict, one photo", "newkind", "predict", "photo.jpg", "--out", "out.csv")
    for number in range(18):
        new_photo(f"more/{number}.jpg", (320, 240))
    run("newkind", "add-session", "more", "more")
    show("dvc repro with 18 more images (1%), two views", "dvc", "repro")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
