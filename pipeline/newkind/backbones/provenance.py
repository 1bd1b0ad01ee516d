"""What, besides the weights and the image, could change a vector. It is part of every cache key."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from newkind.backbones.identity import fingerprint

_PACKAGE = Path(__file__).parent.parent
_DECODERS = ("storage/images.py", "storage/bands.py", "storage/colour.py")
# Every other file of this package counts, so that a new one cannot be forgotten.
_WITHOUT_EFFECT = ("borders.py", "estimate.py", "finetuning.py")
_LIBRARIES = (
    *("pillow", "pi-heif", "tifffile", "imagecodecs"),
    *("torch", "timm", "open_clip_torch", "onnxruntime"),
)


@cache
def software() -> str:
    """A name for the code that decodes, resizes and embeds, ours and the libraries'."""
    ours = [f for f in (_PACKAGE / "backbones").rglob("*.py") if f.name not in _WITHOUT_EFFECT]
    files = sorted([*ours, *(_PACKAGE / name for name in _DECODERS)])
    code = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    return fingerprint(code, [version(library) for library in _LIBRARIES])


def processor() -> str:
    """A name for the CPU's instructions, which decide the kernels that run."""
    return fingerprint(platform.machine(), np.show_config("dicts")["SIMD Extensions"])
