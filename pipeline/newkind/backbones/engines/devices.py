"""Whether this machine has a GPU that works. It is asked in every run, since drivers change."""

import ctypes
import sys
from importlib.metadata import version
from typing import Literal

from newkind.errors import NewkindError

Device = Literal["cpu", "cuda"]


def choose_device(asked: str) -> Device:
    """Resolve `extract.device`. On a machine without a GPU driver this imports no PyTorch."""
    if asked == "cpu" or (asked == "auto" and not _may_have_gpu()):
        return "cpu"
    fault = _gpu_fault()
    if fault and asked == "cuda":
        raise NewkindError(f"{fault}. Set `extract.device` to auto or cpu.")
    return "cpu" if fault else "cuda"


def gpu_name() -> str:
    import torch

    return torch.cuda.get_device_name()


def _may_have_gpu() -> bool:
    if "torch" in sys.modules or "rocm" in version("torch"):
        return True
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) == 0


def _gpu_fault() -> str | None:
    import torch

    if not torch.cuda.is_available():
        return "No CUDA device was found"
    try:  # PyTorch also lists a GPU that is too old or too new for its kernels.
        ones = torch.ones(1, 1, 2, 2, device="cuda")
        (torch.nn.functional.conv2d(ones, ones) @ ones[..., :1, :1]).item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        return f"This build of PyTorch cannot use the CUDA device ({cause})"
    return None
