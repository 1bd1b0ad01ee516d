"""Keeping a project's folders in the state that dvc.yaml relies on."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from newkind.datasets.listing import listed_images
from newkind.params.extraction import FOLDER
from newkind.params.schema import Params, TableView
from newkind.params.sessions import INIT
from newkind.project.data.hashes import workspace
from newkind.project.data.inputs import is_built_in
from newkind.storage import layout
from newkind.storage.atomic import replacing


def own_inputs(params: Params, existing: bool = True) -> list[Path]:
    """The files and folders of the user's that params.yaml names, and that exist if asked."""
    paths = []
    for name, session in params.sessions.items():
        if session.archived:
            paths.append(layout.ARCHIVE / name)
        else:
            paths += [session.labels] if session.listed_only else [session.data, session.labels]
    if params.protocol and params.protocol.shot_lists:
        paths.append(params.protocol.shot_lists)
    for entry in map(params.entry, params.views):
        if not isinstance(entry, TableView):
            paths.append(Path(entry.weights or entry.model.removeprefix(FOLDER)).expanduser())
    return [
        path
        for path in dict.fromkeys(paths)
        if (not existing or (workspace() / path).exists()) and not is_built_in(path)
    ]


def link_inputs(params: Params) -> None:
    """Let the temporary copy of `dvc exp run --temp` or `--queue` see what git does not hold."""
    home = workspace()
    if home == Path():
        return

    def link(paths: Iterable[Path]) -> None:
        for path in paths:
            here = Path(os.path.normpath(path.absolute()))
            if here.is_relative_to((home / ".dvc/tmp").resolve()):
                _link(here, (home / path).resolve())

    link(sorted(own_inputs(params)))
    for session in params.sessions.values():
        if session.listed_only and not session.archived and session.labels.exists():
            link(row["path"] for row in listed_images(session) if (home / row["path"]).exists())


def _link(link: Path, target: Path) -> None:
    if not link.exists():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)  # left by an experiment, before the photos moved
        link.symlink_to(target, target.is_dir())
    elif target.is_dir() and link.resolve() != target:  # git holds a part, such as a label file
        for child in target.iterdir():
            _link(link / child.name, child)


def watch_own_inputs(params: Params) -> None:
    """Make `check` run every time, once newkind's own checkout reads more than its example."""
    if own_inputs(params) or params.learn.plugin_module or params.discover.plugin_module:
        pattern = r"deps: \[params.yaml, pipeline, constraints.txt\].*"
        text, found = re.subn(pattern, "always_changed: true", layout.PIPELINE.read_text())
        if found:
            with replacing(layout.PIPELINE) as scratch:
                scratch.write_text(text)
            print(f"{layout.PIPELINE} now runs `check` every time, to watch your own files")


def remove_stale_outputs(params: Params) -> None:
    """Remove what DVC wrote for views and sessions that are now dropped. Its cache keeps them.

    Stages depend on whole folders, so a leftover file would hide their cached runs.
    """
    names = [INIT, *params.sessions]
    wanted = {layout.features(name, view) for name in names for view in params.views}
    found = set(layout.FEATURES.glob("*/*.h5")) | set(layout.MANIFESTS.glob("*"))
    wanted |= {layout.MANIFESTS / name for name in names}
    for path_of in (layout.listing, layout.truth, layout.snapshot):
        wanted |= set(map(path_of, names))
        found |= set(Path().glob(path_of("*").as_posix()))
    if others := found - wanted:
        outs = (out for stage in locked_stages().values() for out in stage.get("outs", []))
        for path in others.intersection(Path(out["path"]) for out in outs):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def locked_stages() -> dict[str, Any]:
    """What dvc.lock says of each stage's last run."""
    lock = Path("dvc.lock")
    return YAML(typ="safe").load(lock).get("stages", {}) if lock.exists() else {}
