"""Embedding images that belong to no session."""

import sys
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from tqdm import tqdm

from newkind.backbones import Embedder, Request
from newkind.datasets.listing import hash_images
from newkind.datasets.readers.folders import find_images, printable
from newkind.errors import NewkindError
from newkind.params.file import PARAMS, load_params
from newkind.project.root import find_project
from newkind.project.setup.template import TEMPLATE
from newkind.project.shipping import check_output
from newkind.storage.features import write_features


def embed_images(paths: Sequence[Path], view: str, out: Path) -> None:
    root = find_project()
    params = load_params((root or TEMPLATE) / PARAMS)
    embedder = Embedder(params.backbone(view), params.extract)
    target = check_output(out, (".h5", ".hdf5"))
    digests, unreadable = hash_images(list_images(paths))
    for path, reason in unreadable:
        say_left_out(path, reason)
    if not digests:
        raise none_readable()
    names = [path.as_posix() for path in digests]
    wanted = [Request(digest, path.absolute()) for path, digest in digests.items()]
    with chdir(root or Path()):  # the catalogue names local weights from the project's root
        write_features(
            target,
            embedder.embed(wanted),
            dimensions=embedder.dimensions,
            columns={"path": names, "id": [request.digest for request in wanted]},
            record=embedder.record,
        )
    print(f"Wrote {len(names)} vectors to {out}")


def list_images(paths: Sequence[Path]) -> list[Path]:
    images, others = find_images(paths)
    if others:
        example = printable(others[0])
        print(f"Passed over {len(others)} other files, such as {example}", file=sys.stderr)
    return images


def say_left_out(path: str, reason: str) -> None:
    tqdm.write(f"Left out {path}: {reason}", sys.stderr)


def none_readable() -> NewkindError:
    return NewkindError("None of the images can be read. Mend or replace them.")
