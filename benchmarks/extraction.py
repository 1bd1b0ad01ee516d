"""Extraction speed from JPEG files to HDF5, against a plain open_clip or timm loop.

    NEWKIND_TEST_DATA=... python benchmarks/extraction.py [--accuracy]

Every measurement runs in a process of its own, with an empty cache. Rates leave out loading the
model, on both sides. `--accuracy` instead fits on one precision's vectors and tests on the other's.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, product
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

from newkind.backbones import Embedder, Request
from newkind.datasets.readers.folders import find_images
from newkind.params.extraction import Backbone, Extraction
from newkind.storage.features import write_features
from newkind.storage.images import identify_image

BACKBONES = {
    "clip-vit-b32": Backbone(library="open_clip", model="ViT-B-32-quickgelu", weights="openai"),
    "resnet18": Backbone(library="timm", model="resnet18.tv_in1k"),
}


def unpack(dataset, folder):
    """The photos of a dataset's part, as `train/<class>/` and `test/<class>/` files."""
    with tarfile.open(
        Path(os.environ["NEWKIND_TEST_DATA"], f"images/{dataset}-part.tar.gz")
    ) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(folder / dataset)
    return find_images([folder / dataset])[0]


def plain_model(backbone):
    """The library's own fp32 network, and its transform."""
    import open_clip
    import timm

    if backbone.library == "open_clip":
        model, transform = open_clip.create_model_from_pretrained(backbone.model, backbone.weights)
        return model.eval().encode_image, transform
    model = timm.create_model(backbone.model, pretrained=True, num_classes=0).eval()
    return model, timm.data.create_transform(**timm.data.resolve_model_data_config(model))


def plain_loop(backbone, paths, out):
    """Batches of 32 on all cores, as the libraries' own examples have it."""
    import torch

    encode, transform = plain_model(backbone)

    @torch.inference_mode()
    def embed(batch):
        return encode(torch.stack([transform(Image.open(p).convert("RGB")) for p in batch])).numpy()

    embed(paths[:4])
    start = time.perf_counter()
    with h5py.File(out, "w") as file:
        blocks = [embed(paths[first : first + 32]) for first in range(0, len(paths), 32)]
        file["features"] = np.concatenate(blocks)
    return len(paths) / (time.perf_counter() - start)


def our_loop(backbone, paths, out):
    embedder = Embedder(backbone, Extraction(device="cpu"))
    requests = [Request(identify_image(path)[0], path) for path in paths]
    list(embedder.embed([requests[0]._replace(crop=1)]))
    start = time.perf_counter()
    write_features(
        out,
        embedder.embed(requests),
        dimensions=embedder.dimensions,
        columns={"path": [str(path) for path in paths]},
        record=embedder.record,
    )
    return (embedder.computed - 1) / (time.perf_counter() - start)


def prepare(backbone):
    start = time.perf_counter()
    arithmetic = Embedder(backbone, Extraction(device="cpu")).record["run"]["arithmetic"]
    return arithmetic, time.perf_counter() - start


def write_large_photos(small, folder, count):
    """12-megapixel mosaics of real photos at their own scale, so that they hold real detail."""
    tiles = cycle(small)
    for number in range(count):
        canvas = Image.new("RGB", (4000, 3000))
        for corner in product(range(0, 4000, 348), range(0, 3000, 348)):
            canvas.paste(Image.open(next(tiles)), corner)
        canvas.save(folder / f"{number}.jpg", quality=90)
    return sorted(folder.glob("*.jpg"))


def with_peak_memory(function, *arguments):
    result = function(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak / (2**20 if sys.platform == "darwin" else 2**10)


def isolated(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(with_peak_memory, function, *arguments).result()


def cosine_summary(a, b):
    cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    return f"median {np.median(cosines):.4f}, worst {cosines.min():.4f}"


def speed(photos, folder, count):
    small = [photos[i] for i in np.random.default_rng(0).permutation(len(photos))[:count]]
    large, _ = isolated(write_large_photos, photos, folder, max(count // 8, 1))
    megabytes = np.mean([path.stat().st_size for path in large]) / 1e6
    print(f"{len(small)} small photos; {len(large)} of 12 megapixels and {megabytes:.1f} MB")
    for name, backbone in BACKBONES.items():
        (arithmetic, seconds), prepare_peak = isolated(prepare, backbone)
        plain, plain_peak = isolated(plain_loop, backbone, small, folder / "plain.h5")
        ours, our_peak = isolated(our_loop, backbone, small, folder / "ours.h5")
        big, big_peak = isolated(our_loop, backbone, large, folder / "large.h5")
        with h5py.File(folder / "plain.h5") as a, h5py.File(folder / "ours.h5") as b:
            cosines = cosine_summary(a["features"][()], b["features"][()])
        print(
            f"{name} ({arithmetic})\n"
            f"  prepared once  {seconds:6.1f} s         {prepare_peak:5.0f} MB\n"
            f"  plain loop     {plain:6.1f} images/s  {plain_peak:5.0f} MB\n"
            f"  newkind        {ours:6.1f} images/s  {our_peak:5.0f} MB  {ours / plain:.2f}x\n"
            f"  12 megapixels  {big:6.1f} images/s  {big_peak:5.0f} MB  {big / ours:.2f} of small\n"
            f"  cosine         {cosines}",
            flush=True,
        )


def accuracy(photos):
    from newkind import IncrementalClassifier

    requests = [Request(identify_image(path)[0], path) for path in photos]
    labels = np.array([path.parent.name for path in photos])
    train = np.array([path.parts[-3] == "train" for path in photos])
    vectors = {}
    for precision, name in product(("exact", "fast"), BACKBONES):
        embedder = Embedder(BACKBONES[name], Extraction(precision=precision))
        vectors[precision, name] = np.concatenate(list(embedder.embed(requests)))
    for name in BACKBONES:
        print(f"{name}: cosine {cosine_summary(vectors['exact', name], vectors['fast', name])}")
    print(f"Accuracy on {(~train).sum()} test photos, after fitting on {train.sum()}")
    for fitted in ("exact", "fast"):
        model = IncrementalClassifier()
        model.add_session([vectors[fitted, name][train] for name in BACKBONES], labels[train])
        for tested in ("exact", "fast"):
            guesses = model.predict([vectors[tested, name][~train] for name in BACKBONES])
            print(f"  fit {fitted:5}  predict {tested:5}  {np.mean(guesses == labels[~train]):.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--accuracy", action="store_true", help="uses and fills your own cache")
    parser.add_argument("--images", type=int, default=512, help="how many small photos to time")
    options = parser.parse_args()
    if "NEWKIND_TEST_DATA" not in os.environ:
        parser.error("NEWKIND_TEST_DATA must name the folder with images/grocery-part.tar.gz")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        photos = unpack("grocery", folder)
        if options.accuracy:
            accuracy(photos)
        else:
            os.environ["NEWKIND_CACHE"] = str(folder / "cache")
            speed(photos, folder, options.images)


if __name__ == "__main__":
    main()
