"""What a person decides about clusters: names, merges, dismissals and dropped members."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from newkind.errors import NewkindError
from newkind.storage.sheets import read_columns

COLUMNS = ("cluster", "name", "action", "path", "id", "clustering")
DROP, DISMISS = "drop", "dismiss"


class Decisions(NamedTuple):
    labels: dict[str, str]  # by content hash
    dismissed: list[str]


def read_decisions(path: Path, clustering: str, cluster_of: Mapping[str, str]) -> Decisions:
    """Read a names file that was made for `clustering`, whose members are `cluster_of`'s keys.

    A name, or `dismiss`, on any row stands for its whole cluster. `drop` takes one row out, and so
    does deleting it. A cluster with a name on every row may be split between several.
    """
    required = {"id": ("id",), "name": ("name", "label"), "clustering": ("clustering",)}
    clusters: dict[str, list[tuple[int, dict[str, str]]]] = {}
    for line, row in read_columns(path, required, {"action": ("action",)}):
        row |= {key: row[key].lower() for key in ("id", "clustering", "action")}
        if row["clustering"] != clustering or row["id"] not in cluster_of:
            raise NewkindError(
                f"{path}, line {line} was made for another clustering than the present one "
                f"({clustering}). Name the present clusters in {path.name} from a new report, "
                "or move this file away and run `newkind names`."
            )
        if row["action"] not in ("", DROP, DISMISS):
            raise NewkindError(
                f"{path}, line {line}: the action {row['action']!r} is unknown. "
                f"Write {DROP} or {DISMISS}, or leave it empty."
            )
        clusters.setdefault(cluster_of[row["id"]], []).append((line, row))

    decisions = Decisions({}, [])
    for cluster, rows in clusters.items():
        names = {row["name"]: line for line, row in rows if row["name"] and row["action"] != DROP}
        # A name typed on a cluster's first row still counts if that row is then dropped.
        names = names or {row["name"]: line for line, row in rows if row["name"]}
        kept = [row for _, row in rows if row["action"] != DROP]
        dismissed = any(row["action"] == DISMISS for row in kept)
        where = f"{path}, line {max(names.values(), default=0)}: cluster {cluster}"
        if dismissed and names:
            raise NewkindError(f"{where} is both named and dismissed. Keep one of the two.")
        if len(names) > 1 and not all(row["name"] for row in kept):
            raise NewkindError(
                f"{where} has the names {', '.join(map(repr, names))}, and rows without one. "
                "Give the cluster one name, or name each of its rows."
            )
        if dismissed:
            decisions.dismissed.extend(row["id"] for row in kept)
        elif names:
            decisions.labels.update({row["id"]: row["name"] or next(iter(names)) for row in kept})
    return decisions


def read_dismissed(path: Path) -> dict[str, str]:
    """The paths of dismissed images, by content hash."""
    rows = read_columns(path, {"id": ("id",)}, {"path": ("path",)})
    return {row["id"]: row["path"] for _, row in rows}
