"""What each screen shows at a `Moment`, as plain values for JSON.

A tile is the ids of one burst's frames, or of a lone image. A decision on it covers them all.
"""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from newkind.errors import NewkindError, did_you_mean
from newkind.project.labelling.collection import embedded_sessions
from newkind.review.clusters import Candidate, as_decided
from newkind.review.desk import Moment
from newkind.review.words import Words
from newkind.storage.manifests import DISMISSED, IGNORED, LABELLED, sample_names

LOOK_ALIKES = 60
FOUND = 600
COVER = 8  # images on a cluster's card
KEYS = 8  # names that are one key away
FEWEST, MOST = 3, 5  # of those, classes that have labels
LOOSE = "loose"  # the key of the unknowns that are in no cluster

Screen = dict[str, Any]


def overview(moment: Moment) -> Screen:
    """The counts beside every screen, and the screen with the most useful next step."""
    roles, waiting = Counter(moment.ledger.role.to_numpy()), _waiting(moment)
    labelled, predicted = moment.counts, Counter(_predictions(moment, waiting))
    covers = dict(zip(moment.labels[::-1], moment.images.ids[::-1], strict=True))
    unnamed = sum(not cluster.label for cluster in waiting.values())
    brought = {name for name, session in moment.params.sessions.items() if not session.is_accepted}
    unread = brought - set(embedded_sessions(moment.params))
    if unread or not len(moment.ledger):
        start = "start"
    else:
        start = "clusters" if unnamed else "label" if moment.open.any() else "classes"
    return {
        "unread": sorted(unread),
        "images": len(moment.ledger),
        "labelled": roles[LABELLED],
        "unlabelled": int(moment.open.sum()),
        "set_aside": roles[IGNORED] + roles[DISMISSED],
        "clusters": unnamed,
        "suspects": len(_suspects(moment)),
        "classes": [
            {"name": c, "labelled": labelled[c], "predicted": predicted[c], "cover": covers.get(c)}
            for c in moment.classes
        ],
        "start": start,
    }


def label_next(moment: Moment, skipped: list[str], first: list[str]) -> Screen:
    """The image that teaches most, or `first`; the unlabelled ones most like it; and the next."""
    passed = np.isin(moment.images.bursts, moment.images.bursts[moment.rows_of(skipped)])
    pool = moment.open & ~passed
    rows = np.concatenate(
        [moment.rows_of(first), moment.advice.suggested, np.flatnonzero(pool)[:3]]
    )
    rows = pd.unique(rows[pool[rows]])
    if not len(rows):
        return {"tiles": [], "coming": []}
    same = moment.open & (moment.images.bursts == moment.images.bursts[rows[0]])
    alike = _best(_likeness(moment, rows[:1]), moment.open & ~same, LOOK_ALIKES)
    return {
        "tiles": tiles(moment, np.concatenate([rows[:1], np.flatnonzero(same), alike])),
        "coming": moment.images.ids[rows[1:3]].tolist(),
    }


def clusters(moment: Moment, words: Words | None) -> Screen:
    """A card for each cluster that still has images to decide on."""
    waiting = _waiting(moment)
    cards = [
        _card(moment, words, key, cluster) | {"tiles": tiles(moment, cluster.rows[:200])[:COVER]}
        for key, cluster in waiting.items()
    ]
    loose = _loose(moment, waiting)
    return {
        "clusters": sorted(cards, key=lambda card: bool(card["label"])),
        "names_coming": bool(words and words.loading.is_alive()),
        "loose": {"size": len(loose), "tiles": tiles(moment, loose[:200])[:COVER]},
    }


def cluster(moment: Moment, words: Words | None, key: str) -> Screen:
    """The undecided images of a cluster, of a part of one, or of several."""
    if key == LOOSE:
        rows = _loose(moment, _waiting(moment))
        return {"key": key, "size": len(rows), "label": "", "tiles": tiles(moment, rows)}
    found = _remainder(moment, moment.clustering.cluster(key, moment.images.points))
    return _card(moment, words, key, found) | {"tiles": tiles(moment, found.rows)}


def a_class(moment: Moment, name: str, labelled: bool, surest_first: bool) -> Screen:
    """A class's labelled or predicted images, the doubtful ones first unless `surest_first`."""
    if name not in moment.classes:
        raise NewkindError(f"There is no class {name!r}. {did_you_mean(name, moment.classes)}")
    members = moment.labels if labelled else _predictions(moment, _waiting(moment))
    rows = np.flatnonzero(members == name)
    if name in moment.advice.classes:
        own = moment.advice.classes.index(name)
        similarities = moment.advice.sketch.similarities[rows]
        rival = np.delete(similarities, own, axis=1).max(axis=1, initial=0)
        margins = similarities[:, own] - rival
        rows = rows[np.argsort(-margins if surest_first else margins, kind="stable")]
    return {"tiles": tiles(moment, rows)}


def set_aside(moment: Moment) -> Screen:
    """The ignored and dismissed images, which a label brings back."""
    return {"tiles": tiles(moment, np.flatnonzero(moment.ledger.role.isin([IGNORED, DISMISSED])))}


def suspects(moment: Moment) -> Screen:
    """The labels that the last run doubted, and that nobody has changed since."""
    rows = _suspects(moment)
    captions = dict(zip(rows.id, rows.label + " → " + rows.likelier + "?", strict=True))
    return {"tiles": [[id_] for id_ in rows.id], "captions": captions}


