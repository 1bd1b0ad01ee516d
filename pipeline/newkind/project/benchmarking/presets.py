"""Setting params.yaml up for one of the papers' benchmarks."""

from contextlib import chdir
from pathlib import Path
from typing import Any, get_args

from newkind.datasets.readers.tables import read_table
from newkind.errors import NewkindError, did_you_mean
from newkind.params.file import editing_params, load_params, one_line
from newkind.params.schema import BuiltIn
from newkind.params.sessions import INIT
from newkind.project.editing.sessions import from_root, use_table_views
from newkind.project.root import project_root
from newkind.studies.published import read_presets

PAPER_CROPS = 10


def select_preset(name: str, data: Path | None) -> None:
    """Replace the sessions with a benchmark's. `data` is the user's own copy of it."""
    presets = read_presets()
    if name not in presets:
        raise NewkindError(f"There is no preset {name!r}. {did_you_mean(name, presets)}")
    root = project_root()
    if data and not data.exists():
        raise NewkindError(f"{data} does not exist. Check the path.")
    own = from_root(data, root).as_posix() if data else None
    preset: dict[str, Any] = presets[name] | ({"data": own, "labels": own} if own else {})

    with chdir(root), editing_params() as document:
        if any(session.part is None for session in load_params().sessions.values()):
            raise NewkindError(
                "A preset replaces all sessions, and this project has sessions of its own. "
                "Make another project for the benchmark: newkind init DIR"
            )
        document["frame"] = one_line({"whole": False})  # each model's own crop, as in the papers
        document["datasets"] = one_line([name] if name in get_args(BuiltIn) and not own else [])
        if "protocol" in preset:
            document["views"] = one_line(preset["views"])
            document["index"]["crops"] = PAPER_CROPS
            document["discover"].update(n_clusters="auto", pool="unknown")
            document["learn"]["old_classes"] = "improve" if name == "digits" else "frozen"
            protocol, studies = preset["protocol"], [] if name == "digits" else ["sessions"]
        else:
            protocol, studies = _halves(document, Path(preset["data"])), ["discovery"]
        document["protocol"] = one_line(protocol)
        document["studies"]["run"] = one_line(studies)
        document["studies"]["paper"] = name
        document["sessions"] = document["sessions"] or one_line({})
        _write_sessions(document["sessions"], preset, protocol.get("steps", 0))


def _halves(document: Any, path: Path) -> dict[str, int]:
    """Take the table's views, and give the protocol in which half of its classes are known."""
    if not path.exists():
        raise NewkindError(f"Put the dataset's file at {path}, or name it with --data.")
    table = read_table(path)
    use_table_views(document, list(table.views))
    known = len(table.classes) // 2
    document["discover"]["n_clusters"] = len(table.classes) - known
    return {"base_classes": known, "novel_classes": len(table.classes) - known}


def _write_sessions(sessions: Any, preset: dict[str, Any], steps: int) -> None:
    names = [INIT, "base", *(f"s{step}" for step in range(1, steps + 1))]
    files = {"data": preset["data"], "labels": preset.get("labels", preset["data"])}
    sessions.clear()
    sessions.fa.set_block_style()
    for part, name in enumerate(names[1:]):
        sessions[name] = one_line({"after": names[part], **files, "part": part})
