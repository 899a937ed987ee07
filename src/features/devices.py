"""Which device the pretrained models run on. torch is imported only where there may be a GPU."""

import ctypes
import multiprocessing
import os
import re
import sys
from functools import cache
from pathlib import Path

from ..core.console import messages
from ..core.errors import SetupError, one_line

SETTING = "SHOTLAB_DEVICE"

_of_this_rank = "cuda"


def prefer_gpu(index: int) -> None:
    """Run this rank's models on the GPU that it trains on, unless the user has chosen a device."""
    global _of_this_rank
    _of_this_rank = f"cuda:{index}"


def device_name() -> str:
    """`cpu`, or a CUDA device that has been seen to work. CUDA has started by the time that this returns one."""
    wanted = os.environ.get(SETTING, "").strip().lower() or "auto"
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,3})?", wanted):
        raise SetupError(f"There is no device {wanted!r}. Choose auto, cpu, cuda or cuda:N.")
    if wanted == "cpu" or (wanted == "auto" and not _has_driver()):
        return "cpu"
    if wanted == "auto":
        return _gpu_or_cpu(_of_this_rank)
    name = _of_this_rank if wanted == "cuda" else wanted
    if fault := gpu_fault(name):
        raise SetupError(f"{name} cannot be used: {fault} Choose another with --device or {SETTING}.")
    return name


def start_cuda_before_decord() -> None:
    """Start CUDA now, since it crashes if it starts after decord's import. A loader's worker never uses it."""
    if not multiprocessing.current_process().daemon:
        device_name()


def has_gpu() -> bool:
    return device_name() != "cpu"


def _has_driver() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return False
    if Path("/dev/kfd").exists():  # AMD's, which a ROCm build of torch offers as CUDA
        return True
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


@cache
def _gpu_or_cpu(name: str) -> str:
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    if fault := gpu_fault(name):
        messages.print(f"warning: {name} cannot be used, so the CPU is: {fault}")
        return "cpu"
    return name


@cache
def gpu_fault(name: str) -> str | None:
    """Why a kernel fails on this GPU, or None. torch calls a GPU available even if its build has no kernels for it."""
    import torch

    try:
        (torch.ones(1, device=name) + 1).item()
    except (AssertionError, RuntimeError) as error:
        return one_line(error)[:200]
    return None


def has_bfloat16(name: str) -> bool:
    """Whether this GPU has bfloat16 in hardware. Older GPUs only emulate it, and slowly."""
    import torch

    with torch.cuda.device(name):
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
