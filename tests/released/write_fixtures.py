"""How the files in this folder were made. It runs under newkind 0.1.0 (commit 7370d99) only.

The rows are seeded toy classes in two views, one of which has no negative value.
"""

from pathlib import Path

import numpy as np

from newkind import IncrementalClassifier
from newkind.storage.features import write_features

HERE = Path(__file__).parent
NAMES = np.array(["vole", "fox", "stoat", "käfer", "badger", "owl", "hare", "wren"])
rng = np.random.default_rng(0)
means = 0.75 * rng.standard_normal((len(NAMES), 64))


def draw(classes, each):
    y = rng.permutation(np.repeat(classes, each))
    x = (means[y] + rng.standard_normal((len(y), 64))).astype(np.float16).astype(np.float32)
    return {"shape": x[:, :40], "colour": np.maximum(x[:, 40:] + 1, 0)}, NAMES[y]


def session(classes, shots, pooled, each):
    (labelled, y), (pool, _) = draw(classes, shots), draw(pooled, each)
    views = {name: np.vstack([labelled[name], pool[name]]) for name in labelled}
    return views, np.append(y, [""] * len(pooled) * each)


chain = [session([0, 1, 2], 30, [0], 5), session([3, 4], 5, [0, 3, 4, 5, 6], 40)]
chains = {"adaptive": chain, "kppca": chain, "few": [session([0, 1, 2], 4, [0], 0)]}
test, truth = draw(range(len(NAMES)), 30)
for view, x in test.items():
    write_features(
        HERE / f"{view}.h5",
        [x],
        dimensions=x.shape[1],
        columns={"id": [f"row{i}" for i in range(len(x))], "crop": ["0"] * len(x)},
        record={"backbone": {"library": "table", "dimensions": x.shape[1]}},
    )
answers = {"truth": truth, "sums": [x.sum(dtype=np.float64) for x in test.values()]}
for name, sessions in chains.items():
    model = IncrementalClassifier(method="kppca" if name == "kppca" else "adaptive")
    for views, y in sessions:
        model.add_session(views, y)
    model.metadata_ = {"session": name}
    model.save(HERE / f"{name}.h5")
    verdict = model.assess(test)
    answers |= {f"{name}_{field}": value for field, value in verdict._asdict().items()}
    answers[f"{name}_best"] = model.classes_[verdict.best]
np.savez_compressed(HERE / "answers.npz", **answers)
