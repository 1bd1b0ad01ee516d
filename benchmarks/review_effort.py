"""Accuracy against clicks and keys, for a simulated person who starts from no label.

    python benchmarks/review_effort.py FOLDER... [--seeds 3] [--typed]

A folder has train/<class>/ and test/<class>/. Nine tenths of the training images become one
unlabelled pile. The person uses the app's endpoints, never errs, and follows the app's lead: they
name the clusters, then answer Label next. The rival labels random images with the same guesses and
keys, in several orders. Accuracy is that of the classifier, fitted to the labels and the pile.

The class names are given beforehand, as with `add-session --classes`. With --typed they are not,
and both spell each new name out, a key for each letter.
"""

import argparse
import shutil
from collections import Counter
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from review_app import run_to_clusters, served

from newkind import IncrementalClassifier
from newkind.backbones import Embedder, Request
from newkind.params.file import load_params
from newkind.project.data.samples import current_ledger
from newkind.project.editing.sessions import add_session, remove_session
from newkind.project.labelling.collection import embedded, load_collection
from newkind.project.setup.template import init_project
from newkind.storage import layout
from newkind.storage.images import identify_image

PAGE = 28  # tiles in view in a window of 1360 x 820
MISFITS = 1  # with more on a page, the person splits the cluster, or leaves it to Label next
SPLITS = 1
ORDERS = 4  # of random images, for each pile
KEYS_PER_CLASS = (1, 1.2, 1.4, 1.7, 2, 2.5, 3, 4, 5, 6, 8)
SHORTFALLS = (5, 2, 1)  # points below the accuracy with every label


class Person:
    """Knows each image's class. `steps` holds the effort and the labels after each decision."""

    def __init__(self, api, truth):
        self.api, self.truth, self.effort, self.labels, self.steps = api, truth, 0, {}, []

    def name_clusters(self):
        self.effort += 1  # Enter opens the first, and each one leads to the next
        for card in self.api("clusters")["clusters"]:
            self.name_cluster(card["key"], SPLITS)
        self.effort += 1  # to Label next

    def name_cluster(self, key, splits):
        cluster = self.api("cluster", key=key)
        page = cluster["tiles"][:PAGE]
        if not page:
            self.effort += 1
            return
        name = Counter(self.truth[tile[0]] for tile in page).most_common(1)[0][0]
        misfits = [tile for tile in page if not self.all_are(name, [tile])]
        if len(misfits) > MISFITS or len(misfits) == len(page):
            self.effort += 1  # H splits it, or S skips it
            for half in "ab" if splits else "":
                self.name_cluster(key + half, splits - 1)
            return
        ids = [id_ for tile in page if tile not in misfits for id_ in tile]
        if cluster["label"] == name:
            self.effort += len(misfits) + 2  # Enter, and S to move on
        elif misfits and cluster["label"]:  # A, a click on each misfit, the class, and S
            self.effort += len(misfits) + 2 + self.keys_for(name, ids)
        else:
            self.effort += len(misfits) + self.keys_for(name, ids, picker=bool(misfits))
        refused = [id_ for tile in misfits for id_ in tile if cluster["label"] in ("", name)]
        self.decide(name, ids, refused)

    def label_next(self, budget):
        while self.effort < budget and (tiles := self.api("label_next")["tiles"]):
            self.label(tiles[0])

    def label_at_random(self, budget, rng):
        for id_ in rng.permutation(list(self.truth)).tolist():
            if self.effort < budget:
                self.label([id_])

    def label(self, ids):
        name = self.truth[ids[0]]  # a burst takes one label, even if it was wrongly joined
        self.effort += self.keys_for(name, ids)
        self.decide(name, ids)

    def forget(self):
        """Take the whole sitting back, and give its steps."""
        remove_session("review-1")
        layout.decisions("review-1").unlink()
        return self.steps

    def all_are(self, name, tiles):
        return all(self.truth[id_] == name for tile in tiles for id_ in tile)

    def keys_for(self, name, ids, picker=False):
        """A digit; or a key to open the picker, letters until the class comes first, and Enter."""
        guesses = self.api("guesses", ids=ids[:100])["guesses"]
        if not picker and name.casefold() in [guess["name"].casefold() for guess in guesses]:
            return 1
        classes = [entry["name"].casefold() for entry in self.api("overview")["classes"]]
        if name.casefold() not in classes:
            return 2 + len(name)
        if picker:  # naming a cluster: arrows among the suggested names, or the name in full
            new = [guess["name"] for guess in guesses if guess["new"]]
            if name in new:
                return 2 + new.index(name)
        costs = []
        for letters in range(1, len(name) + 1):
            matches = [c for c in classes if c.startswith(name[:letters].casefold())]
            is_new = picker and letters < len(name)  # there, what is typed heads the list
            costs.append(2 + letters + matches.index(name.casefold()) + is_new)
        return min(costs)

    def decide(self, name, ids, refused=()):
        self.api("decide", verdicts=[["label", name, ids], ["not", name, list(refused)]])
        self.api("overview", wait=True)
        self.labels = self.labels | dict.fromkeys(ids, name)
        self.steps.append((self.effort, self.labels))


