"""Writing one view of a session's samples: from its images, its table or its archive."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from newkind.arrays import blocks, read_rows
from newkind.backbones import Embedder, Request
from newkind.backbones.identity import Pinned
from newkind.datasets.readers.tables import changed_since, read_table
from newkind.errors import NewkindError, counted
from newkind.params.schema import Params, TableView
from newkind.storage import layout
from newkind.storage.features import FeatureFile, write_features


def write_view(params: Params, session: str, view: str, samples: pd.DataFrame, out: Path) -> str:
    """Write the vectors of `samples` (id, path, row, crops), and say where they came from."""
    archive = layout.archived_features(session, view)
    if samples.empty:  # as in a sitting, whose images earlier sessions brought
        write_features(out, [], dimensions=0, columns={"id": [], "crop": []}, record={})
        return "no new sample"
    if params.sessions[session].archived:
        return f"{len(copy_vectors([archive], samples, out))} vectors from the archive"
    if (samples.row != "").any():
        _copy_from_table(params, session, view, samples, out)
        return f"{len(samples)} vectors from the table"
    wanted = requests(samples)
    embedder = Embedder(params.backbone(view), params.extract)
    beside = _views_to_come(params, session, view, wanted)
    write_features(
        out,
        embedder.embed(wanted, beside),
        dimensions=embedder.dimensions,
        columns={"id": [r.digest for r in wanted], "crop": [str(r.crop) for r in wanted]},
        record=embedder.record,
    )
    said = f"{len(wanted)} vectors, {embedder.computed} newly embedded"
    if shared := [other.computed for other in beside if other.computed]:
        said += f", and {sum(shared)} newly embedded for {counted(len(shared), 'other view')}"
    return said


def _views_to_come(
    params: Params, session: str, view: str, wanted: list[Request]
) -> dict[Embedder, set[str]]:
    """The other views, each with the keys that its own stage would have to decode images for.

    A view whose file has them all already, say from a colleague, is not even loaded.
    """
    found = {}
    for other in filter(view.__ne__, params.views):
        keys, file = {request.key for request in wanted}, layout.features(session, other)
        with suppress(NewkindError):  # Its own stage will write a damaged file afresh.
            if holds_view(file, params, other):
                held = FeatureFile(file)
                keys -= set(map("{}/{}".format, held.column("id"), held.column("crop")))
        found[Embedder(params.backbone(other), params.extract)] = keys
    return found


def requests(samples: pd.DataFrame) -> list[Request]:
    """Each image, followed by its crops."""
    return [
        Request(digest, Path(path), crop)
        for digest, path, crops in zip(samples.id, samples.path, samples.crops, strict=True)
        for crop in range(int(crops) + 1)
    ]


def holds_view(file: Path, params: Params, view: str) -> bool:
    """Whether a feature file was made by what params.yaml now calls `view`."""
    record = FeatureFile(file).record if file.exists() else {}
    entry, library = params.entry(view), record.get("backbone", {}).get("library")
    if isinstance(entry, TableView) or library != entry.library:
        return library == entry.library
    return Pinned.from_record(record).identity.entry == entry.model_copy(update={"revision": None})


def copy_vectors(sources: Sequence[Path], samples: pd.DataFrame, out: Path) -> list[str]:
    """Write those vectors of `samples`, and of their crops, that `sources` hold. Return the ids."""
    files = [FeatureFile(source) for source in sources]
    held = pd.concat(
        pd.DataFrame({"id": file.column("id"), "crop": file.column("crop")}, dtype=object)
        .reset_index(names="position")
        .assign(file=number)
        for number, file in enumerate(files)
    )
    rows = held.drop_duplicates(["id", "crop"]).merge(samples[["id", "crops"]])
    rows = rows[rows.crop.astype(int) <= rows.crops.astype(int)]
    write_features(
        out,
        (
            files[number].features[np.asarray(positions)[block]]
            for number, positions in rows.groupby("file").position
            for block in blocks(len(positions))
        ),
        dimensions=files[0].features.shape[1],
        columns={"id": rows.id.tolist(), "crop": rows.crop.tolist()},
        record=files[0].record,
    )
    return rows.id.tolist()


def _copy_from_table(
    params: Params, name: str, view: str, samples: pd.DataFrame, out: Path
) -> None:
    session, column = params.sessions[name], params.table_column(view)
    # A table that has not changed since it was scanned needs no check against all its views.
    scanned = layout.listing(name)
    only = column if scanned.exists() and not changed_since(session.data, scanned) else None
    table = read_table(session.data, session.label_file, only)
    rows, matrix = table.rows_of(samples.row, samples.id), table.view(column)
    record = table.record(column)
    write_features(
        out,
        (read_rows(view, matrix[rows[block]]) for block in blocks(len(rows))),
        dimensions=record["backbone"]["dimensions"],
        columns={"id": samples.id.tolist(), "crop": ["0"] * len(rows)},
        record=record,
    )
