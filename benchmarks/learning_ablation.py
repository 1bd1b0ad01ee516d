"""What each mechanism of the adaptive method is worth: the change when it is switched off.

    NEWKIND_TEST_DATA=DIR python benchmarks/learning_ablation.py [--seeds 1] [--only TEXT]

The first three columns are means over the sets of weekly.py. The last is the final accuracy on
CIFAR-100 with one label for each new class, under `old_classes: frozen`.
"""

import argparse
from unittest.mock import patch

import numpy as np
import pandas as pd
from incremental import CASES, learner_scores
from weekly import set_names, thinned, week_by_week

from newkind.learning import tuned
from newkind.learning.adaptive import self_training


def off(**values):
    return patch.multiple(tuned, **values)


def even_weights(best, sample, size):
    return np.zeros((sample.sessions.max() + 1, size), np.float32)


SWITCHES = {
    "nothing": off(ROUNDS=tuned.ROUNDS),
    "the second round": off(ROUNDS=1),
    "cross-fitted whitening": off(PLENTY=0),
    "the stretch": off(STRETCH=0),
    "smoothed responsibilities": off(CLASS_SMOOTHING=0),
    "smoothed ranks": off(RANK_SMOOTHING=0),
    "community odds": off(COMMUNITY_ODDS=1),
    "labels in the community": off(MAX_RANK=0),
    "weights by session": patch.object(self_training, "_log_weights", even_weights),
    "class shapes": off(SHAPE_ROWS=1e9),
    "class levels": off(LEVEL_PRIOR=1e9),
    "the background's margin": off(BACKGROUND_MARGIN=0),
    "the threshold's allowances": off(RESERVED=0, CAUTION=0),
}


def scores(seeds):
    runs = (week_by_week(thinned(name), seed) for name in set_names() for seed in range(seeds))
    paper = [learner_scores("frozen", "cifar100", CASES[2], seed, {})[0] for seed in range(seeds)]
    return pd.Series(pd.DataFrame(runs).mean().to_dict() | {"1-shot": np.mean(paper)})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", default="", help="switches whose name holds this text")
    options = parser.parse_args()
    print("| Without | Accuracy | AUROC | Known kept | 1-shot |\n|---|---|---|---|---|")
    for name, switch in SWITCHES.items():
        if options.only in name:
            with switch:
                print(
                    f"| {name}", *scores(options.seeds).round(1), sep=" | ", end=" |\n", flush=True
                )


if __name__ == "__main__":
    main()
