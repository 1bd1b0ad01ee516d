"""The ImageNet protocol of k-PPCAs, on seeded synthetic features streamed from HDF5.

    python benchmarks/learning_scale.py [--method all] [--share 1.0] [--folder DIR]

1,000 classes of 1,281 rows and 640 columns: 500 in the base session and 100 in each of five more,
all with two labels a class. The full file takes 1.7 GB in a temporary folder.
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
from incremental import SETTINGS

from newkind import IncrementalClassifier
from newkind.arrays import blocks

SESSIONS, ROWS_PER_CLASS, WIDTH, SHOTS, TEST_ROWS = [500] + [100] * 5, 1281, 640, 2, 20


class Classes:
    """Families of ten related classes, under strong variation that all classes share.

    Each class also varies along some of a common stock of directions, and a row shows its class
    more or less clearly.
    """

    def __init__(self):
        self.rng, n = np.random.default_rng(0), sum(SESSIONS)
        self.spectrum = np.arange(1, WIDTH + 1, dtype=np.float32) ** -0.3
        families = self.normal(n // 10, WIDTH)[self.rng.permutation(n) // 10]
        self.means = 0.42 * families + 0.3 * self.normal(n, WIDTH)
        self.stock = 0.15 * self.normal(64, WIDTH)
        self.uses = self.rng.random((n, 64)) < 0.15

    def normal(self, *shape):
        return self.rng.standard_normal(shape, np.float32)

    def write(self, group, y):
        group["truth"] = y
        x = group.create_dataset("x", (len(y), WIDTH), np.float16)
        for part in blocks(len(y)):
            k = y[part]
            rows = (
                self.normal(len(k), WIDTH) + (self.normal(len(k), 64) * self.uses[k]) @ self.stock
            )
            rows += self.means[k] * (1 + 0.35 * self.normal(len(k), 1))
            x[part] = rows * self.spectrum


def write_features(path, share):
    classes, each = Classes(), max(round(share * ROWS_PER_CLASS), SHOTS)
    with h5py.File(path, "w") as file:
        for s, new in enumerate(np.split(np.arange(sum(SESSIONS)), np.cumsum(SESSIONS)[:-1])):
            pool = classes.rng.permutation(np.repeat(new, each - SHOTS))
            classes.write(file.create_group(str(s)), np.append(np.repeat(new, SHOTS), pool))
        classes.write(file.create_group("test"), np.repeat(np.arange(sum(SESSIONS)), TEST_ROWS))


def learn(path, method):
    model, rows, seconds, cpu = (
        IncrementalClassifier(**SETTINGS[method]),
        0,
        [],
        time.process_time(),
    )
    with h5py.File(path) as file:
        for s, ways in enumerate(SESSIONS):
            y, start = file[f"{s}/truth"][()], time.perf_counter()
            y[SHOTS * ways :] = -1
            model.add_session(file[f"{s}/x"], y)
            seconds.append(time.perf_counter() - start)
            rows += len(y)
        cpu = time.process_time() - cpu
        score = model.score(file["test/x"], file["test/truth"][()])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return (
        f"{method}: {rows:,} rows in {sum(seconds):.0f} s (base session {seconds[0]:.0f} s, "
        f"processor time {cpu:.0f} s), peak memory {peak:.2f} GB, final accuracy {100 * score:.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--method", choices=[*SETTINGS, "all"], default="all")
    parser.add_argument("--share", type=float, default=1.0, help="of each class's rows")
    parser.add_argument("--folder", help="where to put the temporary file")
    options = parser.parse_args()
    with TemporaryDirectory(dir=options.folder) as folder:
        path = Path(folder) / "features.h5"
        write_features(path, options.share)
        for method in SETTINGS if options.method == "all" else (options.method,):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # for its own peak memory
                print(fresh.submit(learn, path, method).result(), flush=True)


if __name__ == "__main__":
    main()
