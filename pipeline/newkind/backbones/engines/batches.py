"""One unit of work: a few files in, their vectors out. It is the same on every engine."""

import hashlib
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from PIL import Image

from newkind.backbones.inner import view_of
from newkind.backbones.preprocessing import Preprocessing
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone
from newkind.storage.images import open_image

# A JPEG's own reduction aliases a little. Leaving this much to the resampling filter hides it.
_REDUCTION_MARGIN = 1.4
_USUAL_RESIZE = 256  # Networks up to this size can share one decoding of an image.

T = TypeVar("T")
Outputs = list[np.ndarray]  # of a network: see `newkind.backbones.inner`


class Request(NamedTuple):
    """An image to embed.

    Attributes
    ----------
    digest : str
        The SHA-256 of the file's bytes, under which its vectors are cached.
    path : path
        Where to read it, if a vector is missing.
    crop : int
        0 for the plain image, and n for its n-th seeded crop.
    """

    digest: str
    path: str | os.PathLike[str]
    crop: int = 0

    @property
    def key(self) -> str:
        return f"{self.digest}/{self.crop}"


class Runner(Protocol):
    """(b, height, width, 3) bytes to outputs, for b <= batch_size. Threads may share one."""

    batch_size: int

    def __call__(self, pixels: np.ndarray) -> Outputs: ...


def read_files(requests: Sequence[Request]) -> dict[str, bytes]:
    """Each file's bytes, by digest. These are the bytes that are decoded, so no change slips by."""
    files = {}
    for digest, path in {request.digest: request.path for request in requests}.items():
        try:
            files[digest] = Path(path).read_bytes()
        except OSError as error:
            raise NewkindError(
                f"The image {path} cannot be read ({error.strerror}). Restore it; or, if you have "
                "only a project's features, run `dvc pull` and `dvc repro --pull --allow-missing`."
            ) from error
        if hashlib.sha256(files[digest]).hexdigest() != digest:
            raise NewkindError(f"The image {path} has changed since it was indexed. Run again.")
    return files


@dataclass(frozen=True)
class Pass:
    """One run of a network over an image, which gives all the views of that network."""

    preprocessing: Preprocessing
    runner: Runner
    reduce_jpegs: bool
    views: dict[int, Backbone]  # by their place among all the views of a worker

    @property
    def min_size(self) -> int | None:
        """How small a JPEG may be decoded. None is at its full size."""
        side = max(*self.preprocessing.resize, _USUAL_RESIZE)
        return math.ceil(_REDUCTION_MARGIN * side) if self.reduce_jpegs else None

    def __call__(self, pixels: Sequence[np.ndarray]) -> dict[int, np.ndarray]:
        outputs = run_in_batches(self.runner, np.stack(pixels))
        return {place: view_of(outputs, backbone) for place, backbone in self.views.items()}


@dataclass(frozen=True)
class Worker:
    """Images to several views: each image is decoded once, and each network runs once."""

    passes: Sequence[Pass]

    @property
    def batch_size(self) -> int:
        return max(one.runner.batch_size for one in self.passes)

    @property
    def min_sizes(self) -> set[int | None]:
        """The sizes at which an image must be decoded. There is usually one."""
        return {one.min_size for one in self.passes}

    def __call__(self, requests: Sequence[Request], files: dict[str, bytes]) -> list[np.ndarray]:
        pixels, decoded = [], None
        for digest, path, crop in requests:
            if digest != decoded:  # Crops of one image usually follow each other.
                try:
                    images = {size: open_image(files[digest], size) for size in self.min_sizes}
                except NewkindError as error:
                    raise NewkindError(f"{path}: {error}. Replace or remove it.") from error
                decoded = digest
            pixels.append(self.pixels(images, digest, crop))
        return self.vectors(pixels)

    def pixels(
        self, images: Mapping[int | None, Image.Image], digest: str = "", crop: int = 0
    ) -> list[np.ndarray]:
        """Each pass's input, from one image as it was decoded for each of `min_sizes`."""
        return [one.preprocessing.pixels(images[one.min_size], digest, crop) for one in self.passes]

    def vectors(
        self, pixels: Sequence[Sequence[np.ndarray]], each: Callable[..., Any] = map
    ) -> list[np.ndarray]:
        """Each view's vectors, for the `pixels` of some images. `each` maps over the passes."""
        results = each(Pass.__call__, self.passes, zip(*pixels, strict=True))
        by_place = {place: vectors for views in results for place, vectors in views.items()}
        return [by_place[place] for place in sorted(by_place)]


def run_in_batches(runner: Runner, pixels: np.ndarray) -> Outputs:
    """The outputs for any number of images."""
    starts = range(0, len(pixels), runner.batch_size)
    batches = [runner(pixels[start : start + runner.batch_size]) for start in starts]
    return [np.concatenate(output) for output in zip(*batches, strict=True)]


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
