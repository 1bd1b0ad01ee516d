"""CPU time to read a view CSV of about 20 MB, beside pandas: python benchmarks/view_csv.py"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from newkind.datasets.readers.view_csv import read_view_csv


def seconds(read, *arguments, **options):
    times = []
    for _ in range(3):
        start = time.process_time()
        read(*arguments, **options)
        times.append(time.process_time() - start)
    return min(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "view.csv")
        for shape, sep, decimal in [
            ((2000, 1000), ",", "."),
            ((100, 20_000), ",", "."),
            ((100_000, 20), ",", "."),
            ((2000, 1000), ";", ","),
        ]:
            table = pd.DataFrame(np.random.default_rng(0).normal(size=shape)).add_prefix("g")
            table.to_csv(path, sep=sep, decimal=decimal, index_label="id", float_format="%.7f")
            ours = seconds(read_view_csv, path)
            theirs = seconds(pd.read_csv, path, sep=sep, decimal=decimal, index_col=0)
            print(f"{shape} {sep} {ours:.2f} s, pandas {theirs:.2f} s, ratio {ours / theirs:.1f}")


if __name__ == "__main__":
    main()
