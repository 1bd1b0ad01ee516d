"""Embedding and classifying images that belong to no session."""

import sys
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

import numpy as np

from newkind.backbones import Embedder, Request
from newkind.datasets.listing import hash_images
from newkind.datasets.readers.folders import find_images, printable
from newkind.errors import NewkindError
from newkind.params.file import PARAMS, load_params
from newkind.params.schema import Params
from newkind.project.classifier import load_classifier
from newkind.project.root import find_project, project_root
from newkind.project.template import TEMPLATE
from newkind.storage import layout
from newkind.storage.features import write_features
from newkind.storage.sheets import write_sheet

PREDICTION_COLUMNS = ("path", "label", "best_guess", "confidence", "unknown")
IMAGES_AT_ONCE = 50_000


def embed_images(paths: Sequence[Path], view: str, out: Path) -> None:
    root = find_project()
    params = load_params((root or TEMPLATE) / PARAMS)
    embedder = Embedder(params.backbone(view), params.extract)
    target = _output(out, (".h5", ".hdf5"), params, root)
    names, wanted = _readable(paths)
    with chdir(root or Path()):  # the catalogue names local weights from the project's root
        write_features(
            target,
            embedder.embed(wanted),
            dimensions=embedder.dimensions,
            columns={"path": names, "id": [request.digest for request in wanted]},
            record=embedder.record,
        )
    print(f"Wrote {len(names)} vectors to {out}")


def predict_images(paths: Sequence[Path], out: Path) -> None:
    root = project_root()
    params = load_params(root / PARAMS)
    params.require_sessions()
    target = _output(out, (".csv",), params, root)
    model = load_classifier(params, params.chain[-1], root)
    records = model.metadata_.get("views", {})
    if not records or any(r["backbone"]["library"] == "table" for r in records.values()):
        raise NewkindError(
            "The last snapshot was not learnt from images, so it cannot embed any. "
            "Load it with newkind.IncrementalClassifier.load and pass it the views."
        )
    names, wanted = _readable(paths)
    rows = []
    with chdir(root):
        embedders = {view: Embedder.from_record(r, params.extract) for view, r in records.items()}
        for start in range(0, len(wanted), IMAGES_AT_ONCE):
            part = slice(start, start + IMAGES_AT_ONCE)
            views = {v: np.concatenate(list(e.embed(wanted[part]))) for v, e in embedders.items()}
            verdict = model.assess(views)
            guesses = model.classes_[verdict.best]
            rows += [
                (name, "" if unknown else guess, guess, f"{confidence:.4f}", str(unknown).lower())
                for name, guess, confidence, unknown in zip(
                    names[part], guesses, verdict.confidence, verdict.unknown, strict=True
                )
            ]
    write_sheet(target, PREDICTION_COLUMNS, rows)
    print(f"Wrote {len(rows)} predictions to {out}; {sum(not row[1] for row in rows)} are unknown")


def _output(out: Path, suffixes: tuple[str, ...], params: Params, root: Path | None) -> Path:
    """Refuse, before the long work, a name that would overwrite an image or a session's input."""
    inputs = {
        ((root or Path()) / path).resolve()
        for session in params.sessions.values()
        for path in (session.data, session.labels, layout.NAMES, layout.DISMISSED)
    }
    if out.suffix.lower() not in suffixes or out.is_dir():
        raise NewkindError(f"--out is {out}. Name a file that ends in {suffixes[0]}.")
    if out.resolve() in inputs:
        raise NewkindError(f"{out} is one of the project's inputs. Give --out another name.")
    return out.absolute()


def _readable(paths: Sequence[Path]) -> tuple[list[str], list[Request]]:
    images, others = find_images(paths)
    if others:
        print(
            f"Passed over {len(others)} other files, such as {printable(others[0])}",
            file=sys.stderr,
        )
    digests, unreadable = hash_images(images)
    for path, reason in unreadable:
        print(f"Left out {path}: {reason}", file=sys.stderr)
    if not digests:
        raise NewkindError("None of the images can be read. Mend or replace them.")
    names = [path.as_posix() for path in digests]
    return names, [Request(digest, path.absolute()) for path, digest in digests.items()]
