"""Fitting and scoring speed on the whole CIFAR-100 protocol, as ratios within one run.

    NEWKIND_TEST_DATA=DIR python benchmarks/fitting_speed.py [--steps 8] [--no-dense]

Nearly all of the time goes to the dense transcription of k-PPCAs.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
from incremental import CASES, CLIP, SETTINGS, load, sessions_of

from newkind import IncrementalClassifier
from newkind.learning.ppca import PPCAs, Scorer
from newkind.numerics.device import Device

sys.path.append(str(Path(__file__).parents[1] / "tests" / "learning"))
from dense_kppca import DenseKPPCA


def timed(work, repeats=3):
    """The shortest of several runs' seconds, and the last one's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def learnt(model, sessions):
    for x, y in sessions:
        model.add_session(x, y)
    return model


def scoring_share(x, classes, rank):
    """The rate at which rows are scored, over that of one bare product of the same size."""
    rng, models = np.random.default_rng(0), PPCAs.empty(rank, x.shape[1], classes)
    for part in models:
        part[:] = 0.5 + rng.random(part.shape)
    scorer, rows = Scorer(models, Device("cpu")), np.arange(len(x))
    out = np.empty((len(x), classes * (rank + 1)), np.float32)
    product, _ = timed(lambda: np.matmul(x, scorer.stacked.T, out=out))
    return product, timed(lambda: scorer.nearest(x, rows))[0]


def later_sessions(data, size=8192):
    """Fifty equal sessions, half labelled, of which the first eight fill the memory."""
    rng, model, seconds = np.random.default_rng(0), IncrementalClassifier(), []
    for _ in range(50):
        rows = rng.choice(len(data.truth), size, replace=False)
        x = data.views[CLIP][rows] + 0.01 * rng.standard_normal((size, 512), np.float32)
        y = np.where(np.arange(size) % 2, data.truth[rows], -1)
        seconds.append(timed(lambda x=x, y=y: model.add_session(x, y), repeats=1)[0])
    return f"the 10th equal session takes {seconds[9]:.2f} s, and the 50th {seconds[49]:.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=8, help="few-shot sessions after the base")
    parser.add_argument("--no-dense", action="store_true", help="skip the dense transcription")
    options = parser.parse_args()
    data = load("cifar100")
    cuts, test = sessions_of("cifar100", CASES[0]._replace(protocol={"steps": options.steps}), 0)
    sessions, x = [(data.views[CLIP][rows], y) for rows, y in cuts], data.views[CLIP][test]

    seconds, models = {}, {}
    for method, rank in (("kppca", 10), ("frozen", 40), ("improve", 40)):
        seconds[method], model = timed(
            lambda method=method: learnt(IncrementalClassifier(**SETTINGS[method]), sessions)
        )
        models[method] = model
        product, scoring = scoring_share(x, len(model.classes_), rank)
        assessing, _ = timed(lambda model=model: model.assess(x))
        print(
            f"{method}: fits in {seconds[method]:.2f} s, accuracy "
            f"{100 * model.score(x, data.truth[test]):.2f}; scoring runs at {product / scoring:.0%}"
            f" of the matrix-product rate, and a whole assess() at {product / assessing:.0%}"
        )
    for slow, quick in ("frozen", "kppca"), ("improve", "frozen"):
        print(f"{slow} takes {seconds[slow] / seconds[quick]:.2f}x as long as {quick}")
    print(later_sessions(data), flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"peak memory {peak:.2f} GB, the features included", flush=True)

    if not options.no_dense:
        slow, dense = timed(lambda: learnt(DenseKPPCA(), sessions), repeats=1)
        agreement = np.mean(dense.predict(x) == models["kppca"].predict(x))
        print(
            f"dense transcription: {slow:.0f} s, kppca is {slow / seconds['kppca']:.0f}x as fast;"
            f" they agree on {agreement:.2%} of {len(x)} test predictions"
        )


if __name__ == "__main__":
    main()
