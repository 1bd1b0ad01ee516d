"""Image files, read as a person sees them: upright, in RGB, whole or not at all."""

import hashlib
import io
import os
import struct
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from newkind.errors import NewkindError

_FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
    "PPM": (".ppm", ".pgm", ".pbm"),
}
SUFFIXES = frozenset(suffix for suffixes in _FORMATS.values() for suffix in suffixes)
MAX_PIXELS = 250_000_000  # the largest phone sensors have 200 million

register_heif_opener()
# Pillow warns above its limit and refuses, from the header alone, above twice its limit.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def inspect_image(path: str | os.PathLike[str]) -> str:
    """The SHA-256 digest of a file that decodes whole. Otherwise, an error with a short reason."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise NewkindError(f"cannot be read ({error.strerror})") from error
    open_image(data, min_size=1)
    return hashlib.sha256(data).hexdigest()


def open_image(data: bytes, min_size: int | None = None) -> Image.Image:
    """The first frame, upright and in RGB.

    With `min_size`, a JPEG is decoded at a half, a quarter or an eighth of its size, as long as
    both sides keep that many pixels.
    """
    if not data:
        raise NewkindError("the file is empty")
    try:
        image = Image.open(io.BytesIO(data), formats=list(_FORMATS))
        # Other formats answer `draft` with an embedded thumbnail, which may be another picture.
        if min_size and image.format in ("JPEG", "MPO"):
            image.draft(None, (min_size, min_size))
            image.decodermaxblock = len(data)  # in one piece, it decodes a tenth faster
        image.load()
        return _to_rgb(_upright(image))
    except UnidentifiedImageError as error:
        raise NewkindError("not an image in a supported format") from error
    except Image.DecompressionBombError as error:
        raise NewkindError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except MemoryError:
        raise
    except Exception as error:  # Decoders report damage with a dozen exception types.
        raise NewkindError(f"truncated or damaged ({str(error).strip()})") from error


def _upright(image: Image.Image) -> Image.Image:
    # Unreadable metadata is no reason to lose the picture.
    with suppress(SyntaxError, TypeError, ValueError, struct.error):
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _to_8_bits(image)
    if image.has_transparency_data:
        # Transparent pixels hold arbitrary colours, which no viewer shows.
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Scale deep greys. Pillow's own conversion clips them at 255, which leaves a white image."""
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    if image.mode.startswith("I;16"):
        low, high = 0.0, 65535.0
    else:  # 32-bit integers and floats have no agreed white.
        low, high = min(float(values.min()), 0.0), max(float(values.max()), 1.0)
    return Image.fromarray(np.rint((values - low) * (255 / (high - low))).astype(np.uint8))
