"""The open project: its decisions as of now, and advice that follows them in the background."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from newkind.datasets.class_names import class_name
from newkind.datasets.decisions import LABEL, NOT, Decision, apply_decisions, rejected_classes
from newkind.errors import NewkindError
from newkind.params.file import PARAMS, load_params, project_lock
from newkind.params.schema import Params
from newkind.project.data.samples import current_ledger
from newkind.project.labelling import sittings
from newkind.project.labelling.collection import (
    Advice,
    Collection,
    advise,
    embedded,
    load_collection,
)
from newkind.review.clusters import Clustering, read_clustering
from newkind.storage import layout
from newkind.storage.manifests import POOL, read_manifest

SUGGESTIONS = 12
PATIENCE = 0.15  # seconds for which a screen waits for new advice, if it usually comes so soon
QUICK_UNDOS = 20  # earlier steps are undone too, but by reading the ledger again


@dataclass(frozen=True)
class Moment:
    """The project between two decisions. It never changes, so any thread may read it."""

    params: Params
    images: Collection
    ledger: pd.DataFrame  # aligned with `images`
    clustering: Clustering
    suspects: pd.DataFrame  # id, label, likelier: what the last run doubted
    advice: Advice  # perhaps of a moment ago

    @cached_property
    def open(self) -> np.ndarray:
        """(n,) whether an image awaits a decision, and can be shown."""
        return (self.ledger.role == POOL).to_numpy() & self.images.present

    @cached_property
    def labels(self) -> np.ndarray:
        return self.ledger.label.to_numpy()

    @cached_property
    def counts(self) -> Counter[str]:
        """How many labels each class has."""
        return Counter(self.labels[self.labels != ""])

    @cached_property
    def classes(self) -> list[str]:
        """Those with a label, and those that params.yaml only names."""
        return sorted({*self.counts, *self.params.learn.classes}, key=str.casefold)

    @cached_property
    def rejections(self) -> dict[str, list[int]]:
        """The rows that are said not to be of each class."""
        rows: dict[str, list[int]] = {}
        for row, cell in self.ledger["not"][self.ledger["not"] != ""].items():
            for name in rejected_classes(cell):
                rows.setdefault(name, []).append(row)
        return rows

    def rows_of(self, ids: list[str]) -> np.ndarray:
        return sittings.places_of(ids, self.images.ids)


class Desk:
    """Holds the project in the working directory, and notices when other programs change it."""

    last: Moment  # without a look at the disk; see `now`

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._adviser = ThreadPoolExecutor(1)
        self._coming: Future[None] = Future()
        self._steps: deque[tuple[list[Decision], pd.DataFrame]] = deque(maxlen=QUICK_UNDOS)
        self._sources: object = None
        self._held, self._took = False, 0.0
        self._load()

    @property
    def is_unlearnt(self) -> bool:
        """Whether the sessions or decisions have changed since the pipeline last wrote its page."""
        written = layout.PAGE.stat().st_mtime_ns if layout.PAGE.exists() else 0
        return any(changed > written for _, changed, _ in self._stamp)

    def now(self, patience: float | None = PATIENCE) -> Moment:
        """The present moment, after waiting so many seconds at most for advice."""
        with self._lock:
            self._follow_disk()
            coming = self._coming
        if wait([coming], 0 if patience and self._took > patience else patience).done:
            coming.result()  # a failure must not pass for advice
        return self.last

    def decide(self, decisions: list[Decision]) -> None:
        """Write one step to disk, and only then take it in."""
        decisions = [
            d._replace(label=class_name(d.label) if d.action in (LABEL, NOT) else "")
            for d in decisions
        ]
        with self._lock, project_lock():
            before = self._writable().ledger
            sittings.record(decisions, before)
            self._steps.append((decisions, before))
            self._take(apply_decisions(before, decisions))

    def undo(self) -> list[Decision]:
        """Take the last step back, whichever tab or run of the app made it."""
        with self._lock, project_lock():
            self._writable()
            undone = sittings.undo()
            if self._steps and self._steps[-1][0] == undone:
                self._take(self._steps.pop()[1])
            elif undone:
                self._load()
        return undone

    def edit(self, change: Callable[[], str]) -> str:
        """Make any other change to the project, such as to a class's name."""
        with self._lock, project_lock():
            self._writable()
            done = change()
            self._load()
        return done

    def hold(self) -> None:
        """Neither read nor change the project until `release`, since the pipeline is at work."""
        with self._lock:
            self._writable()
            self._held = True

    def release(self) -> None:
        with self._lock:
            self._held = False
            self._follow_disk()

    def _writable(self) -> Moment:
        if self._held:
            raise NewkindError("The pipeline is running. Wait for it, then try again.")
        self._follow_disk()
        return self.last

    def _follow_disk(self) -> None:
        if not self._held and _stamp() != self._stamp:
            self._load()

    def _load(self) -> None:
        stamp, params = _stamp(), load_params()
        samples = embedded(params, ledger := current_ledger())
        sessions = [name for name, session in params.sessions.items() if not session.is_accepted]
        vectors = _status(layout.features(s, view) for s in sessions for view in params.views)
        sources = vectors, set(zip(samples.id, samples.path, strict=True))
        same = sources == self._sources
        images = self.last.images if same else load_collection(params, samples)
        ledger = images.aligned(ledger)
        advice = self._timed_advice(images, ledger)
        suspects = pd.DataFrame(columns=["id", "label", "likelier"], dtype=object)
        if layout.SUSPECTS.exists():
            suspects = read_manifest(layout.SUSPECTS)
        self.last = Moment(params, images, ledger, read_clustering(images.ids), suspects, advice)
        self._sources, self._stamp = sources, stamp
        self._coming = Future()
        self._coming.set_result(None)
        self._steps.clear()

    def _take(self, ledger: pd.DataFrame) -> None:
        self.last, self._stamp = replace(self.last, params=load_params(), ledger=ledger), _stamp()
        self._coming = self._adviser.submit(self._advise, self.last)

    def _advise(self, moment: Moment) -> None:
        if moment.ledger is not self.last.ledger:  # a later decision waits in line
            return
        advice = self._timed_advice(moment.images, moment.ledger)
        with self._lock:
            if self.last.clustering is moment.clustering:  # or it was all loaded again
                self.last = replace(self.last, advice=advice)

    def _timed_advice(self, images: Collection, ledger: pd.DataFrame) -> Advice:
        start = time.perf_counter()
        advice = advise(images, ledger, SUGGESTIONS)
        self._took = time.perf_counter() - start
        return advice


def _stamp() -> list[tuple[str, int, int]]:
    """Changes with any file that a `Moment` is made from."""
    files = [PARAMS, layout.DISMISSED, layout.MEMBERS, layout.SUSPECTS]
    files += layout.ACCEPTED.glob("*.csv")
    files += [*layout.LISTINGS.glob("*.csv"), *layout.FEATURES.glob("*/*.h5")]
    return _status(files)


def _status(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    found = ((str(file), file.stat()) for file in sorted(files) if file.exists())
    return [(name, status.st_mtime_ns, status.st_size) for name, status in found]
