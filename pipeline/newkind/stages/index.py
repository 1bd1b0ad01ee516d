"""List a session's samples, and keep their pixels, labels and truth in separate manifests."""

from newkind.datasets.index import index_session
from newkind.params.schema import Params
from newkind.storage import layout
from newkind.storage.manifests import read_manifest, write_manifest


def run(params: Params, name: str) -> None:
    session = params.session(name)
    ledger = read_manifest(layout.ledger(session.after))
    manifests = index_session(session, params.protocol, params.index, ledger)
    write_manifest(layout.samples(name), manifests.samples)
    write_manifest(layout.labels(name), manifests.labels)
    write_manifest(layout.truth(name), manifests.truth)
    write_manifest(layout.skipped(name), manifests.skipped)
    write_manifest(layout.ledger(name), manifests.ledger)
    listed = f" (see {layout.skipped(name)})" if len(manifests.skipped) else ""
    print(f"{name}: {manifests.summary()}{listed}")
