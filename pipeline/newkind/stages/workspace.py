"""Keeping a project's folders in the state that dvc.yaml relies on."""

from pathlib import Path

from ruamel.yaml import YAML

import newkind
from newkind.errors import NewkindError
from newkind.params.schema import Params
from newkind.storage import layout


def link_code(root: Path = Path()) -> None:
    """Point pipeline/newkind at the installed package, so that DVC notices an upgrade."""
    link, package = root / layout.CODE, Path(newkind.__file__).parent.resolve()
    if link.resolve() == package or (link.exists() and not link.is_symlink()):
        return
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    try:
        link.symlink_to(package, target_is_directory=True)
    except OSError as error:
        raise NewkindError(
            f"The link {link} cannot be made ({error.strerror}). Keep the project on a disk that "
            "has symbolic links; on Windows, turn on Developer Mode."
        ) from error


def remove_stale_features(params: Params) -> None:
    """Remove the feature files of dropped views and sessions. DVC's cache keeps them.

    Stages depend on whole feature folders, so a leftover file would hide their cached runs.
    """
    lock = Path("dvc.lock")
    stages = YAML(typ="safe").load(lock).get("stages", {}) if lock.exists() else {}
    made = {
        Path(out["path"])
        for name, stage in stages.items()
        if name.startswith("extract@")
        for out in stage.get("outs", [])
    }
    wanted = {layout.features(s, view) for s in params.sessions for view in params.views}
    for path in set(layout.FEATURES.glob("*/*.h5")) & made - wanted:
        path.unlink()
