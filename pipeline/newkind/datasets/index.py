"""From a session's listing to its manifests, which keep pixels, labels and truth apart."""

from typing import NamedTuple

import pandas as pd

from newkind.datasets import decisions
from newkind.datasets.class_names import check_spelling
from newkind.datasets.listing import Listing, list_session
from newkind.datasets.readers.samples import Skip
from newkind.datasets.roles import assign_roles, extend_ledger
from newkind.errors import NewkindError, counted, did_you_mean
from newkind.params.protocol import Protocol
from newkind.params.sessions import Indexing, Session
from newkind.storage.manifests import DISMISSED, LABELLED, POOL, TEST

GONE = "a decision names it, but it is not among the photos"


class Manifests(NamedTuple):
    """What a session adds, and all that the next one needs to know."""

    samples: pd.DataFrame  # id, path, row, crops, of new samples: all that extraction sees
    labels: pd.DataFrame  # id, label, not: what is new to learn; the pool has no label
    truth: pd.DataFrame  # id, role, label: for scoring alone
    skipped: pd.DataFrame  # path, reason
    ledger: pd.DataFrame
    waiting: pd.DataFrame  # decisions whose photos a later session may still bring

    def summary(self) -> str:
        """The session's counts, in a line."""
        given = self.labels.label[self.labels.label != ""]
        return (
            f"{len(given)} labelled in {counted(given.nunique(), 'class')}, "
            f"{len(self.labels) - len(given)} unlabelled, {(self.truth.role == TEST).sum()} test, "
            f"{len(self.skipped)} left out"
        )


def no_decisions() -> pd.DataFrame:
    """What waits before the first session."""
    return pd.DataFrame(columns=decisions.COLUMNS, dtype=object)


def index_session(
    session: Session, protocol: Protocol | None, options: Indexing, ledger: pd.DataFrame
) -> Manifests:
    """Read a session's files, and index them after the samples of `ledger`."""
    return index_listing(list_session(session, protocol), session, options, ledger, no_decisions())


def index_listing(
    listing: Listing,
    session: Session,
    options: Indexing,
    ledger: pd.DataFrame,
    waiting: pd.DataFrame,
) -> Manifests:
    """Give a session's samples their roles, and apply its decisions and those still `waiting`.

    Parameters
    ----------
    listing : Listing
        The session's samples as the user gave them, or its decisions.
    session : Session
        Its entry in params.yaml.
    options : Indexing
        The `index` section.
    ledger : DataFrame
        Every sample of the earlier sessions, with its role and label.
    waiting : DataFrame
        Earlier decisions whose photos have not been found yet.
    """
    _check_refit(session, ledger)
    if session.is_accepted:
        samples, skips = ledger.iloc[:0], list[Skip]()
        after, decided = ledger, pd.concat([waiting, listing.samples], ignore_index=True)
    else:
        samples, skips = _with_roles(listing, session, options, ledger)
        after, decided = extend_ledger(ledger, samples), waiting
    found = decisions.locate(decided, after)
    waiting, decided = decided[found.isna()], decided.assign(id=found)[found.notna()]
    # This session's own labels are later than any decision that waited for their photos.
    decided = decided[~decided.id.isin(samples.id[samples.label != ""])]
    after = decisions.apply_decisions(after, decided)
    check_spelling([*after.label, *samples.label])
    if session.is_accepted:
        gone = waiting.path[waiting.id.isin(listing.samples.id)].drop_duplicates()
        skips = [Skip(path or str(session.labels), GONE) for path in gone]

    new = samples[~samples.id.isin(ledger.id)]
    labelled = new.role == LABELLED
    crops = (labelled & (new.row == "")) * options.crops_for(new.label[labelled])
    return Manifests(
        samples=new[["id", "path", "row"]].assign(crops=crops),
        labels=_news(ledger, after),
        truth=_truth(samples, decided, after),
        skipped=pd.DataFrame(skips, columns=Skip._fields),
        ledger=after,
        waiting=waiting,
    )


def _with_roles(
    listing: Listing, session: Session, options: Indexing, ledger: pd.DataFrame
) -> tuple[pd.DataFrame, list[Skip]]:
    samples = _as_known(listing.samples, ledger)
    samples, absent = samples[samples.id != ""], samples[samples.id == ""]
    reason = f"{session.labels} names it, but there is no such image"
    unreadable = listing.unreadable + [Skip(p, reason) for p in absent.path[absent.picture == ""]]
    _check_readable(unreadable, len(samples), session, options)
    gone = [Skip(path, GONE) for path in absent.path[absent.picture != ""]]

    names = samples.label.map(lambda label: session.rename.get(label, label)).astype(object)
    removed = names.isna() & ~samples.hidden
    samples = samples.assign(
        label=names.fillna(samples.label).mask(removed, ""), test=samples.test & ~removed
    )
    check_spelling(samples.label)
    dropped = samples.id[removed]
    # A protocol fixes its own split.
    samples, conflicts = assign_roles(samples, ledger, options if session.part is None else None)
    samples.loc[samples.id.isin(dropped) & (samples.role == POOL), "role"] = DISMISSED
    return samples, unreadable + gone + conflicts + listing.ignored


def _as_known(samples: pd.DataFrame, ledger: pd.DataFrame) -> pd.DataFrame:
    """Re-tagged copies, and photos that are only named, take their place in the ledger."""
    unread = samples.id == ""
    found = decisions.locate(samples.assign(path=samples.path.where(unread, "")), ledger)
    moved = found.notna() & (found != samples.id)
    if moved.any():
        samples, columns = samples.copy(), ["id", "path", "row", "picture"]
        samples.loc[moved, columns] = ledger.set_index(ledger.id).loc[found[moved], columns].values
    return samples


def _news(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """The rows to learn from that are new, or of which something new is known."""
    columns = ["id", "role", "label", "not"]
    rows = after[after.role.isin([LABELLED, POOL])][columns]
    rows = rows.merge(before[columns], how="left", indicator="side")
    return rows[rows.side == "left_only"][["id", "label", "not"]].sort_values("id")


def _truth(samples: pd.DataFrame, decided: pd.DataFrame, ledger: pd.DataFrame) -> pd.DataFrame:
    scored = samples[samples.role.isin([POOL, TEST]) & (samples.label != "")]
    tested = decided.id.isin(ledger.id[ledger.role == TEST])
    corrected = decided[tested & (decided.action == decisions.LABEL)].assign(role=TEST)
    parts = [part[["id", "role", "label"]] for part in (scored, corrected)]
    return pd.concat(parts).drop_duplicates("id", keep="last")


def _check_refit(session: Session, ledger: pd.DataFrame) -> None:
    earlier = sorted(set(ledger.label) - {""})
    if name := min(set(map(str, session.refit)) - set(earlier), default=None):
        raise NewkindError(
            f"`refit` names {name!r}, which is not an earlier class. {did_you_mean(name, earlier)}"
        )


def _check_readable(faults: list[Skip], usable: int, session: Session, options: Indexing) -> None:
    total = usable + len(faults)
    if len(faults) > options.max_unreadable * total:
        examples = "".join(f"\n  {path}: {reason}" for path, reason in faults[:10])
        raise NewkindError(
            f"{len(faults)} of the {total} images of {session.data} cannot be used, more than "
            f"index.max_unreadable ({options.max_unreadable:.0%}) allows. Mend or remove them, "
            f"or raise that limit.{examples}"
        )
