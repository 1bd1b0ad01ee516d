"""The snapshot that `predict` and `export` use, and the places where they may write."""

from contextlib import chdir, suppress
from pathlib import Path
from typing import Any, NamedTuple

from newkind.backbones.loading.weights import checksum
from newkind.datasets.listing import is_table
from newkind.errors import NewkindError
from newkind.inference.predictor import weights_folders
from newkind.learning import IncrementalClassifier
from newkind.params.extraction import Extraction
from newkind.params.file import PARAMS, load_params
from newkind.params.schema import Params
from newkind.project.checks.staleness import outdated
from newkind.project.estimators.classifier import load_classifier
from newkind.project.root import find_project
from newkind.storage import layout
from newkind.storage.manifests import read_json


class Chosen(NamedTuple):
    """A snapshot, and what is needed to run it."""

    classifier: Any
    extraction: Extraction
    folders: list[Path]  # where the paths of its local weights may start
    outdated: str | None = None  # why the project's last snapshot is due to be learnt again
    scores: dict[str, Any] | None = None  # the project's figures, if they are of this snapshot


def choose_snapshot(file: Path | None) -> Chosen:
    """The snapshot `file`, which needs no project, or else the last one of the project here.

    Parameters
    ----------
    file : Path or None
        What was given as --model. None takes the last session that has been learnt, and notes
        whether it is out of date.
    """
    root, params = _project(required=file is None)
    chain = params.chain if params else []
    own = {(root / layout.snapshot(session)).resolve(): session for session in chain}
    if file and file.resolve() not in own:
        return Chosen(IncrementalClassifier.load(file), Extraction(), weights_folders(file))
    assert params
    params.require_sessions()
    learnt = [session for path, session in own.items() if path.exists()]
    session = own[file.resolve()] if file else (learnt or chain)[-1]
    classifier = load_classifier(params, session, root)
    if classifier is None:
        raise NewkindError("No class has been learnt yet. Name some, then run `dvc repro`.")
    # Predictions run on this machine, whatever a cluster does for the pipeline.
    local = {"device", "workers"} if params.extract.engine == "local" else set()
    extraction = Extraction(**params.extract.model_dump(include=local))
    with chdir(root):
        reason = None if file else _why_outdated(session, chain[-1])
        return Chosen(classifier, extraction, [root], reason, _scores(session))


def _why_outdated(session: str, last: str) -> str | None:
    if session != last:
        return f"it ends at the session {session}, since {layout.snapshot(last)} is not there"
    try:
        return outdated()
    except NewkindError as error:  # A fault in next week's data is no reason not to predict.
        return f"its inputs cannot be checked ({error})"


def _scores(session: str) -> dict[str, Any] | None:
    if not (layout.DETAILS.exists() and layout.METRICS.exists()):
        return None
    scored = read_json(layout.DETAILS).get("snapshot_sha256")
    if scored != checksum([layout.snapshot(session)]):
        return None
    return {key: value for key, value in read_json(layout.METRICS).items() if key != "discovery"}


def check_output(out: Path, suffixes: tuple[str, ...]) -> Path:
    """Refuse, before the long work, a name that would overwrite an image or a project's input."""
    if out.suffix.lower() not in suffixes or out.is_dir():
        raise NewkindError(f"--out is {out}. Name a file that ends in {suffixes[0]}.")
    root, params = _project(required=False)
    if params and _is_input(out.resolve(), root, params):
        raise NewkindError(f"{out} is one of the project's inputs. Give --out another name.")
    return out.absolute()


def _is_input(file: Path, root: Path, params: Params) -> bool:
    sessions = params.sessions.values()
    named = [path for session in sessions for path in (session.data, session.labels)]
    if file in {(root / path).resolve() for path in (*named, layout.NAMES, layout.DISMISSED)}:
        return True
    if any(file.is_relative_to((root / at).resolve()) for at in (layout.ACCEPTED, layout.ARCHIVE)):
        return True
    with chdir(root):  # each CSV file in a table's folder is read as a view
        return any(file.parent == s.data.resolve() and is_table(s) for s in sessions)


def check_sorting_folder(folder: Path) -> None:
    """Refuse a session's folder, where the model's guesses would be read as a person's labels."""
    root, params = _project(required=False)
    for name, session in params.sessions.items() if params else ():
        if session.data and folder.resolve().is_relative_to((root / session.data).resolve()):
            raise NewkindError(
                f"{folder} is part of the session {name!r}, which would learn from the copies. "
                "Sort into another folder."
            )


def _project(required: bool) -> tuple[Path, Params | None]:
    root = find_project()
    if required and not root:
        raise NewkindError(
            f"There is no {PARAMS} here or above. Change to your project's folder, "
            "or name a snapshot with --model."
        )
    if root:
        with suppress(*() if required else (NewkindError,)):  # It may be another tool's file.
            return root, load_params(root / PARAMS)
    return Path(), None
