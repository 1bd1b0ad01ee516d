"""The accuracy of the last snapshot, from a person's verdicts on a random sample.

The images that the snapshot had no label for are put in one random order. The sample is the start
of that order, up to the first image without a verdict, so nobody chooses what is in it.
"""

from typing import Any

import numpy as np

from newkind.backbones.loading.weights import checksum
from newkind.datasets.decisions import CLUSTER
from newkind.evaluation import share_interval
from newkind.project.estimators.classifier import load_classifier
from newkind.review.desk import Moment
from newkind.storage import layout
from newkind.storage.manifests import IGNORED, LABELLED, POOL, read_manifest

BLOCK = 100  # images that are predicted before they are needed
AHEAD = 4  # images that a browser may fetch before they are asked about


class SpotCheck:
    """One snapshot's sample. A new snapshot has learnt these verdicts, and needs another."""

    def __init__(self, moment: Moment, session: str) -> None:
        self._images, self.session = moment.images, session
        self._written = layout.snapshot(session).stat().st_mtime_ns
        self.model = load_classifier(moment.params, session)
        then = read_manifest(layout.ledger(session))
        unseen = moment.images.ids.isin(then.id[then.role == POOL]) & moment.images.present
        self._answered = np.empty(0, object)
        seed = int(checksum([layout.snapshot(session)])[:16], 16)
        self._order = np.random.default_rng(seed).permutation(np.flatnonzero(unseen))

    def serves(self, moment: Moment, session: str) -> bool:
        return (
            moment.images is self._images
            and session == self.session
            and layout.snapshot(session).stat().st_mtime_ns == self._written
        )

    def result(self, moment: Moment) -> tuple[dict[str, Any], np.ndarray]:
        """The score so far with the answer to judge next, and the rows that come next."""
        order, ledger = self._order, moment.ledger
        roles, labels = ledger.role.to_numpy()[order], moment.labels[order]
        # One of a page or of a cluster was not judged on its own, and is asked about again.
        judged = (roles != POOL) & (ledger.source.to_numpy()[order] != CLUSTER)
        ruled_out = [row for name in self.classes for row in moment.rejections.get(name, [])]
        judged |= np.bincount(ruled_out, minlength=len(ledger))[order] == len(self.classes)
        size = int(np.argmin(np.append(judged, False)))
        answers = self._answers(size + 1)
        roles, labels, given = roles[:size], labels[:size], answers[:size]
        is_known = (roles == LABELLED) & np.isin(labels, self.classes)
        right = np.where(is_known, given == labels, given == "")[roles != IGNORED]
        score = {
            "population": len(order),
            "classes": self.classes,
            "judged": len(right),
            "right": int(right.sum()),
            "wrongly_unknown": int(np.sum(is_known & (given == ""))),
            "answer": answers[size] if size < len(order) else None,
        }
        if len(right):
            draws = np.arange(len(right))  # each is independent, whichever burst it is of
            score["interval"] = [end / 100 for end in share_interval(right, draws)]
        return score, order[size:][~judged[size:]][:AHEAD]

    @property
    def classes(self) -> list[str]:
        return [str(name) for name in self.model.classes_]

    def _answers(self, count: int) -> np.ndarray:
        """What `newkind predict` says of at least the first rows: a class, or "" for unknown."""
        if len(self._answered) < min(count, len(self._order)):
            rows = self._order[: count + BLOCK]
            verdict = self.model.assess({name: x[rows] for name, x in self._images.views.items()})
            names = np.array(self.classes, object)[verdict.best]
            self._answered = np.where(verdict.unknown, "", names)
        return self._answered


def learnt_session(moment: Moment) -> str | None:
    """The last session that has a snapshot."""
    learnt = (s for s in reversed(moment.params.chain) if layout.snapshot(s).exists())
    return next((session for session in learnt if layout.ledger(session).exists()), None)
