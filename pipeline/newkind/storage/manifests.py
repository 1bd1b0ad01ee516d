"""The CSV tables that stages hand to each other. Every value is text; "" means none."""

from pathlib import Path

import pandas as pd

from newkind.errors import NewkindError
from newkind.storage.sheets import from_text, write_sheet


def write_manifest(path: Path, table: pd.DataFrame) -> None:
    write_sheet(path, list(table.columns), table.to_numpy(dtype=object).tolist())


def read_manifest(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise NewkindError(f"{path} does not exist. Run `dvc repro`, or `dvc pull` to fetch it.")
    table = pd.read_csv(path, dtype=object, keep_default_na=False, encoding="utf-8-sig")
    return table.map(from_text).astype(object)
