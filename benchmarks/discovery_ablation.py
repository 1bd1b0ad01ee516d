"""What each mechanism of adaptive discovery earns: the figures with it switched off.

    NEWKIND_TEST_DATA=DIR python benchmarks/discovery_ablation.py [--seeds 1] [--only TEXT]

`given` and `auto` are mean accuracies on the tables of discovery.py. `scaled` is that on
uci-digit's last view, with each column in its own unit from 1 to 1000. The other columns are means
over the pools of discovery_pools.py. A mechanism is run only where it can matter.
"""

import argparse
from contextlib import nullcontext
from unittest.mock import patch

import discovery
import discovery_pools
import numpy as np
import pandas as pd
from joblib import hash as digest
from sklearn.preprocessing import normalize

from newkind import Discoverer
from newkind.discovery.adaptive import algorithm, graph, means, metric, screening, spectral
from newkind.evaluation import clustering_accuracy

TABLES = ["uci-digit", "Wikipedia", "CCV", "Prokaryotic", "BBCSport", "3Sources", "LandUse_21"]
POOLS = ["cifar100", "grocery", "signs", "steel", "textures"]
RARE = ["grocery", "steel"]
familiarity, class_scales = screening.familiarity, graph.class_scales
adjusted_rand, fused_graph = graph.adjusted_rand, spectral.fused_graph

# What is replaced, by what, and where it can matter: given, scaled, auto, mixed, uneven or rare.
WITHOUT = {
    "nothing": (None, None, None, "gsamur"),
    "choice of scaling": (metric, "Z_SCORE_GAIN", 1e9, "gs"),
    "whitening": (metric, "whiten", lambda points, known: points, "gm"),
    "damping and radius": (metric, "on_sphere", lambda x: normalize(x - x.mean(axis=0)), "g"),
    "view weights": (metric, "held_out_purity", lambda points, known: 1.0, "g"),
    "scale from labels": (
        graph,
        "class_scales",
        lambda p, g, k: class_scales(p, g, 0 * k - 1),
        "am",
    ),
    "equal class weights": (graph, "adjusted_rand", lambda a, b, *_: adjusted_rand(a, b), "amu"),
    "consensus of scales": (graph, "consensus", lambda found, scales: found[scales[0]], "am"),
    "joining linked pieces": (means, "SAME_IF_LINKED", 1, "am"),
    "label coverage": (screening, "label_coverage", lambda *_: (1, None), "mr"),
    "classifier's flags": (
        screening,
        "familiarity",
        lambda *a: familiarity(*a[:3], a[3] & False),
        "mr",
    ),
    "finer scales": (algorithm, "FINER_SCALES", 0, "mr"),
    "standing apart": (screening, "APART", 0, "mr"),
    "lead of one class": (screening, "LEAD", 9, "mur"),
    "all-novel pools": (screening, "MANY_OLD", 0, "a"),
    "each view's graph": (spectral, "fused_graph", lambda x, _, k: fused_graph(x, [], k), "g"),
    "spectral clusters under auto": (algorithm, "EVEN", 9, "a"),
    "merged communities": (algorithm, "AGREED", -1, "g"),
}


def remembered(function):
    """`function`, run once for each input, since most mechanisms leave the early steps alone."""
    results = {}

    def lookup(*arguments):
        key = digest(arguments)
        if key not in results:
            results[key] = function(*arguments)
        return results[key]

    return lookup


join_views = remembered(metric.join_views)


def on_table(name, seed, column):
    views, y, truth, count = discovery.halves(name, seed)
    if column == "scaled":
        rng = np.random.default_rng(seed)
        views = [view * 10.0 ** rng.integers(4, size=view.shape[1]) for view in views][-1:]
    model = Discoverer("auto" if column == "auto" else count, random_state=seed)
    return {column: clustering_accuracy(truth, model.fit_predict(views, y))}


def figures(where, seeds):
    for seed in range(seeds):
        for column in ("given", "auto"):
            yield from (on_table(name, seed, column) for name in TABLES if column[0] in where)
        if "s" in where:
            yield on_table("uci-digit", seed, "scaled")
        yield from (discovery_pools.mixed(name, seed) for name in POOLS if "m" in where)
    for seed in range(5 * seeds):
        yield from (discovery_pools.rare(name, seed) for name in RARE if "r" in where)
        if "u" in where:
            found = discovery_pools.uneven("digits", seed)
            yield {f"uneven {key}": found[key] for key in ("clusters", "novel accuracy")}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    args = parser.parse_args()
    graph.affinities = remembered(graph.affinities)
    graph.multiscale_communities = remembered(graph.multiscale_communities)
    for name, (module, attribute, stand_in, where) in WITHOUT.items():
        if args.only in name:
            join = metric.join_views if module is metric else join_views
            with (
                patch.object(module, attribute, stand_in) if module else nullcontext(),
                patch.object(algorithm, "join_views", lambda v, *a, f=join: f(list(v), *a)),
            ):
                row = pd.DataFrame(figures(where, args.seeds)).mean()
            row = row.drop(["novel classes", "confidence off purity"], errors="ignore")
            print(f"without {name}:", *(f"{k} {v:.1f};" for k, v in row.items()), flush=True)


if __name__ == "__main__":
    main()
