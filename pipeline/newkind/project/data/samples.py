"""Every sample of a project, with its role and label."""

from collections.abc import Callable, Iterator

import pandas as pd

from newkind.datasets.decisions import DISMISS, locate, read_decisions
from newkind.datasets.index import Manifests, index_listing, no_decisions
from newkind.datasets.listing import Listing, read_listing
from newkind.params.file import load_params
from newkind.params.schema import Params
from newkind.project.data.inputs import classes_of, scan
from newkind.project.root import require_upgraded
from newkind.storage import layout
from newkind.storage.manifests import DISMISSED, POOL, empty_ledger, read_manifest, sample_names


def final_ledger(params: Params) -> pd.DataFrame:
    """The ledger of the last run's last session, with data/dismissed.csv applied."""
    return _with_dismissed(read_manifest(layout.ledger(params.chain[-1])))


def current_ledger() -> pd.DataFrame:
    """The ledger that the next run will write, with the latest decisions and class names.

    It reads no photo, so sessions of photos that have never been run are left out.
    """
    require_upgraded()
    params = load_params()

    def listing(name: str) -> Listing | None:
        if params.sessions[name].is_accepted or params.sessions[name].archived:
            return scan(params, name)
        return read_listing(layout.listing(name)) if layout.listing(name).exists() else None

    ledger = empty_ledger()
    for _, manifests in replay(params, listing):
        ledger = manifests.ledger
    return _with_dismissed(ledger).reset_index(drop=True)


def known_samples(params: Params) -> set[str]:
    """The names of the samples that the last run knew, some of whose photos may be archived."""
    return set(sample_names(_last_ledger(params)[0]))


def last_classes(params: Params) -> set[str]:
    """The project's classes, found quickly: the last run's, and those of sessions added since."""
    ledger, later = _last_ledger(params)
    renamed = {old for session in params.sessions.values() for old in session.rename}
    if renamed & set(ledger.label):  # the last run may be older than a change of name
        ledger, later = empty_ledger(), params.chain
    classes = set(ledger.label).union(params.learn.classes, *(classes_of(params, s) for s in later))
    return classes - {""}


def replay(
    params: Params, listing_of: Callable[[str], Listing | None]
) -> Iterator[tuple[str, Manifests]]:
    """Index the sessions in turn, as the pipeline does, but write nothing.

    Parameters
    ----------
    params : Params
        The project's parameters.
    listing_of : callable
        Gives a session's listing from its name, or None to pass it over.

    Yields
    ------
    Each session's name and manifests.
    """
    ledger, waiting = empty_ledger(), no_decisions()
    for name in params.chain:
        if listing := listing_of(name):
            manifests = index_listing(listing, params.sessions[name], params.index, ledger, waiting)
            ledger, waiting = manifests.ledger, manifests.waiting
            yield name, manifests


def _last_ledger(params: Params) -> tuple[pd.DataFrame, list[str]]:
    """The last ledger that has been written, and the sessions after it."""
    for number, name in reversed(list(enumerate(params.chain, 1))):
        if layout.ledger(name).exists():
            return read_manifest(layout.ledger(name)), params.chain[number:]
    return empty_ledger(), params.chain


def _with_dismissed(ledger: pd.DataFrame) -> pd.DataFrame:
    dismissed = locate(read_decisions(layout.DISMISSED, DISMISS), ledger)
    is_dismissed = ledger.id.isin(dismissed) & (ledger.role == POOL)
    return ledger.assign(role=ledger.role.mask(is_dismissed, DISMISSED))
