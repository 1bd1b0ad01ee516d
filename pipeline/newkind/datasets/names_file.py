"""The names file, in which a person names, merges and dismisses clusters, and drops members."""

from collections.abc import Mapping
from pathlib import Path

from newkind.datasets.decisions import CLUSTER, DISMISS, LABEL, NOT, Decision
from newkind.errors import NewkindError
from newkind.storage.sheets import read_columns

COLUMNS = ("cluster", "name", "action", "path", "id", "clustering")
DROP = "drop"


def read_names(path: Path, clustering: str, cluster_of: Mapping[str, str]) -> list[Decision]:
    """Read a names file that was made for `clustering`, whose members are `cluster_of`'s keys.

    A name, or `dismiss`, on any row stands for its whole cluster. `drop` says that one image is not
    of that class; a deleted row says nothing. A cluster with a name on every row may be split.
    """
    required = {"id": ("id",), "name": ("name", "label"), "clustering": ("clustering",)}
    clusters: dict[str, list[tuple[int, dict[str, str]]]] = {}
    for line, row in read_columns(path, required, {"action": ("action",)}):
        row |= {key: row[key].lower() for key in ("id", "clustering", "action")}
        if row["clustering"] != clustering or row["id"] not in cluster_of:
            raise NewkindError(
                f"{path}, line {line} was made for another clustering than the present one "
                f"({clustering}). Name the present clusters with `newkind review`, "
                "or move this file away and run `newkind names`."
            )
        if row["action"] not in ("", DROP, DISMISS):
            raise NewkindError(
                f"{path}, line {line}: the action {row['action']!r} is unknown. "
                f"Write {DROP} or {DISMISS}, or leave it empty."
            )
        clusters.setdefault(cluster_of[row["id"]], []).append((line, row))

    decisions = []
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
            decisions += [Decision(row["id"], DISMISS, "", CLUSTER) for row in kept]
        elif names:
            first = next(iter(names))
            decisions += [Decision(r["id"], LABEL, r["name"] or first, CLUSTER) for r in kept]
            dropped = [row["id"] for _, row in rows if row["action"] == DROP]
            decisions += [Decision(id_, NOT, name, CLUSTER) for id_ in dropped for name in names]
    return decisions
