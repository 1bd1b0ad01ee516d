"""Keeping a project's folders in the state that dvc.yaml relies on."""

import re
from pathlib import Path

from ruamel.yaml import YAML

from newkind.params.extraction import FOLDER
from newkind.params.schema import Params, TableView
from newkind.project.hashes import workspace
from newkind.storage import layout
from newkind.storage.atomic import replacing


def own_inputs(params: Params) -> list[Path]:
    """The files and folders of the user's that params.yaml may name."""
    paths = [path for s in params.sessions.values() for path in (s.data, s.labels)]
    if params.protocol and params.protocol.shot_lists:
        paths.append(params.protocol.shot_lists)
    for entry in map(params.entry, params.views):
        if not isinstance(entry, TableView):
            paths.append(Path(entry.weights or entry.model.removeprefix(FOLDER)).expanduser())
    return [
        path
        for path in dict.fromkeys(paths)
        if (workspace() / path).exists() and not path.is_relative_to(layout.DATASETS)
    ]


def link_inputs(params: Params) -> None:
    """Let the temporary copy of `dvc exp run --temp` or `--queue` see what git does not hold."""
    home = workspace()
    if home == Path():
        return
    for path in sorted(own_inputs(params)):
        link = path.resolve()
        if link.is_relative_to((home / ".dvc/tmp").resolve()):
            _link(link, (home / path).resolve())


def _link(link: Path, target: Path) -> None:
    if not link.exists():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target, target.is_dir())
    elif target.is_dir() and not link.is_symlink():  # git holds a part of it, such as a label file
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


def remove_stale_features(params: Params) -> None:
    """Remove the feature files of dropped views and sessions. DVC's cache keeps them.

    Stages depend on whole feature folders, so a leftover file would hide their cached runs.
    """
    wanted = {layout.features(s, view) for s in params.sessions for view in params.views}
    lock = Path("dvc.lock")
    if (others := set(layout.FEATURES.glob("*/*.h5")) - wanted) and lock.exists():
        for name, stage in YAML(typ="safe").load(lock).get("stages", {}).items():
            made = {Path(out["path"]) for out in stage.get("outs", [])}
            for path in made & others if name.startswith("extract@") else ():
                path.unlink()
