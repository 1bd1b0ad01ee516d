"""Keeping all that a project needs of a session, so that its photos may go.

An archive is the session's listing and vectors. It is no stage's output, so no run can delete it,
and DVC tracks it, so `dvc push` shares it.
"""

from pathlib import Path

import pandas as pd

from newkind.datasets.listing import Listing, read_listing, write_listing
from newkind.datasets.readers.samples import Skip
from newkind.errors import NewkindError
from newkind.params.file import editing_params, load_params
from newkind.params.schema import Params
from newkind.project.data.inputs import ARCHIVED_LABELS, Inputs, scan
from newkind.project.data.vectors import copy_vectors, holds_view, write_view
from newkind.project.root import require_upgraded
from newkind.project.tools import DVC, run_tool
from newkind.storage import layout
from newkind.storage.atomic import replacing_folder
from newkind.storage.features import FeatureFile
from newkind.storage.manifests import read_manifest, sample_names

NO_VECTOR = "it had no vector when its session was archived"


def archive_session(name: str) -> str:
    """Archive a session from its photos or, if some have gone, from the last run's results.

    Parameters
    ----------
    name : str
        A session of photos or of a table.

    Returns
    -------
    What was done, and what to commit before deleting the photos.
    """
    require_upgraded()
    params = load_params()
    session, folder = params.session(name), layout.ARCHIVE / name
    if session.is_accepted:
        raise NewkindError(f"The session {name} holds decisions, not photos, so needs no archive.")
    unarchived = session.model_copy(update={"archived": False})
    params = params.model_copy(update={"sessions": params.sessions | {name: unarchived}})
    inputs = Inputs(params)
    whole = inputs.missing(name) is None
    if session.archived and not whole:
        return f"The session {name} is archived already."

    with replacing_folder(folder) as scratch:
        listing = (_from_photos if whole else _from_last_run)(params, name, scratch)
        write_listing(scratch / layout.archived_listing(name).name, listing)
        if session.label_file and session.labels.exists():
            (scratch / ARCHIVED_LABELS).write_text(inputs.hashes(session.labels).digest)
    run_tool(*DVC, "add", "--quiet", folder.as_posix())
    with editing_params() as document:
        document["sessions"][name]["archived"] = True
    return (
        f"Archived the {len(listing.samples)} samples of {name} in {folder}, with the views "
        f"{', '.join(params.views)}. The project no longer reads {session.data}.\n"
        f"Before deleting the photos, commit {folder}.dvc and params.yaml, and run `dvc push`: "
        "the archive cannot be made again without them."
    )


def check_archives(params: Params) -> None:
    """Refuse a view that an archive lacks."""
    for name, session in params.sessions.items():
        if not (session.archived and layout.archived_listing(name).exists()):
            continue
        for view in params.views:
            archive = layout.archived_features(name, view)
            is_empty = archive.exists() and not FeatureFile(archive).record
            if not is_empty and not holds_view(archive, params, view):
                raise NewkindError(
                    f"The archive of {name} has no vectors of the view {view!r} as params.yaml now "
                    "describes it. Change `views`, `backbones` or `frame` back, or put the photos "
                    f"back in {session.data} and run `newkind archive {name}` again."
                )


def _from_photos(params: Params, name: str, folder: Path) -> Listing:
    listing = scan(params, name)
    for view in params.views:
        out = folder / layout.archived_features(name, view).name
        write_view(params, name, view, _wanted(listing, name), out)
    return listing


def _from_last_run(params: Params, name: str, folder: Path) -> Listing:
    files = {
        view: [f for s in params.chain if holds_view(f := layout.features(s, view), params, view)]
        for view in params.views
    }
    own = [layout.listing(name), *(layout.features(name, view) for view in params.views)]
    if not all(map(Path.exists, own)) or not all(files.values()):
        raise NewkindError(
            f"Photos of {name} are missing, and so are its vectors. Put the photos back, or "
            "restore the last results with `dvc checkout` or `dvc pull`, then archive it. "
            f"Or drop it with `newkind remove-session {name}`."
        )
    listing = read_listing(layout.listing(name))
    kept = pd.Series(True, listing.samples.index)
    for view, sources in files.items():
        out = folder / layout.archived_features(name, view).name
        kept &= listing.samples.id.isin(["", *copy_vectors(sources, _wanted(listing, name), out)])
    lost = [Skip(path, NO_VECTOR) for path in sample_names(listing.samples[~kept])]
    return listing._replace(samples=listing.samples[kept], ignored=listing.ignored + lost)


def _wanted(listing: Listing, name: str) -> pd.DataFrame:
    """Every sample, since a change elsewhere may bring into use one that is now left out."""
    samples = listing.samples[listing.samples.id != ""].drop_duplicates("id").sort_values("id")
    used = read_manifest(layout.samples(name)) if layout.samples(name).exists() else None
    crops = {} if used is None else dict(zip(used.id, used.crops, strict=True))
    return samples.assign(crops=[crops.get(id_, 0) for id_ in samples.id])
