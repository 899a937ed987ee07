"""Reading arrays from data sets' files, which must never run code."""

import codecs
import io
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy._core import multiarray, numeric
from numpy.typing import NDArray

from ..core.errors import ShotlabError, one_line
from ..core.files import check_size
from ..core.limits import ARRAY_FILE_BYTES

STORAGES = {"Float": torch.float32, "Double": torch.float64}
STORAGES |= {"Half": torch.float16, "BFloat16": torch.bfloat16}
STORAGES |= {"Long": torch.int64, "Int": torch.int32, "Short": torch.int16}
STORAGES |= {"Char": torch.int8, "Byte": torch.uint8, "Bool": torch.bool}
COUNT_BYTES = 8


def _load_storage(data: bytes) -> torch.Tensor:
    """The numbers of a pickled tensor. torch reads this form only with an unpickler that can run code.

    It is five pickles, of which the fourth names the numbers' type. Their count and their bytes follow.
    """
    stream = io.BytesIO(data)
    dtype = [_ArrayUnpickler(stream).load() for _ in range(5)][3]
    numbers = bytearray(stream.read()[COUNT_BYTES:])
    return torch.frombuffer(numbers, dtype=dtype) if numbers else torch.empty(0, dtype=dtype)


def _rebuild_tensor(numbers: torch.Tensor, offset: int, size: Any, stride: Any, *_: object) -> torch.Tensor:
    return numbers.as_strided(size, stride, offset)


ADMITTED = {
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("numpy._core.multiarray", "_reconstruct"): vars(multiarray)["_reconstruct"],
    ("numpy._core.multiarray", "scalar"): vars(multiarray)["scalar"],
    ("numpy._core.numeric", "_frombuffer"): vars(numeric)["_frombuffer"],
    ("torch._utils", "_rebuild_tensor_v2"): _rebuild_tensor,
    ("torch.storage", "_load_from_bytes"): _load_storage,
    **{("torch", f"{name}Storage"): dtype for name, dtype in STORAGES.items()},
    ("collections", "OrderedDict"): OrderedDict,
    ("_codecs", "encode"): lambda text, _: codecs.encode(text, "latin1"),  # bytes, in protocol 2
    ("__builtin__", "bytes"): lambda: b"",
}


class _ArrayUnpickler(pickle.Unpickler):
    def persistent_load(self, storage: Any) -> Any:
        """The type of a storage's numbers."""
        return storage[1]

    def find_class(self, module: str, name: str) -> Any:
        try:
            return ADMITTED[module.replace("numpy.core", "numpy._core"), name]
        except KeyError:
            raise pickle.UnpicklingError(f"it holds {module}.{name}, and only arrays are admitted") from None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    check_size(path, ARRAY_FILE_BYTES)
    try:
        yield
    except ShotlabError, PermissionError:
        raise
    except Exception as error:  # a damaged archive or pickle can raise nearly anything
        cause = one_line(error).split(". ")[0][:200]
        raise ShotlabError(f"{path}: cannot be read: {cause}. Save it again with plain arrays.") from None


def read_pickle(path: Path) -> dict[Any, Any]:
    """A dictionary of arrays and tensors, from `pickle.dump`."""
    with _reading(path), path.open("rb") as file:
        content = _ArrayUnpickler(file, encoding="latin1").load()
    if not isinstance(content, dict):
        raise ShotlabError(f"{path}: holds a {type(content).__name__}. Expected a dictionary of arrays.")
    return content


def read_npy(path: Path) -> NDArray[np.float32]:
    with _reading(path):
        return as_numbers(np.load(path, allow_pickle=False), str(path))


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    with _reading(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > ARRAY_FILE_BYTES:
                raise ShotlabError(
                    f"{path}: unpacks past the limit of {ARRAY_FILE_BYTES >> 20} MiB. Split it."
                )
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)


def as_numbers(value: object, where: str) -> NDArray[np.float32]:
    """A finite float32 array, or an error that names `where`."""
    try:
        if isinstance(value, list):
            value = [as_numbers(part, where) if torch.is_tensor(part) else part for part in value]
        array = np.asarray(value.detach().float() if isinstance(value, torch.Tensor) else value)
    except ValueError:
        raise ShotlabError(f"{where}: its vectors differ in width. Extract them again.") from None
    if array.dtype.kind not in "biuf":
        raise ShotlabError(f"{where}: holds something other than numbers. Save it again with plain arrays.")
    with np.errstate(over="ignore"):
        array = array.astype(np.float32, copy=False)
    if not np.isfinite(array).all():
        position = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ShotlabError(f"{where}: holds a NaN or an infinity at {position}. Extract it again.")
    return array
