"""Write the HTML report. Pictures come from the images that are here; names stand in for others."""

import pandas as pd

from newkind.params.schema import Params
from newkind.report import Results, render
from newkind.storage import layout
from newkind.storage.atomic import replacing
from newkind.storage.manifests import read_json, read_manifest


def run(params: Params) -> None:
    """Write reports/index.html."""
    skipped = pd.concat([read_manifest(layout.skipped(name)) for name in params.chain])
    results = Results(
        metrics=read_json(layout.METRICS),
        details=read_json(layout.DETAILS),
        discovery=read_json(layout.CLUSTERS),
        predictions=read_manifest(layout.PREDICTIONS),
        suspects=read_manifest(layout.SUSPECTS),
        members=read_manifest(layout.MEMBERS),
        ledger=read_manifest(layout.ledger(params.chain[-1])),
        skipped=skipped.drop_duplicates(),  # sessions may share a folder
    )
    with replacing(layout.PAGE) as scratch:
        scratch.write_bytes(render(results).encode())
    print(f"The report is {layout.PAGE}")