def search(
    moment: Moment, words: Words | None, text: str, like: list[str], name: str, everything: bool
) -> Screen:
    """The images nearest to some words, to the examples in `like`, or to a class's labels."""
    if like or name:
        examples = moment.rows_of(like) if like else np.flatnonzero(moment.labels == name)
        scores = _likeness(moment, examples)
    elif words:
        scores = words.similarities(moment.images, text)
    else:
        raise NewkindError(
            "No view of this project has a text tower. Search by an example, or add a CLIP "
            "backbone such as clip-vit-b32 to `views` in params.yaml."
        )
    among = (moment.images.present if everything else moment.open).copy()
    among[moment.rejections.get(name, [])] = False
    rows = _best(scores, among, FOUND)
    captions = dict(zip(moment.images.ids[rows], moment.labels[rows], strict=True))
    return {"tiles": tiles(moment, rows), "captions": captions}


def guesses(moment: Moment, words: Words | None, ids: list[str]) -> Screen:
    """The likeliest classes of these images together, then names that have no label yet."""
    rows, advice = moment.rows_of(ids), moment.advice
    nearness = advice.sketch.similarities[rows].mean(axis=0)
    ranked = [advice.classes[k] for k in np.argsort(-nearness, kind="stable")]
    ruled_out = {name for name, no in moment.rejections.items() if np.isin(rows, no).all()}
    known = [name for name in ranked if name in moment.classes and name not in ruled_out]
    # A class may be too young for the advice, and is then likely to be wanted again.
    known[1:1] = [c for c in moment.classes if c in moment.counts and c not in advice.classes]
    expected = [name for name in moment.classes if name not in moment.counts]
    expected = words.ranked(moment.images, rows, expected) if words else expected
    names = [n for n in dict.fromkeys(_names(moment, words, rows) + expected) if n not in ruled_out]
    offered = [*known[: np.clip(KEYS - len(names), FEWEST, MOST)], *names][:KEYS]
    first = moment.ledger.iloc[rows[:1]]
    return {
        "guesses": [{"name": name, "new": name not in moment.counts} for name in offered],
        "file": sample_names(first).item(),
        "label": first.label.item(),
    }


def tiles(moment: Moment, rows: np.ndarray) -> list[list[str]]:
    """These rows' ids in order, with the frames of a burst gathered at its first."""
    rows, ids = pd.unique(rows), moment.images.ids.to_numpy()
    bursts: dict[tuple[int, str], list[str]] = {}
    keys = zip(moment.images.bursts[rows].tolist(), moment.labels[rows], strict=True)
    for key, id_ in zip(keys, ids[rows], strict=True):
        bursts.setdefault(key, []).append(id_)
    return list(bursts.values())


def _suspects(moment: Moment) -> pd.DataFrame:
    rows = moment.images.ids.get_indexer(moment.suspects.id)
    return moment.suspects[
        (rows >= 0) & (np.append(moment.labels, "")[rows] == moment.suspects.label)
    ]


def _card(moment: Moment, words: Words | None, key: str, cluster: Candidate) -> Screen:
    names = [] if cluster.label else _names(moment, words, cluster.rows)
    return {"key": key, "size": len(cluster.rows), "label": cluster.label, "names": names}


def _names(moment: Moment, words: Words | None, rows: np.ndarray) -> list[str]:
    """What CLIP calls these images, unless a class with labels already has that name."""
    taken = {name.casefold() for name in moment.counts}
    expected = [name for name in moment.params.learn.classes if name.casefold() not in taken]
    names = words.names(moment.images, rows, expected) if words else []
    return [name for name in names if name.casefold() not in taken]


def _remainder(moment: Moment, cluster: Candidate) -> Candidate:
    decided = as_decided(cluster, moment.ledger, moment.rejections, moment.classes)
    rows, label = decided or Candidate(cluster.rows[:0])
    return Candidate(rows[moment.open[rows]], label)


def _waiting(moment: Moment) -> dict[str, Candidate]:
    left = {key: _remainder(moment, c) for key, c in moment.clustering.clusters.items()}
    return {key: cluster for key, cluster in left.items() if len(cluster.rows)}


def _loose(moment: Moment, waiting: dict[str, Candidate]) -> np.ndarray:
    """The unknowns that are in no cluster, or were turned out of theirs."""
    loose = moment.open.copy()
    for cluster in moment.clustering.clusters.values():
        loose[cluster.rows] = False
    loose |= moment.open & (moment.ledger["not"] != "").to_numpy()
    for cluster in waiting.values():
        loose[cluster.rows] = False
    return moment.clustering.unknown[loose[moment.clustering.unknown]]


def _predictions(moment: Moment, waiting: dict[str, Candidate]) -> np.ndarray:
    """(n,) each open image's likeliest class, or "". An unnamed cluster is of no class yet."""
    classes, similarities = moment.advice.classes, moment.advice.sketch.similarities
    if not classes:
        return np.full(len(moment.ledger), "", object)
    best, doubted = similarities.argmax(axis=1), np.flatnonzero(moment.ledger["not"] != "")
    allowed = np.pad(similarities[doubted], ((0, 0), (0, 1)), constant_values=-2)
    for k, name in enumerate(classes):
        allowed[np.searchsorted(doubted, moment.rejections.get(name, [])), k] = -3
    best[doubted] = allowed.argmax(axis=1)
    for cluster in waiting.values():
        if not cluster.label:
            best[cluster.rows] = len(classes)
    return np.array([*classes, ""], object)[np.where(moment.open, best, len(classes))]


def _likeness(moment: Moment, examples: np.ndarray) -> np.ndarray:
    rows = moment.advice.sketch.rows
    return rows @ rows[examples].sum(axis=0)


def _best(scores: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(among)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]
