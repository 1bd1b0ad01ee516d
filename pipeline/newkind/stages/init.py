"""What the first session comes after: an empty snapshot and an empty ledger."""

from newkind.datasets.index import no_decisions
from newkind.params.schema import Params
from newkind.params.sessions import INIT
from newkind.storage import layout
from newkind.storage.manifests import empty_ledger, write_manifest
from newkind.storage.snapshot import write_snapshot


def run(params: Params) -> None:
    """Write models/init.h5 and data/manifests/init."""
    write_snapshot(layout.snapshot(INIT), {}, {})
    write_manifest(layout.ledger(INIT), empty_ledger())
    write_manifest(layout.waiting(INIT), no_decisions())