def one_pile(folder, typed, budgets, rng):
    """Accuracy within each budget for the person and at random, and that with every label."""
    files = rng.permutation(sorted(folder.glob("train/*/*")))
    files = files[: len(files) * 9 // 10]
    Path("pile").mkdir()
    for number, file in enumerate(files):
        shutil.copy(file, f"pile/{number}{file.suffix}")
    truth = {identify_image(file)[0]: file.parent.name for file in files}
    add_session("pile", Path("pile"), classes=[] if typed else sorted(set(truth.values())))
    run_to_clusters()

    with served() as api:
        person = Person(api, truth)
        if api("overview")["start"] == "clusters":
            person.name_clusters()
        person.label_next(budgets[-1])
        sittings = [person.forget()]
        for _ in range(ORDERS):
            (person := Person(api, truth)).label_at_random(budgets[-1], rng)
            sittings.append(person.forget())

    params = load_params()
    pile = load_collection(params, embedded(params, current_ledger()))
    tests = sorted(folder.glob("test/*/*"))
    requests = [Request(identify_image(file)[0], file, 0) for file in tests]
    views = {
        view: np.vstack(list(Embedder(params.backbone(view), params.extract).embed(requests)))
        for view in params.views
    }

    def accuracy(labels):
        if not labels:
            return 0.0
        model = IncrementalClassifier().fit(pile.views, [labels.get(id_, "") for id_ in pile.ids])
        return 100 * np.mean(model.predict(views) == [file.parent.name for file in tests])

    def curve(steps):
        reached = np.searchsorted([effort for effort, _ in steps], budgets, side="right")
        scores = {n: accuracy(steps[n - 1][1] if n else {}) for n in set(reached)}
        return [scores[n] for n in reached]

    ours, *random = map(curve, sittings)
    return ours, np.mean(random, axis=0), accuracy(truth)


def needed(budgets, curve, goal):
    """The effort from which the mean curve first reaches the goal, between two budgets."""
    if not (reached := np.flatnonzero(curve >= goal)).size:
        return np.nan
    ends = [max(reached[0] - 1, 0), reached[0]]
    return np.interp(goal, curve[ends], budgets[ends])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=lambda text: Path(text).resolve())
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--typed", action="store_true")
    options = parser.parse_args()
    for folder in options.folders:
        names, runs = [each.name for each in folder.glob("train/*")], []
        spelling = options.typed * sum(len(name) + 1 for name in names)
        budgets = spelling + (len(names) * np.array(KEYS_PER_CLASS)).round().astype(int)
        for seed in range(options.seeds):
            with TemporaryDirectory() as root, chdir(root):
                init_project(Path())
                runs.append(one_pile(folder, options.typed, budgets, np.random.default_rng(seed)))
        app, random, best = (np.mean(part, axis=0) for part in zip(*runs, strict=True))
        print(f"\n{folder.name}: {best:.1f}% with every label")
        print("clicks and keys", *budgets, sep=" | ")
        print("the app", *app.round(1), sep=" | ")
        print("random images", *random.round(1), sep=" | ")
        for goal in best - np.array(SHORTFALLS):
            ours, theirs = (needed(budgets, curve, goal) for curve in (app, random))
            print(f"{goal:.1f}% takes {ours:.0f}, against {theirs:.0f}: {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
