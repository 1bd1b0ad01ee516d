"""`newkind.load(...).predict` and the exported ONNX file: speed, memory and agreement.

    NEWKIND_TEST_DATA=... python benchmarks/prediction.py speed|memory|agreement

speed: one photo against a plain open_clip and timm pass, and a folder against embedding alone.
memory: the peak of `newkind predict` on 1,000 and 50,000 files. Its one small backbone is quick,
    and leaves any growth easy to see.
agreement: the manual's ONNX program against `newkind predict`, on every image of two datasets,
    with a third of the classes left unlearnt.
"""

import argparse
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from photo_sets import unpack
from PIL import Image

import newkind
from newkind.backbones import Embedder, Request
from newkind.backbones.embedder import worker_for
from newkind.params.extraction import Backbone, Extraction
from newkind.params.file import load_params
from newkind.project.setup.template import TEMPLATE
from newkind.storage.images import identify_image

NEWKIND = [sys.executable, "-c", "from newkind.cli import main; main()"]
MANUAL = Path(__file__).parent.parent / "docs/deploying.md"
PARAMS = load_params(TEMPLATE / "params.yaml")
BACKBONES = {view: PARAMS.backbone(view) for view in PARAMS.views}


def with_peak_memory(function, *arguments):
    result = function(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak / (2**20 if sys.platform == "darwin" else 2**10)


def isolated(function, *arguments):
    """The result of a call in a process of its own, and that one's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(with_peak_memory, function, *arguments).result()


def learn(photos, file, backbones=BACKBONES, method="adaptive", shots=10):
    classes = sorted({path.parent.name for path in photos})
    train = [path for path in photos if path.parts[-3] == "train"]
    by_class = ([path for path in train if path.parent.name == name] for name in classes)
    train = [path for n, own in enumerate(by_class) if n % 3 != 2 for path in own[:shots]]
    requests = [Request(identify_image(path)[0], path) for path in train]
    embedders = {view: Embedder(b, Extraction(device="cpu")) for view, b in backbones.items()}
    views = {view: np.concatenate(list(e.embed(requests))) for view, e in embedders.items()}
    model = newkind.IncrementalClassifier(method=method)
    model.add_session(views, [path.parent.name for path in train])
    model.metadata_ = {"views": {view: e.record for view, e in embedders.items()}}
    model.save(file)
    return file


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def median_ms(function, inputs):
    return 1000 * np.median([seconds(function, item) for item in inputs][5:])


def plain_latency(photos):
    """The two forward passes alone, on all cores. Decoding and resizing are not counted."""
    import torch
    from peers import plain_model

    models = [plain_model(backbone) for backbone in BACKBONES.values() if not backbone.layers]
    inputs = [
        [prepare(Image.open(p).convert("RGB"))[None] for _, prepare in models] for p in photos
    ]
    with torch.inference_mode():
        return median_ms(lambda xs: [m(x) for (m, _), x in zip(models, xs, strict=True)], inputs)


def our_latency(snapshot, photos):
    return median_ms(newkind.load(snapshot, device="cpu").predict, photos)


def folder_rates(snapshot, photos):
    """Images a second: predicting, and the pipeline's own embedding."""
    from newkind.backbones.engines.local import run_locally

    predictor = newkind.load(snapshot, device="cpu")
    worker = worker_for(Embedder(entry, Extraction(device="cpu")) for entry in BACKBONES.values())
    requests = [Request(identify_image(path)[0], path) for path in photos]

    def embed():
        return list(run_locally(worker, requests, None))

    times = [(seconds(predictor.predict, photos), seconds(embed)) for _ in range(2)]
    return len(photos) / np.min(times, axis=0)


def speed(folder, options):
    photos = unpack("grocery-part", folder)
    snapshot, _ = isolated(learn, photos, folder / "model.h5")
    plain, _ = isolated(plain_latency, photos[:45])
    ours, peak = isolated(our_latency, snapshot, photos[:45])
    print(f"one photo: {ours:.1f} ms, {ours / plain:.2f} of a plain {plain:.1f} ms; {peak:.0f} MB")
    (rate, alone), _ = isolated(folder_rates, snapshot, photos[: options.images or 600])
    print(f"a folder: {rate:.1f} images/s, {rate / alone:.2f} of embedding alone ({alone:.1f})")


def predict_folder(snapshot, folder):
    from newkind.cli.predicting import predict_images

    predict_images([folder], folder.with_suffix(".csv"), snapshot, 1, None, False)


def memory(folder, options):
    photos = unpack("steel-part", folder)
    small = {"small": Backbone(library="timm", model="resnet18.tv_in1k", size=64)}
    snapshot, _ = isolated(learn, photos, folder / "model.h5", small)
    for count in (1000, options.images or 50_000):
        (links := folder / f"links{count}").mkdir()
        for number, photo in enumerate(islice(cycle(photos), count)):
            (links / f"{number}{photo.suffix}").hardlink_to(photo)
        print(f"{count} images: {isolated(predict_folder, snapshot, links)[1]:.0f} MB")


def agreement(folder, options):
    (program,) = re.findall(r"```python\n([^`]*onnxruntime[^`]*)```", MANUAL.read_text())
    for dataset in ("grocery-part", "steel-part"):
        photos = unpack(dataset, folder)
        tested = photos[:: len(photos) // (options.images or len(photos))]
        for method in ("adaptive", "kppca"):
            model = "--model", learn(photos, folder / "model.h5", method=method)
            for command in (
                ["predict", *tested, "--out", "a.csv"],
                ["export", "--out", "model.onnx"],
            ):
                subprocess.run([*NEWKIND, *command, *model], cwd=folder, check=True)
            command = [options.python, "-I", "-c", program, *tested]
            lines = subprocess.check_output(command, cwd=folder, text=True).splitlines()
            _, guesses, _, flags = np.array([line.split("\t") for line in lines]).T
            ours = pd.read_csv(folder / "a.csv")
            print(
                f"{dataset}, {method}: of {len(ours)} images, {ours.unknown.mean():.0%} unknown, "
                f"{np.mean(guesses == ours.best_guess):.2%} of best guesses and "
                f"{np.mean((flags == 'True') == ours.unknown):.2%} of flags agree",
                flush=True,
            )


def main():
    measures = {function.__name__: function for function in (speed, memory, agreement)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--images", type=int, help="fewer images, for a quick look")
    parser.add_argument("--python", default=sys.executable, help="the one to run the ONNX program")
    options = parser.parse_args()
    if "NEWKIND_TEST_DATA" not in os.environ:
        parser.error("NEWKIND_TEST_DATA must name the folder with images/grocery-part.tar.gz")
    with tempfile.TemporaryDirectory() as scratch:
        measures[options.measure](Path(scratch), options)


if __name__ == "__main__":
    main()
