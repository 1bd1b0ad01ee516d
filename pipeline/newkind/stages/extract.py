"""Write one view of one session's samples: embed its images, or copy its table's columns."""

from pathlib import Path

import pandas as pd

from newkind.arrays import blocks, read_rows
from newkind.backbones import Embedder, Request
from newkind.datasets.readers.tables import changed_since, read_table
from newkind.params.schema import Params
from newkind.storage import layout
from newkind.storage.features import write_features
from newkind.storage.manifests import read_manifest


def run(params: Params, session: str, view: str) -> None:
    samples = read_manifest(layout.samples(session))
    if (samples.row != "").any():
        _copy_from_tables(params, session, view, samples)
        return
    wanted = requests(samples)
    embedder = Embedder(params.backbone(view), params.extract)
    write_features(
        layout.features(session, view),
        embedder.embed(wanted),
        dimensions=embedder.dimensions,
        columns={"id": [r.digest for r in wanted], "crop": [str(r.crop) for r in wanted]},
        record=embedder.record,
    )
    print(f"{session}, {view}: {len(wanted)} vectors, {embedder.computed} newly embedded")


def requests(samples: pd.DataFrame) -> list[Request]:
    """Each image, followed by its crops."""
    return [
        Request(digest, Path(path), crop)
        for digest, path, crops in zip(samples.id, samples.path, samples.crops, strict=True)
        for crop in range(int(crops) + 1)
    ]


def _copy_from_tables(params: Params, session: str, view: str, samples: pd.DataFrame) -> None:
    label_files = {s.data: s.label_file for s in params.sessions.values()}
    column = params.table_column(view)
    parts, ids = [], []
    for path, wanted in samples.groupby("path"):
        # A table that has not changed since it was indexed needs no check against all its views.
        only = None if changed_since(Path(path), layout.samples(session)) else column
        table = read_table(Path(path), label_files.get(Path(path)), only)
        rows = table.rows_of(wanted.row, wanted.id)
        parts.append((table.view(column), rows))
        ids += list(wanted.id)
    record = table.record(column)
    write_features(
        layout.features(session, view),
        (read_rows(view, matrix[rows[b]]) for matrix, rows in parts for b in blocks(len(rows))),
        dimensions=record["backbone"]["dimensions"],
        columns={"id": ids, "crop": ["0"] * len(ids)},
        record=record,
    )
    print(f"{session}, {view}: {len(ids)} vectors from the table")
