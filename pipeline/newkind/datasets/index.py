"""From a session's files to its manifests, which keep pixels, labels and truth apart."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from newkind.datasets.listing import Listing, Skip, list_session
from newkind.datasets.roles import assign_roles, extend_ledger
from newkind.errors import NewkindError, suggest
from newkind.params.protocol import Protocol
from newkind.params.sessions import Indexing, Session
from newkind.storage.manifests import LABELLED, POOL, TEST


class Manifests(NamedTuple):
    samples: pd.DataFrame  # id, path, row, crops: all that extraction sees
    labels: pd.DataFrame  # id, label: the rows to learn from; the pool has no label
    truth: pd.DataFrame  # id, role, label: for scoring alone
    skipped: pd.DataFrame  # path, reason
    ledger: pd.DataFrame

    def summary(self) -> str:
        given = self.labels.label[self.labels.label != ""]
        return (
            f"{len(given)} labelled in {given.nunique()} classes, "
            f"{len(self.labels) - len(given)} unlabelled, {(self.truth.role == TEST).sum()} test, "
            f"{len(self.skipped)} left out"
        )


def index_session(
    session: Session, protocol: Protocol | None, options: Indexing, ledger: pd.DataFrame
) -> Manifests:
    listing = list_session(session, protocol, ledger)
    _check_readable(listing, session, options)
    check_spelling([*ledger.label, *listing.samples.label])
    # A protocol fixes its own split, and labels made from clusters are never test truth.
    holdout = options if session.part is None and not session.is_accepted else None
    samples, conflicts = assign_roles(listing.samples, ledger, holdout)

    labelled = samples.role == LABELLED
    if ledger.empty and not labelled.any():
        raise NewkindError(
            f"The first session needs labels, and {session.data} gives none. "
            "Put images into one subfolder per class, or give a label file."
        )
    earlier = sorted(set(ledger.label) - {""})
    if name := min(set(map(str, session.refit)) - set(earlier), default=None):
        raise NewkindError(
            f"`refit` names {name!r}, which is not an earlier class. {suggest(name, earlier)}"
        )
    crops = (labelled & (samples.row == "")) * options.crops_for(samples.label[labelled])
    learnt = samples.assign(label=samples.label.where(labelled, ""))[samples.role != TEST]
    scored = samples[samples.role.isin([POOL, TEST]) & (samples.label != "")]
    return Manifests(
        samples=samples[["id", "path", "row"]].assign(crops=crops),
        labels=learnt[["id", "label"]],
        truth=scored[["id", "role", "label"]],
        skipped=pd.DataFrame(
            listing.unreadable + conflicts + listing.ignored, columns=Skip._fields
        ),
        ledger=extend_ledger(ledger, samples),
    )


def _check_readable(listing: Listing, session: Session, options: Indexing) -> None:
    faults = len(listing.unreadable)
    total = len(listing.samples) + faults
    if faults > options.max_unreadable * total:
        examples = "".join(f"\n  {path}: {reason}" for path, reason in listing.unreadable[:10])
        raise NewkindError(
            f"{faults} of the {total} images of {session.data} cannot be used, more than "
            f"index.max_unreadable ({options.max_unreadable:.0%}) allows. Mend or remove them, "
            f"or raise that limit.{examples}"
        )


def check_spelling(labels: Iterable[str]) -> None:
    """Refuse `Cat` beside `cat`, which may be one class or two. Single letters are two."""
    spelling: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if len(label) > 1 and spelling.setdefault(label.casefold(), label) != label:
            raise NewkindError(
                f"The labels {spelling[label.casefold()]!r} and {label!r} differ only in letter "
                "case. Spell them alike if they are one class, or give them different names."
            )
