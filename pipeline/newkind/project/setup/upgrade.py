"""Bringing a project that an earlier release made up to date. Run again, it changes nothing."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML, YAMLError

from newkind.datasets.decisions import DISMISS, LABEL, read_decisions
from newkind.datasets.listing import COLUMNS, Listing, identify_images, write_listing
from newkind.errors import NewkindError
from newkind.params.file import load_params, project_lock
from newkind.params.schema import Params
from newkind.project.checks.workspace import own_inputs
from newkind.project.setup.template import TEMPLATE, add_missing_files
from newkind.storage import layout
from newkind.storage.atomic import replacing
from newkind.storage.manifests import POOL, TEST, read_manifest
from newkind.storage.sheets import write_sheet

# What 0.1.0 kept so that DVC could depend on its code.
_LINK, _MARK, _VARIABLE = Path("pipeline/newkind"), Path("pipeline/.checked"), "${code}"


def upgrade_project() -> list[str]:
    """Upgrade the project, and return a sentence for each change."""
    with project_lock():
        params = load_params()
        files = dict.fromkeys([*_mend_gitignore(), *add_missing_files(Path())])
        changes = [f"Brought {file} up to date." for file in files]
        # dvc.yaml comes last, since it marks the project as upgraded.
        return [*changes, *_keep_listings(params), *_add_pictures(params), *_new_pipeline(params)]


def _mend_gitignore() -> Iterator[Path]:
    """0.1.0's pattern for weights hid their .dvc files from DVC, which then never pushed them."""
    file = Path(".gitignore")
    old = file.read_bytes() if file.exists() else b""
    if (new := re.sub(rb"(?m)^/weights/\*(?=\r?$)", b"/weights/?*", old)) != old:
        with replacing(file) as scratch:
            scratch.write_bytes(new)
        yield file


def _new_pipeline(params: Params) -> Iterator[str]:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        old, new = yaml.load(layout.PIPELINE), yaml.load(TEMPLATE / "dvc.yaml.in")
    except YAMLError as error:
        raise NewkindError(f"dvc.yaml is not valid YAML. Mend it here:\n{error}") from error
    own = {name: stage for name, stage in old.pop("stages").items() if not _is_ours(stage)}
    for name in own.keys() & new["stages"].keys():
        raise NewkindError(f"newkind needs the name of your stage {name!r}. Rename it in dvc.yaml.")
    # A stage of the user's that makes a session's files has to run before they are looked at.
    inputs = own_inputs(params, existing=False)
    made = [out for stage in own.values() for out in _outs(stage)]
    if needed := [o for o in made if any(_overlap(Path(o), path) for path in inputs)]:
        new["stages"]["check"]["deps"] = needed
    new["stages"].update(own)
    new.update(old)

    uses_code = _VARIABLE in str(own) or _LINK.as_posix() in str(own)
    if not uses_code:
        _drop_code_variable(new)
    text = io.StringIO()
    yaml.dump(new, text)
    if YAML(typ="safe").load(text.getvalue()) == YAML(typ="safe").load(layout.PIPELINE):
        return
    if _LINK.is_symlink() and not uses_code:
        _LINK.unlink()
    _MARK.unlink(missing_ok=True)
    with replacing(layout.PIPELINE) as scratch:
        scratch.write_text(text.getvalue(), encoding="utf-8", newline="\n")
    kept = f", and kept your own: {', '.join(own)}" if own else ""
    yield f"Replaced newkind's stages in dvc.yaml{kept}."
    if uses_code:
        yield f"Your stages name files under {_LINK}, which may have moved. Check their `deps`."


def _is_ours(stage: Any) -> bool:
    return str(stage.get("do", stage).get("cmd")).startswith("newkind stage ")


def _outs(stage: Any) -> list[str]:
    """A stage's outputs; of a repeated stage, the folders that hold them."""
    outs = (
        o if isinstance(o, str) else next(iter(o)) for o in stage.get("do", stage).get("outs", [])
    )
    fixed = (o.partition("${")[0].rpartition("/")[0] if "${" in o else o for o in outs)
    return [Path(stage.get("wdir", ""), out).as_posix() for out in fixed if out]


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _drop_code_variable(pipeline: Any) -> None:
    if variables := [v for v in pipeline.pop("vars", []) if v != {"code": _LINK.as_posix()}]:
        pipeline.insert(0, "vars", variables)


def _keep_listings(params: Params) -> Iterator[str]:
    """Listings from 0.1.0's manifests, so that photos which have gone are missed, and archived."""
    for name, session in params.sessions.items():
        files = [f(name) for f in (layout.samples, layout.labels, layout.truth, layout.ledger)]
        if session.is_accepted or layout.listing(name).exists() or layout.waiting(name).exists():
            continue
        if all(map(Path.exists, files)):
            samples, labels, truth, ledger = map(read_manifest, files)
            given = pd.concat([labels, truth]).drop_duplicates("id", keep="last")
            rows = samples.merge(given, on="id").merge(ledger[["id", "group"]], on="id")
            rows = rows.assign(test=rows.role == TEST, hidden=rows.role == POOL)
            rows = rows.reindex(columns=COLUMNS, fill_value="")
            write_listing(layout.listing(name), Listing(rows, [], [], []))
            yield f"Listed the samples of the session {name} in {layout.listing(name)}."


def _add_pictures(params: Params) -> Iterator[str]:
    """Let 0.1.0's decisions find a photo that is later both moved and re-tagged."""
    files = {s.labels: LABEL for s in params.sessions.values() if s.is_accepted}
    for file, action in (files | {layout.DISMISSED: DISMISS}).items():
        if not file.exists() or b"picture" in file.read_bytes().partition(b"\n")[0]:
            continue
        rows = read_decisions(file, action)
        hashes = identify_images([path for path in map(Path, rows.path) if path.is_file()])[0]
        pictures = dict(hashes.values())
        if rows.id.isin(pictures).any():
            columns = ["id", *["label"] * (action == LABEL), "path", "picture"]
            rows = rows.assign(picture=[pictures.get(id_, "") for id_ in rows.id])
            write_sheet(file, columns, rows[columns].to_numpy().tolist())
            yield f"Noted each picture in {file}, so that re-tagging a photo keeps its decision."
