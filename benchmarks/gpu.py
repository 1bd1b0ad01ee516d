"""Extraction and learning on a CUDA device.

    NEWKIND_TEST_DATA=... python benchmarks/gpu.py extraction [ENTRY ...]
    python benchmarks/gpu.py learning

extraction: from JPEG files to HDF5, beside plain fp16 loops, on grocery photos and on 12-megapixel
    mosaics of them. Loading a model is left out.
learning: `device="cuda"` beside all of the machine's cores, on seeded synthetic vectors.
"""

import argparse
import os
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from extraction import PARAMS, best_rates, ours, peer, vectors_of
from fitting_speed import timed
from incremental import SETTINGS
from peers import half_loops, plain_loop
from photo_sets import unpack, write_large_photos

from newkind import IncrementalClassifier
from newkind.backbones.onnx.candidates import cosines
from newkind.datasets.readers.folders import find_images
from newkind.params.extraction import Extraction


def copies(photos, count, folder):
    """Files whose bytes all differ, so that the cache saves nothing."""
    folder.mkdir()
    for number, photo in enumerate(islice(cycle(photos), count)):
        (folder / f"{number}.jpg").write_bytes(photo.read_bytes() + b"%d" % number)
    return find_images([folder])[0]


def extraction(folder, options):
    small, out = unpack("grocery-part", folder), folder / "out.h5"
    write_large_photos(small, folder / "mosaics", 16)
    sizes = {
        "small": copies(small, 16384, folder / "small"),
        "12-megapixel": copies(find_images([folder / "mosaics"])[0], 512, folder / "large"),
    }
    for name in options.entries or ["clip-vit-b32", "resnet18"]:
        backbone = PARAMS.backbones[name]
        engines = {label: peer(loop) for label, loop in half_loops(backbone).items()}
        engines["newkind"] = ours(backbone, extraction=Extraction(device="cuda"))
        exact = plain_loop(backbone)(small[:96])
        for label, engine in engines.items():
            close = cosines(vectors_of(engine, small[:96], out), exact)
            print(f"{name}, {label}: cosine {np.median(close):.5f}, at worst {close.min():.5f}")
        for size, paths in sizes.items():
            plain, *others = engines.items()  # The plain loop decodes on one core.
            rates = best_rates(dict([plain]), paths[: len(paths) // 32], out, 1)
            rates |= best_rates(dict(others), paths, out, options.rounds)
            for label, rate in rates.items():
                ratio = rates["newkind"] / rate
                print(f"  {size:12} {label:22} {rate:6.0f} images/s, newkind {ratio:.2f} times it")


def learning(_folder, _options):
    rng = np.random.default_rng(0)
    for classes, rows in ((20, 2000), (200, 60000)):
        y = rng.integers(classes, size=rows)
        x = (0.2 * rng.normal(size=(classes, 1024))[y] + rng.normal(size=(rows, 1024))).astype("f")
        labels = np.where(np.arange(rows) % 10, -1, y)
        for method, settings in SETTINGS.items():
            for device in ("cpu", "cuda"):
                model = IncrementalClassifier(**settings, device=device).fit(x[:500], y[:500])
                fitting, _ = timed(lambda m=model, x=x, y=labels: m.fit(x, y), repeats=1)
                scoring, right = timed(lambda m=model, x=x, y=y: m.score(x, y), repeats=2)
                print(
                    f"{rows} rows, {method}, {device}: fits in {fitting:.2f} s, "
                    f"scores in {scoring:.2f} s, accuracy {right:.2%}"
                )


def main():
    measures = {function.__name__: function for function in (extraction, learning)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("measure", choices=measures)
    parser.add_argument("entries", nargs="*", help="of a new project's catalogue")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NEWKIND_CACHE"] = f"{scratch}/cache"
        measures[options.measure](Path(scratch), options)


if __name__ == "__main__":
    main()
