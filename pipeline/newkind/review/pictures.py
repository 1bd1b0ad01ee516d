"""Indexed images as a browser can show them."""

import hashlib
import io

from newkind.errors import NewkindError
from newkind.storage.images import identify_image, open_image, read_bytes

SIDES = {"small": 320, "large": 1200, "full": 8192}


def rendered(path: str, id_: str, picture: str, size: str) -> tuple[bytes, str]:
    """The image at one of the `SIDES`, upright and in sRGB, and its media type.

    Another photo may have taken the path, and must not be judged in this one's place.
    """
    data, side = read_bytes(path), SIDES[size]
    if hashlib.sha256(data).hexdigest() != id_ and identify_image(path)[1] != picture:
        raise NewkindError("the file has changed since it was indexed")
    image = open_image(data, min_size=side)
    image.thumbnail((side, side))
    image.info.clear()
    kind, encoded = "png" if max(image.size) <= 128 else "jpeg", io.BytesIO()
    image.save(encoded, kind, quality=85 if size == "small" else 92)
    return encoded.getvalue(), f"image/{kind}"
