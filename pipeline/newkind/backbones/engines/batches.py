"""One unit of work: a few files in, their vectors out. It is the same on every engine."""

import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from newkind.backbones.preprocessing import Preprocessing
from newkind.errors import NewkindError
from newkind.storage.images import open_image

# A JPEG's own reduction aliases a little. Leaving this much to the resampling filter hides it.
_REDUCTION_MARGIN = 1.4
_USUAL_RESIZE = 256  # Networks up to this size can share one decoding of an image.

T = TypeVar("T")


class Request(NamedTuple):
    """An image, by the SHA-256 of its bytes. Crop 0 is the plain image, n the n-th seeded crop."""

    digest: str
    path: str | os.PathLike[str]
    crop: int = 0

    @property
    def key(self) -> str:
        return f"{self.digest}/{self.crop}"


class Runner(Protocol):
    """(b, height, width, 3) bytes to (b, d) vectors, for b <= batch_size. Threads may share one."""

    batch_size: int

    def __call__(self, pixels: np.ndarray) -> np.ndarray: ...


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
class Worker:
    preprocessing: Preprocessing
    runner: Runner
    reduce_jpegs: bool

    @property
    def min_size(self) -> int | None:
        """How small a JPEG may be decoded. None is at its full size."""
        side = max(*self.preprocessing.resize, _USUAL_RESIZE)
        return math.ceil(_REDUCTION_MARGIN * side) if self.reduce_jpegs else None

    def __call__(self, requests: Sequence[Request], files: dict[str, bytes]) -> np.ndarray:
        return run_padded(self.runner, np.stack(list(self._pixels(requests, files))))

    def _pixels(self, requests: Sequence[Request], files: dict[str, bytes]) -> Iterator[np.ndarray]:
        decoded = None
        for digest, path, crop in requests:
            if digest != decoded:  # Crops of one image usually follow each other.
                try:
                    image = open_image(files[digest], self.min_size)
                except NewkindError as error:
                    raise NewkindError(f"{path}: {error}. Replace or remove it.") from error
                decoded = digest
            yield self.preprocessing.pixels(image, digest, crop)


def run_padded(runner: Runner, pixels: np.ndarray) -> np.ndarray:
    """Run whole batches only: kernels are chosen by shape, and differ in their last bits."""
    spare = np.zeros((-len(pixels) % runner.batch_size, *pixels.shape[1:]), pixels.dtype)
    padded = np.concatenate([pixels, spare])
    batches = np.split(padded, len(padded) // runner.batch_size)
    return np.concatenate([runner(batch) for batch in batches])[: len(pixels)]


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
