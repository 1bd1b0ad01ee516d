"""From clusters to the next session, by way of the names that a person gives them."""

from contextlib import chdir
from itertools import count
from pathlib import Path

import pandas as pd

from newkind.cli.sessions import append_session
from newkind.datasets.decisions import COLUMNS, read_decisions, read_dismissed
from newkind.datasets.index import check_spelling
from newkind.datasets.readers.label_files import read_label_file
from newkind.errors import NewkindError
from newkind.params.file import editing_params, load_params
from newkind.params.schema import Params
from newkind.project.root import project_root
from newkind.storage import layout
from newkind.storage.manifests import read_json, read_manifest, sample_names
from newkind.storage.sheets import write_sheet


def write_names() -> None:
    with chdir(project_root()):
        if layout.NAMES.exists():
            raise NewkindError(
                f"{layout.NAMES} exists, and may hold your work. "
                "Run `newkind accept`, or move it away to start again."
            )
        clustering, members = _clustered()
        rows = members.assign(name="", action="", clustering=clustering)
        write_sheet(layout.NAMES, COLUMNS, rows[list(COLUMNS)].to_numpy().tolist())
    print(
        f"Wrote {layout.NAMES}. Type a name on any row of a cluster; under `action`, type drop for "
        "a wrong member or dismiss for a whole cluster. Then run: newkind accept"
    )


def accept_names(file: Path | None, name: str | None) -> None:
    root = project_root()
    source = file.absolute() if file else root / layout.NAMES
    if not source.exists():
        raise NewkindError(
            f"{file or layout.NAMES} does not exist. Name the clusters in {layout.PAGE} and save "
            f"the file as {layout.NAMES}, or run `newkind names` and fill that file in."
        )
    with chdir(root):
        params = load_params()
        clustering, members = _clustered()
        cluster_of = dict(zip(members.id, members.cluster, strict=True))
        decisions = read_decisions(source, clustering, cluster_of)
        path_of = dict(zip(members.id, members.path, strict=True))
        labels = _not_yet_accepted(decisions.labels, params)
        dismissed = read_dismissed(layout.DISMISSED)
        fresh = {id_: path_of[id_] for id_ in decisions.dismissed if id_ not in dismissed}
        if not labels and not fresh:
            raise NewkindError(f"{source} names no cluster that is not accepted yet. Name one.")

        if labels:
            name = name or next(f"named-{n}" for n in count(1) if _is_free(f"named-{n}", params))
            _add_session(name, labels, path_of, params)
        if fresh:
            write_sheet(layout.DISMISSED, ("id", "path"), (dismissed | fresh).items())
            print(f"Dismissed {len(fresh)} images; they are listed in {layout.DISMISSED}")
        if source == root / layout.NAMES:  # kept for the record, and out of the next round's way
            layout.ACCEPTED.mkdir(exist_ok=True)
            source.replace(layout.ACCEPTED / f"{name if labels else clustering}.names.csv")
    print("Next: dvc repro")


def _clustered() -> tuple[str, pd.DataFrame]:
    members = read_manifest(layout.MEMBERS)
    members = members.assign(path=sample_names(members))[members.cluster != "-1"]
    if members.empty:
        raise NewkindError("Discovery found no cluster, so there is nothing to name.")
    return read_json(layout.CLUSTERS)["clustering"], members


def _not_yet_accepted(labels: dict[str, str], params: Params) -> dict[str, str]:
    for session in params.sessions.values():
        for row in read_label_file(session.labels, ("id",)) if session.is_accepted else ():
            if row.label and labels.pop(row.name, row.label) != row.label:
                raise NewkindError(
                    f"An image is already accepted as {row.label!r} ({session.labels}, line "
                    f"{row.line}). To change its name, edit that file."
                )
    return labels


def _is_free(name: str, params: Params) -> bool:
    return name not in params.sessions and not (layout.ACCEPTED / f"{name}.csv").exists()


def _add_session(
    name: str, labels: dict[str, str], path_of: dict[str, str], params: Params
) -> None:
    if not _is_free(name, params):
        raise NewkindError(f"The session name {name!r} is taken. Choose another with --name.")
    learnt = read_json(layout.CLUSTERS)["classes"]
    check_spelling([*learnt, *labels.values()])
    # Naming a cluster after a learnt class asks for that class to take it in.
    refit = sorted(set(learnt) & set(labels.values()))
    file = layout.ACCEPTED / f"{name}.csv"
    with editing_params() as document:
        append_session(document, name, file, file, refit)
        rows = [(id_, label, path_of[id_]) for id_, label in labels.items()]
        write_sheet(file, ("id", "label", "path"), rows)
    classes = sorted(set(labels.values()))
    print(f"Added the session {name}: {len(labels)} images of {', '.join(classes)}")
    if refit:
        print(f"It refits the learnt classes {', '.join(refit)} with these images added")
    if (params.discover.model_extra or {}).get("n_clusters", "auto") != "auto":
        print("discover.n_clusters still counts the clusters that you named. Set it to auto")
