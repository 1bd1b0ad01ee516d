"""A dry run of indexing that reports what a person should mend before the long work."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from newkind.backbones import Embedder, Request
from newkind.backbones.estimate import expected_rate
from newkind.datasets.class_names import questions
from newkind.datasets.index import GONE, Manifests
from newkind.datasets.listing import is_table
from newkind.datasets.readers.class_folders import empty_classes
from newkind.datasets.readers.label_files import label_file_in
from newkind.datasets.readers.samples import NOT_AN_IMAGE
from newkind.datasets.readers.tables import check_same_columns, read_table
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone
from newkind.params.file import load_params
from newkind.params.schema import Params
from newkind.project.checks.validation import validate
from newkind.project.data.built_in import prepare
from newkind.project.data.inputs import Inputs, scan
from newkind.project.data.samples import replay
from newkind.project.data.vectors import requests
from newkind.storage import layout
from newkind.storage.manifests import empty_ledger, sample_names

EXAMPLES = 10


def inspect_project() -> Iterator[str]:
    """Yield a line for each finding, and end with an error that lists any problems."""
    params = load_params()
    validate(params)
    for dataset in params.datasets:
        if not (layout.DATASETS / dataset).exists():
            prepare(dataset)
    for advice in filter(None, map(Inputs(params).missing, params.chain)):
        raise NewkindError(advice)
    ledger, problems, images = empty_ledger(), [], []
    records: dict[str, Any] = {}
    for name, manifests in replay(params, partial(scan, params)):
        session = params.sessions[name]
        yield f"{name}{' (archived)' * session.archived}: {manifests.summary()}"
        if len(corrected := _corrected(manifests.labels, ledger)):
            yield f"{name}: corrects the earlier labels of {_some(corrected)}"
        ledger = manifests.ledger
        if session.archived:
            continue
        problems += [f"{name}: {problem}" for problem in _problems(manifests)]
        if is_table(session):
            table = read_table(session.data, session.label_file)
            for view in params.views:
                record = table.record(params.table_column(view))
                check_same_columns(records.setdefault(view, record), record, view, name)
        else:
            images += requests(manifests.samples)
            if session.data.is_dir() and not session.label_file:
                problems += [f"{name}: {problem}" for problem in _folder_problems(session.data)]
    if len(gone := manifests.waiting.path.drop_duplicates()):
        yield f"Decisions are kept for {len(gone)} photos that are gone: {_some(gone)}"
    classes = ledger.label[ledger.label != ""].drop_duplicates().sort_values()
    yield f"Classes: {_some(classes) or 'none yet'}"
    if images:
        yield _estimate(params, images)
    if problems := problems + questions(classes, []):
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise NewkindError(f"`dvc repro` can run, but look at these first:{listed}")
    yield "No problems found."


def _problems(manifests: Manifests) -> Iterator[str]:
    for reason, paths in manifests.skipped.groupby("reason", sort=False).path:
        if reason not in (NOT_AN_IMAGE, GONE):
            yield f"left out, as {reason}: {_some(paths)}"


def _corrected(labels: pd.DataFrame, earlier: pd.DataFrame) -> pd.Series:
    both = labels.merge(earlier[earlier.label != ""], on="id", suffixes=("", "_before"))
    return sample_names(both[both.label != both.label_before])


def _folder_problems(folder: Path) -> Iterator[str]:
    if empty := empty_classes(folder):
        yield f"no image in a supported format is in {_some(pd.Series(map(str, empty)))}"
    if file := label_file_in(folder):
        yield f"{file} is not read. To use it, name it as the session's `labels`."


def _some(paths: pd.Series) -> str:
    more = f" and {len(paths) - EXAMPLES} more" if len(paths) > EXAMPLES else ""
    return ", ".join(paths[:EXAMPLES]) + more


def _estimate(params: Params, images: list[Request]) -> str:
    vectors, passes = 0, dict[Backbone, float]()
    for view in params.views:
        embedder = Embedder(params.backbone(view), params.extract)
        missing = embedder.missing(images)
        vectors += missing
        # Views that differ only in their layers come from one run of the network.
        one = embedder.backbone.model_copy(update={"layers": (), "grid": 1})
        passes[one] = max(passes.get(one, 0), missing / expected_rate(one, params.extract))
    seconds = sum(passes.values())
    return f"{vectors} vectors to embed: about {seconds / 60:.1f} minutes, plus any first download."
