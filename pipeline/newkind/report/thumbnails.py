"""Small pictures that travel inside the page."""

import base64
import hashlib
import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from newkind.errors import NewkindError
from newkind.storage.images import open_image

SIDE = 128


def thumbnails(paths: Mapping[str, str]) -> dict[str, str]:
    """A data URL for each content hash whose image is here and unchanged."""
    with ThreadPoolExecutor() as pool:
        urls = pool.map(_thumbnail, paths.keys(), paths.values())
        return {digest: url for digest, url in zip(paths, urls, strict=True) if url}


def _thumbnail(digest: str, path: str) -> str | None:
    try:
        data = Path(path).read_bytes()
        if hashlib.sha256(data).hexdigest() != digest:
            return None
        image = open_image(data, min_size=SIDE)
    except (OSError, NewkindError):  # a colleague may have the features without the images
        return None
    image.thumbnail((SIDE, SIDE))
    image.info.clear()  # no camera comment or colour profile leaves with the page
    encoded = io.BytesIO()
    image.save(encoded, "WEBP", quality=70 if max(image.size) > 32 else 95, method=2)
    return "data:image/webp;base64," + base64.b64encode(encoded.getvalue()).decode()
