"""Fingerprint each view's local weights, so that changed weights invalidate their features."""

from newkind.backbones.weights import checksum, local_files
from newkind.params.schema import Params, TableView
from newkind.storage import layout
from newkind.storage.atomic import replacing


def run(params: Params) -> None:
    for view in params.views:
        entry = params.entry(view)
        files = [] if isinstance(entry, TableView) else local_files(entry)
        with replacing(layout.FINGERPRINTS / f"{view}.txt") as scratch:
            scratch.write_text(checksum(files))
