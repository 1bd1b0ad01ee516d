"""Time and peak memory of discovery, on seeded synthetic features read from HDF5.

    python benchmarks/discovery_scale.py [--only TEXT] [--shares 0.1 1]

adaptive finds 100 classes in 100,000 unlabelled rows of two 512-column views, beside 20,000
labelled rows of 100 others. iicmvncd runs 20 restarts at the size of YTB10: 38,654 rows, four views
of 2,672 columns in all, and five known and five novel classes. Each case runs in its own process.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np

from newkind import Discoverer
from newkind.arrays import blocks
from newkind.evaluation import clustering_accuracy

# Parameters, labelled rows, unlabelled rows, classes of each kind, and the views' widths.
CASES = {
    "adaptive, auto": ({}, 20_000, 100_000, 100, [512, 512]),
    "adaptive, count given": ({"n_clusters": 100}, 20_000, 100_000, 100, [512, 512]),
    "iicmvncd": ({"n_clusters": 5, "method": "iicmvncd"}, 19_327, 19_327, 5, [944, 576, 512, 640]),
}
LATENT = 64


def write_features(path, labelled, unlabelled, n_classes, widths):
    """Families of five related classes, which every view sees through its own map and noise."""
    rng = np.random.default_rng(0)

    def normal(*shape):
        return rng.standard_normal(shape, np.float32)

    is_novel = rng.permutation(labelled + unlabelled) >= labelled
    truth = rng.integers(n_classes, size=len(is_novel)) + n_classes * is_novel
    families = normal(2 * n_classes // 5, LATENT)[rng.permutation(2 * n_classes) // 5]
    means = 0.6 * families + 0.5 * normal(2 * n_classes, LATENT)
    latent = means[truth] * (1 + 0.25 * normal(len(truth), 1)) + normal(len(truth), LATENT)
    with h5py.File(path, "w") as file:
        file["truth"], file["y"] = truth, np.where(is_novel, -1, truth)
        for v, width in enumerate(widths):
            mixing = normal(LATENT, width) * np.arange(1, LATENT + 1)[:, None] ** -0.5
            view = file.create_dataset(f"views/{v}", (len(truth), width), np.float32)
            for rows in blocks(len(truth)):
                view[rows] = latent[rows] @ mixing + 2 * normal(len(truth[rows]), width)


def measure(path, params):
    with h5py.File(path) as file:
        y, truth = file["y"][:], file["truth"][:]
        wall, cpu = time.perf_counter(), time.process_time()
        model = Discoverer(**params).fit(dict(file["views"]), y)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    accuracy = clustering_accuracy(truth[y < 0], model.labels_)
    return wall, (
        f"{len(y):7,} rows  {wall:6.1f} s  {cpu:6.1f} s CPU  {peak:4.2f} GB  "
        f"{model.n_clusters_:3} clusters  accuracy {accuracy:.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="only the cases whose name holds this text")
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1], help="of the rows")
    args = parser.parse_args()
    for name in (name for name in CASES if args.only in name):
        params, labelled, unlabelled, *rest = CASES[name]
        times = []
        for share in args.shares:
            with TemporaryDirectory() as folder:
                path = Path(folder) / "features.h5"
                write_features(path, round(share * labelled), round(share * unlabelled), *rest)
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    wall, line = process.submit(measure, path, params).result()
            times.append(wall)
            print(f"{name:22} {line}  {wall / times[0]:4.1f} x the first", flush=True)


if __name__ == "__main__":
    main()
