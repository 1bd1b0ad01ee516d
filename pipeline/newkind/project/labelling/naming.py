"""From clusters to the next session, by way of the names that a person gives them."""

from pathlib import Path

import pandas as pd

from newkind.datasets.class_names import questions
from newkind.datasets.decisions import DISMISS, LABEL, apply_decisions, read_decisions
from newkind.datasets.names_file import COLUMNS, read_names
from newkind.errors import NewkindError
from newkind.params.file import load_params, project_lock
from newkind.project.data.samples import current_ledger
from newkind.project.labelling.sittings import add_sitting, decision_rows, free_name
from newkind.storage import layout
from newkind.storage.manifests import POOL, read_json, read_manifest, sample_names
from newkind.storage.sheets import write_sheet


def write_names() -> str:
    """Write the clusters' members to the names file, and say how to fill it in."""
    if layout.NAMES.exists():
        raise NewkindError(
            f"{layout.NAMES} exists, and may hold your work. "
            "Run `newkind accept`, or move it away to start again."
        )
    clustering, members = _clustered()
    rows = members.assign(name="", action="", clustering=clustering)
    write_sheet(layout.NAMES, COLUMNS, rows[list(COLUMNS)].to_numpy().tolist())
    return (
        f"Wrote {layout.NAMES}. Type a name on any row of a cluster; under `action`, type drop for "
        "a wrong member or dismiss for a whole cluster. Then run: newkind accept"
    )


def accept_names(file: Path | None = None, name: str | None = None) -> str:
    """Keep what is new in a names file as the session `name`, and say so in words.

    Parameters
    ----------
    file : Path, optional
        The filled-in sheet. By default data/names.csv, which is then moved under data/accepted.
    name : str, optional
        By default `named-1`, `named-2` and so on.
    """
    source = file or layout.NAMES
    if not source.exists():
        raise NewkindError(
            f"{source} does not exist. Run `newkind names` and fill that file in, or name the "
            "clusters in `newkind review`."
        )
    with project_lock():
        clustering, members = _clustered()
        cluster_of = dict(zip(members.id, members.cluster, strict=True))
        ledger, decisions = current_ledger(), read_names(source, clustering, cluster_of)
        after = apply_decisions(ledger, decisions)
        changed = set(ledger.id[(after != ledger)[["role", "label", "not"]].any(axis=1)])
        if not (decisions := [decision for decision in decisions if decision.id in changed]):
            raise NewkindError(f"{source} names no cluster that is not accepted yet. Name one.")
        rows = decision_rows(decisions, ledger)
        listed = (rows.action == DISMISS) & rows.id.isin(ledger.id[ledger.role == POOL])
        lines = []
        if not listed.all():
            name = add_sitting(name or free_name("named", load_params()), rows[~listed])
            lines += _summary(name, rows[~listed], ledger)
        if listed.any():
            _dismiss(rows[listed])
            lines.append(f"Dismissed {listed.sum()} images; they are listed in {layout.DISMISSED}")
        if source.resolve() == layout.NAMES.resolve():  # kept, out of the next round's way
            layout.ACCEPTED.mkdir(exist_ok=True)
            source.replace(layout.ACCEPTED / f"{name or clustering}.names.csv")
    return "\n".join(lines)


def _clustered() -> tuple[str, pd.DataFrame]:
    members = read_manifest(layout.MEMBERS)
    members = members.assign(path=sample_names(members))[members.cluster != "-1"]
    if members.empty:
        raise NewkindError("Discovery found no cluster, so there is nothing to name.")
    return read_json(layout.CLUSTERS)["clustering"], members


def _dismiss(rows: pd.DataFrame) -> None:
    columns = ["id", "path", "picture"]
    dismissed = pd.concat([read_decisions(layout.DISMISSED, DISMISS), rows])[columns]
    write_sheet(layout.DISMISSED, columns, dismissed.to_numpy().tolist())


def _summary(name: str, rows: pd.DataFrame, ledger: pd.DataFrame) -> list[str]:
    labels, learnt = rows.label[rows.action == LABEL], set(ledger.label) - {""}
    parts = [f"{len(labels)} images of {', '.join(sorted(set(labels)))}"] if len(labels) else []
    parts += [f"{n} left out"] if (n := rows.id[rows.action != LABEL].nunique()) else []
    lines = [f"Added the session {name}: {'; '.join(parts)}", *questions(labels, learnt)]
    if again := sorted(learnt.intersection(labels)):
        lines.append(f"It adds to the learnt classes {', '.join(again)}")
    if (load_params().discover.model_extra or {}).get("n_clusters", "auto") != "auto":
        lines.append("discover.n_clusters still counts the clusters that you named. Set it to auto")
    return lines
