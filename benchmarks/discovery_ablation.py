"""What each mechanism of adaptive discovery earns: the figures with it switched off.

    NEWKIND_TEST_DATA=DIR python benchmarks/discovery_ablation.py [--seeds 1] [--only TEXT]

`given` and `auto` are mean accuracies on the tables of discovery.py. The other columns are means
over the sets of discovery_pools.py. A mechanism is run only where it can matter.
"""

import argparse
from contextlib import nullcontext
from unittest.mock import patch

import discovery
import discovery_pools
import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from newkind import Discoverer
from newkind.discovery.adaptive import algorithm, graph, screening, space, spectral
from newkind.evaluation import clustering_accuracy

TABLES = ["uci-digit", "Wikipedia", "CCV", "Prokaryotic", "BBCSport", "3Sources", "LandUse_21"]
POOLS = ["grocery", "signs", "steel", "textures"]
RARE = ["grocery", "steel"]
familiarity, class_rungs, learn_space = screening.familiarity, graph.class_rungs, space.learn_space
SPACES = {}


def flags_alone(rungs, known, guesses, unknown):
    shares = [np.bincount(groups, ~unknown) / np.bincount(groups) for groups in rungs]
    return np.mean([share[groups] for share, groups in zip(shares, rungs, strict=True)], axis=0)


# What is replaced, by what, and where it can matter: given, auto, mixed or rare.
WITHOUT = {
    "nothing": (None, None, None, "gamr"),
    "choice of scaling": (space, "CLEARLY", 1e9, "g"),
    "whitening": (space, "whiten", lambda points, known: points, "gm"),
    "damping and radius": (space, "on_sphere", lambda x: normalize(x - x.mean(axis=0)), "g"),
    "view weights": (space, "held_out_purity", lambda points, known: 1.0, "g"),
    "resolution from labels": (
        graph,
        "class_rungs",
        lambda r, g, k: class_rungs(r, g, 0 * k - 1),
        "am",
    ),
    "consensus of rungs": (graph, "consensus", lambda rungs, wanted: rungs[wanted[0]], "am"),
    "count of labels": (screening, "familiarity", flags_alone, "mr"),
    "classifier's flags": (
        screening,
        "familiarity",
        lambda r, k, g, u: familiarity(r, k, g, u & False),
        "mr",
    ),
    "finer rungs": (algorithm, "FINER_RUNGS", 0, "mr"),
    "standing apart": (screening, "APART", 0, "mr"),
    "all-novel pools": (screening, "MANY_OLD", 0, "a"),
    "each view's graph": (
        spectral,
        "fused_graph",
        lambda x, edges, count, f=spectral.fused_graph: f(x, [], count),
        "g",
    ),
    "consensus of k-means": (spectral, "RUNS", 3, "g"),
    "merged communities": (algorithm, "AGREED", 2, "g"),
}


def remembered_space(views, known, sample):
    """`learn_space`, once for each draw, since most mechanisms leave it alone."""
    views = list(views)
    key = known.tobytes(), float(views[0].sum())
    if key not in SPACES:
        SPACES[key] = learn_space(views, known, sample)
    return SPACES[key]


def on_table(name, seed, column):
    views, y, truth, count = discovery.halves(name, seed)
    model = Discoverer(count if column == "given" else "auto", random_state=seed)
    return {column: clustering_accuracy(truth, model.fit_predict(views, y))}


def figures(where, seeds):
    for seed in range(seeds):
        for column in ("given", "auto"):
            yield from (on_table(name, seed, column) for name in TABLES if column[0] in where)
        yield from (discovery_pools.mixed(name, seed) for name in POOLS if "m" in where)
    for seed in range(5 * seeds if "r" in where else 0):
        yield from (discovery_pools.rare(name, seed) for name in RARE)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    args = parser.parse_args()
    for name, (module, attribute, stand_in, where) in WITHOUT.items():
        if args.only in name:
            with (
                patch.object(module, attribute, stand_in) if module else nullcontext(),
                patch.object(
                    algorithm, "learn_space", learn_space if module is space else remembered_space
                ),
            ):
                means = pd.DataFrame(figures(where, args.seeds)).mean()
            means = means.drop(["novel classes", "confidence off purity"], errors="ignore")
            print(f"without {name}:", *(f"{k} {v:.1f};" for k, v in means.items()), flush=True)


if __name__ == "__main__":
    main()
