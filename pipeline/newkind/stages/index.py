"""Give a session's samples their roles, and keep pixels, labels and truth in separate manifests."""

from newkind.datasets.class_names import questions
from newkind.datasets.index import index_listing
from newkind.datasets.listing import read_listing
from newkind.params.schema import Params
from newkind.storage import layout
from newkind.storage.manifests import read_manifest, write_manifest


def run(params: Params, name: str) -> None:
    """Write the manifests and the truth of the session `name`."""
    session = params.session(name)
    ledger, waiting = (read_manifest(f(session.after)) for f in (layout.ledger, layout.waiting))
    listing = read_listing(layout.listing(name))
    manifests = index_listing(listing, session, params.index, ledger, waiting)
    for kind, table in manifests._asdict().items():
        write_manifest(getattr(layout, kind)(name), table)
    listed = f" (see {layout.skipped(name)})" if len(manifests.skipped) else ""
    print(f"{name}: {manifests.summary()}{listed}")
    for question in questions(manifests.labels.label, ledger.label):
        print(question)
