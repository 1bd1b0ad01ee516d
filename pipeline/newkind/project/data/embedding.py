"""Embedding images that belong to no session."""

from collections.abc import Callable, Sequence
from contextlib import chdir
from pathlib import Path

from newkind.backbones import Embedder, Request
from newkind.datasets.listing import hash_images
from newkind.params.extraction import Frame
from newkind.params.file import PARAMS, load_params
from newkind.project.root import find_project
from newkind.project.setup.template import TEMPLATE
from newkind.project.shipping import check_output
from newkind.storage.features import write_features


def embed_files(
    images: Sequence[Path], view: str, out: Path, skip: Callable[[str, str], object]
) -> int:
    """Write a feature file of the readable images, if there are any, and give their number.

    `view` is a backbone of the project here or, outside any, of the template with the model's own
    crop. `skip(path, reason)` is called for each other image.
    """
    root = find_project()
    params = load_params((root or TEMPLATE) / PARAMS)
    if not root:  # Such vectors stay comparable with those that the model's own library gives.
        params = params.model_copy(update={"frame": Frame()})
    embedder = Embedder(params.backbone(view), params.extract)
    target = check_output(out, (".h5", ".hdf5"))
    digests, unreadable = hash_images(images)
    for path, reason in unreadable:
        skip(path, reason)
    if not digests:
        return 0
    wanted = [Request(digest, path.absolute()) for path, digest in digests.items()]
    with chdir(root or Path()):  # the catalogue names local weights from the project's root
        write_features(
            target,
            embedder.embed(wanted),
            dimensions=embedder.dimensions,
            columns={"path": [path.as_posix() for path in digests], "id": list(digests.values())},
            record=embedder.record,
        )
    return len(digests)
