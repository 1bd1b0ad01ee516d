"""When a photo was taken."""

import re
from datetime import datetime
from pathlib import Path

from PIL import ExifTags, Image

import newkind.storage.images  # noqa: F401  (teaches Pillow HEIF)


def capture_time(path: Path) -> str:
    """The camera's own time for a photo, such as `2025-05-01T06:30:12`; "" if it has none.

    A file's dates are no stand-in, since copying changes them.
    """
    try:
        with Image.open(path) as image:
            # A PNG would decode all its pixels to look for EXIF data after them.
            if image.format == "PNG" and "exif" not in image.info:
                return ""
            text = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        year, month, day, hour, minute, second = map(int, re.findall(r"\d+", text)[:6])
        return datetime(year, month, day, hour, minute, second).isoformat()
    except Exception:  # damaged metadata raises a dozen types, and is no reason to lose the photo
        return ""
