"""A dry run of indexing that reports what a person should mend before the long work."""

from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import pandas as pd

from newkind.backbones import Embedder, Request, expected_rate
from newkind.datasets.class_names import near_duplicates
from newkind.datasets.index import Manifests, index_session
from newkind.datasets.listing import is_table
from newkind.datasets.readers.class_folders import empty_classes
from newkind.datasets.readers.samples import NOT_AN_IMAGE
from newkind.datasets.readers.tables import LABEL_FILE, check_same_columns, read_table
from newkind.errors import NewkindError
from newkind.params.file import load_params
from newkind.params.schema import Params
from newkind.project.root import project_root
from newkind.project.validation import validate
from newkind.stages import prepare
from newkind.stages.extract import requests
from newkind.storage import layout
from newkind.storage.manifests import empty_ledger, sample_names

EXAMPLES = 10


def check_project() -> None:
    with chdir(project_root()):
        params = load_params()
        validate(params)
        for dataset in params.datasets:
            if not (layout.DATASETS / dataset).exists():
                prepare.run(params, dataset)
        ledger, problems, images = empty_ledger(), [], []
        records: dict[str, Any] = {}
        for name in params.chain:
            session = params.sessions[name]
            manifests = index_session(session, params.protocol, params.index, ledger)
            print(f"{name}: {manifests.summary()}")
            problems += [f"{name}: {problem}" for problem in _problems(manifests, ledger)]
            ledger = manifests.ledger
            if session.data.is_dir() and not is_table(session) and not session.label_file:
                problems += [f"{name}: {problem}" for problem in _folder_problems(session.data)]
            if (manifests.samples.row == "").all():
                images += requests(manifests.samples)
            elif not session.is_accepted:
                table = read_table(session.data, session.label_file)
                for view in params.views:
                    record = table.record(params.table_column(view))
                    check_same_columns(records.setdefault(view, record), record, view, name)
        classes = ledger.label[ledger.label != ""].drop_duplicates().sort_values()
        print(f"Classes: {_some(classes)}")
        problems += [
            f"the classes {first!r} and {second!r} may be one. If so, spell them alike."
            for first, second in near_duplicates(classes)
        ]
        if images:
            print(_estimate(params, images))
    if problems:
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise NewkindError(f"`dvc repro` can run, but look at these first:{listed}")
    print("No problems found.")


def _problems(manifests: Manifests, earlier: pd.DataFrame) -> Iterator[str]:
    for reason, paths in manifests.skipped.groupby("reason", sort=False).path:
        if reason != NOT_AN_IMAGE:
            yield f"left out, as {reason}: {_some(paths)}"
    both = manifests.labels.merge(earlier, on="id", suffixes=("", "_before"))
    changed = both[
        (both.label != "") & (both.label_before != "") & (both.label != both.label_before)
    ]
    if len(changed):
        yield f"under another label in an earlier session: {_some(sample_names(changed))}"


def _folder_problems(folder: Path) -> Iterator[str]:
    if empty := empty_classes(folder):
        yield f"no image in a supported format is in {_some(pd.Series(map(str, empty)))}"
    if (folder / LABEL_FILE).exists():
        yield f"{folder / LABEL_FILE} is not read. To use it, name it as the session's `labels`."


def _some(paths: pd.Series) -> str:
    more = f" and {len(paths) - EXAMPLES} more" if len(paths) > EXAMPLES else ""
    return ", ".join(paths[:EXAMPLES]) + more


def _estimate(params: Params, images: list[Request]) -> str:
    vectors, seconds = 0, 0.0
    for view in params.views:
        embedder = Embedder(params.backbone(view), params.extract)
        missing = embedder.missing(images)
        vectors += missing
        seconds += missing / expected_rate(embedder.backbone, params.extract)
    return f"{vectors} vectors to embed: about {seconds / 60:.1f} minutes, plus any first download."
