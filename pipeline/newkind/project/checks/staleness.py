"""Whether the last snapshot is what the project would learn now, told without running DVC."""

import hashlib
from functools import reduce
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from newkind.params.file import PARAMS, load_params
from newkind.project.checks.fingerprints import fingerprints
from newkind.project.checks.workspace import locked_stages
from newkind.project.data.inputs import Inputs
from newkind.storage import layout


def outdated() -> str | None:
    """Why `dvc repro` would learn the model again, in a clause, or None if it would not.

    Sessions whose photos are absent, as in a colleague's clone, are taken to be unchanged.
    """
    params, locked = load_params(), locked_stages()
    inputs, values = Inputs(params), YAML(typ="safe").load(PARAMS)
    sessions = [name for name in params.chain if not inputs.missing(name)]
    if sessions != params.chain:  # a file of corrections names the absent photos too
        sessions = [name for name in sessions if not params.sessions[name].listed_only]
    present = fingerprints(params, inputs, sessions)
    hashes = {path.as_posix(): _md5(text.encode()) for path, text in present.items()}
    hashes |= {out["path"]: out.get("md5") for s in locked.values() for out in s.get("outs", [])}
    for session in params.chain:
        extracts = [f"extract@{session}-{view}" for view in params.views]
        for name in (f"scan@{session}", f"index@{session}", *extracts, f"learn@{session}"):
            if name not in locked:
                return f"the stage {name} has not been run"
            for key, value in locked[name].get("params", {}).get(PARAMS.name, {}).items():
                if reduce(_lookup, key.split("."), values) != value:
                    return f"`{key}` in {PARAMS} has changed"
            for dependency in locked[name].get("deps", []):
                if _has_changed(dependency, hashes):
                    return _cause(name, session, Path(dependency["path"]))
    return None


def _has_changed(dependency: dict[str, Any], hashes: dict[str, Any]) -> bool:
    path = Path(dependency["path"])
    if path.is_relative_to(layout.MANIFESTS) and path.is_file():  # a run stopped halfway
        return _md5(path.read_bytes()) != dependency["md5"]
    return hashes.get(dependency["path"], dependency["md5"]) != dependency["md5"]


def _cause(stage: str, session: str, path: Path) -> str:
    if not path.is_relative_to(layout.FINGERPRINTS):
        return f"the last run stopped before the stage {stage}"
    if stage.startswith("scan@"):
        return f"the files of the session {session}, or the code that reads them, have changed"
    return f"the code, libraries or weights of the stage {stage} have changed"


def _lookup(section: Any, key: str) -> Any:
    return section.get(key) if isinstance(section, dict) else None


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
