"""The tables and records that stages hand to each other. Table cells are text; "" is none."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from newkind.errors import NewkindError
from newkind.storage.atomic import replacing
from newkind.storage.sheets import from_text, write_sheet

# A sample's role in the ledger, which lists every sample of a chain of sessions.
LABELLED, POOL, TEST = "labelled", "pool", "test"
IGNORED, DISMISSED = "ignored", "dismissed"  # set aside by a person: the image, or its whole kind


def empty_ledger() -> pd.DataFrame:
    columns = ["id", "path", "row", "role", "label", "group", "picture", "taken", "not", "source"]
    return pd.DataFrame(columns=columns, dtype=object)


def sample_names(samples: pd.DataFrame) -> pd.Series:
    """An image's path, or `table#sample` for a table's row."""
    return samples.path.where(samples.row == "", samples.path + "#" + samples.row)


def write_manifest(path: Path, table: pd.DataFrame) -> None:
    write_sheet(path, list(table.columns), table.to_numpy(dtype=object).tolist())


def read_manifest(path: Path) -> pd.DataFrame:
    table = pd.read_csv(_existing(path), dtype=object, keep_default_na=False, encoding="utf-8-sig")
    for name, column in table.items():
        if "'" in "".join(column.tolist()):
            table[name] = column.map(from_text).astype(object)
    return table


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", newline="\n")


def read_json(path: Path) -> Any:
    return json.loads(_existing(path).read_bytes())


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise NewkindError(f"{path} does not exist. Run `dvc repro`, or `dvc pull` to fetch it.")
    return path
