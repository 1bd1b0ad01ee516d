import numpy as np
import pytest

from newkind import Discoverer
from newkind.datasets.readers.tables import read_table
from newkind.evaluation import clustering_accuracy


@pytest.mark.parametrize(
    ("name", "method", "auto", "least"),
    [
        ("uci-digit", "iicmvncd", False, 92.5),
        ("Wikipedia", "iicmvncd", False, 64),
        ("uci-digit", "adaptive", False, 98),
        ("Wikipedia", "adaptive", False, 68),
        ("CCV", "adaptive", False, 35),
        ("Cora", "adaptive", False, 80),
        ("Prokaryotic", "adaptive", False, 90),
        ("100Leaves", "adaptive", True, 93),
        ("3Sources", "adaptive", True, 82),
        ("3Sources", "adaptive", False, 95),
    ],
)
def test_accuracy_on_the_novel_half(real_data, name, method, auto, least):
    table = read_table(real_data / "multiview" / f"{name}.mat")
    n_known = len(table.classes) // 2
    y = np.where(table.labels < n_known, table.labels, -1)
    model = Discoverer("auto" if auto else len(table.classes) - n_known, method=method)
    assert clustering_accuracy(table.labels[y < 0], model.fit_predict(table.views, y)) >= least
