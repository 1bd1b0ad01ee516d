"""Extraction speed from JPEG files to HDF5, and how close its vectors are to the exact ones.

    NEWKIND_TEST_DATA=... python benchmarks/extraction.py peers|catalogue|views|profile [ENTRY ...]

peers: against PyTorch and OpenVINO; see peers.py for what to install.
catalogue: against each library's plain fp32 loop.
views: what a new project's view of inner layers adds.
profile: the time of each operator, beside this machine's rate of 8-bit matrix products.

Speed is taken on the grocery photos: the engines take turns, and each one's best round counts.
Loading a model is left out. Cosines are taken on each of four sets, and the lowest are shown.
"""

import argparse
import json
import os
import random
import shutil
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from timeit import repeat

import h5py
import numpy as np
from onnx import TensorProto, helper
from peers import openvino_loops, plain_loop
from photo_sets import SETS, unpack

from newkind.backbones import Embedder, Request
from newkind.backbones.cache import cache_folder
from newkind.backbones.onnx.candidates import cosines
from newkind.backbones.onnx.graph import Graph
from newkind.backbones.onnx.runner import OnnxRunner
from newkind.params.extraction import Extraction
from newkind.params.file import load_params
from newkind.project.setup.template import TEMPLATE
from newkind.storage.features import write_features
from newkind.storage.images import identify_image

PARAMS = load_params(TEMPLATE / "params.yaml")
CPU = Extraction(device="cpu")
ENTRIES = {
    "peers": ["clip-vit-b32", "resnet18"],
    "catalogue": ["resnet50", "dinov2-small", "clip-rn50", "clip-vit-l14"],
    "views": [""],
    "profile": ["clip-vit-b32", "resnet18"],
}


def ours(*backbones, extraction=CPU):
    """Two steps, as in the pipeline: listing the files, which is not timed, and extracting."""
    first, *others = embedders = [Embedder(backbone, extraction) for backbone in backbones]

    def extract(requests, out):
        beside = dict.fromkeys(others, frozenset(request.key for request in requests))
        for embedder in embedders:
            write_features(
                out,
                embedder.embed(requests, beside if embedder is first else {}),
                dimensions=embedder.dimensions,
                columns={"id": [request.digest for request in requests]},
                record=embedder.record,
            )

    def job(paths, out):
        shutil.rmtree(cache_folder() / "vectors", ignore_errors=True)
        return partial(extract, [Request(identify_image(p)[0], p) for p in paths], out)

    return job


def peer(embed):
    def extract(paths, out):
        with h5py.File(out, "w") as file:
            file["features"] = embed(paths)

    return lambda paths, out: partial(extract, paths, out)


def vectors_of(engine, paths, out):
    engine(paths, out)()
    with h5py.File(out) as file:
        return file["features"][()]


def best_rates(engines, paths, out, rounds):
    """Images a second."""
    rates = dict.fromkeys(engines, 0)
    for _ in range(rounds):
        for name, engine in engines.items():
            work, start = engine(paths, out), time.perf_counter()
            work()
            rates[name] = max(rates[name], len(paths) / (time.perf_counter() - start))
    return rates


def compare(name, sets, out, options):
    backbone = PARAMS.backbones[name]
    share = 8 if name == "clip-vit-l14" else 1  # It is eighteen times the work.
    engines = {"plain loop": peer(plain_loop(backbone)), "newkind": ours(backbone)}
    if options.what == "peers":
        calibration = [path for photos in sets for path in photos[-32:]]
        loops = {"PyTorch, bfloat16": plain_loop(backbone, bfloat16=True)}
        loops |= openvino_loops(backbone, calibration)
        engines |= {label: peer(loop) for label, loop in loops.items()}
    checked = [path for photos in sets for path in photos[: 24 // share]]
    vectors = {label: vectors_of(engine, checked, out) for label, engine in engines.items()}
    rates = best_rates(engines, sets[0][: options.images // share], out, options.rounds)
    print(f"{name} ({Embedder(backbone, CPU).record['run']['arithmetic']})")
    for label, rate in rates.items():
        by_set = cosines(vectors[label], vectors["plain loop"]).reshape(len(sets), -1)
        median, worst = np.median(by_set, axis=1).min(), by_set.min()
        print(
            f"  {label:42} {rate:6.1f} images/s  newkind is {rates['newkind'] / rate:5.2f} times it"
            f"  median {median:.4f}, worst {worst:.4f}",
            "" if median >= 0.997 and worst >= 0.99 else " breaks the promise",
            flush=True,
        )


def views(_name, sets, out, options):
    every = [PARAMS.backbone(view) for view in PARAMS.views]
    engines = {"all": ours(*every), "last": ours(*(view for view in every if not view.layers))}
    rates = best_rates(engines, sets[0][: options.images], out, options.rounds + 1)
    added = rates["last"] / rates["all"] - 1
    print(f"A new project's views: {rates['all']:.1f} images/s. The inner layers add {added:.1%}.")


def matrix_rate():
    """Multiply-adds a second on one core, in 8 bits and on the shape that is quickest."""
    graph, rows = Graph(), np.ones((200, 3072), np.uint8)
    product = graph("MatMulInteger", "pixels", np.ones((3072, 768), np.int8))
    ends = ("pixels", TensorProto.UINT8, rows.shape), (product, TensorProto.INT32, None)
    model = graph.model("product", *([helper.make_tensor_value_info(*end)] for end in ends))
    runner = OnnxRunner(model.SerializeToString())
    return rows.size * 768 / min(repeat(lambda: runner(rows), number=1, repeat=200))


def profile(name, _sets, out, _options):
    import onnxruntime

    model = Embedder(PARAMS.backbones[name], CPU).onnx_model()
    options, size, runs = onnxruntime.SessionOptions(), OnnxRunner(model).batch_size, 30
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.enable_profiling, options.profile_file_prefix = True, str(out)
    session = onnxruntime.InferenceSession(model, options)
    pixels = np.random.default_rng(0).integers(256, size=(size, 224, 224, 3), dtype=np.uint8)
    for _ in range(runs):
        session.run(None, {"pixels": pixels})
    times = Counter()
    for event in json.loads(Path(session.end_profiling()).read_text()):
        if event["name"].endswith("kernel_time"):
            times[event["args"]["op_name"]] += event["dur"] / (1000 * runs * size)
    print(f"{name}: {times.total():.1f} ms an image on one core")
    print(" ", ", ".join(f"{operator} {ms:.2f}" for operator, ms in times.most_common(10)))
    print(f"  8-bit products run at up to {matrix_rate() / 1e9:.0f} billion multiply-adds a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("what", choices=ENTRIES)
    parser.add_argument("entries", nargs="*", help="of a new project's catalogue")
    parser.add_argument("--images", type=int, default=256, help="to time; a multiple of 8")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["NEWKIND_CACHE"] = str(folder / "cache")
        sets = [random.Random(0).sample(unpack(name, folder), 800) for name in SETS]
        measure = {"views": views, "profile": profile}.get(options.what, compare)
        for name in options.entries or ENTRIES[options.what]:
            measure(name, sets, folder / "out.h5", options)


if __name__ == "__main__":
    main()
