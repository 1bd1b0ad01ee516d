"""Whatever a caller has, as a stream of single images."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from newkind.datasets.readers.folders import find_images, printable
from newkind.errors import NewkindError
from newkind.storage.bands import from_bands
from newkind.storage.colour import to_srgb
from newkind.storage.images import as_seen, open_image, read_bytes


class Source(NamedTuple):
    """One image, not yet decoded if it is a file."""

    content: Path | bytes | Image.Image
    in_folder: bool = False  # found in a folder, and not named by the caller

    @property
    def path(self) -> str:
        return printable(self.content) if isinstance(self.content, Path) else ""

    def decoded(self, min_sizes: Collection[int | None]) -> dict[int | None, Image.Image]:
        """The picture for each `min_size` of `open_image`. Errors give a short reason."""
        content = self.content
        if isinstance(content, Image.Image):
            return dict.fromkeys(min_sizes, content)
        if isinstance(content, Path):
            if self.path != content.as_posix():
                raise NewkindError("its name is not valid UTF-8")
            content = read_bytes(content)
        return {size: open_image(content, size) for size in min_sizes}


def sources(images: Any) -> Iterator[Source]:
    """Each image in a path, a folder, bytes, an open file, a PIL image, an array, or many of those.

    Pixels are copied as they come, so a camera loop may use one buffer for every frame.
    """
    if isinstance(images, str | os.PathLike):
        path = Path(images).expanduser()
        if path.is_dir():
            yield from (Source(file, in_folder=True) for file in find_images([path])[0])
        else:
            yield Source(path)
    elif isinstance(images, bytes | bytearray | memoryview):
        yield Source(bytes(images))
    elif isinstance(images, Image.Image):
        yield Source(as_seen(images))
    elif hasattr(images, "read"):
        yield Source(images.read())
    elif hasattr(images, "__array__") and (array := np.asarray(images)).dtype.kind in "buif":
        yield from (Source(_picture(frame)) for frame in (array if array.ndim == 4 else [array]))
    elif isinstance(images, Iterable) and not hasattr(images, "columns"):
        for image in images:
            yield from sources(image)
    else:
        raise NewkindError(
            f"A {type(images).__name__} is not an image. Pass paths, folders, the bytes of files, "
            "PIL images or arrays."
        )


def _picture(pixels: np.ndarray) -> Image.Image:
    channels = np.atleast_3d(pixels).shape[2]
    if pixels.ndim not in (2, 3) or not pixels.size or channels > 4:
        raise NewkindError(
            f"An array of shape {pixels.shape} is not an image. Pass (height, width) or (height, "
            "width, channels) with the channels last and in RGB order, or a 4-D stack of those."
        )
    return to_srgb(from_bands(pixels.copy()))
