"""The feature cache: arrays under a key of file content, extractor and settings."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..console import messages
from ..errors import describe
from ..files import atomic, cache_dir, digest

FORMAT = 1
Arrays = dict[str, NDArray[Any]]


def cached(content: str, settings: object, compute: Callable[[], Arrays]) -> Arrays:
    """What `compute` returns, from the cache if any process has put it there.

    Args:
        content: the `file_digest` of the video.
        settings: everything else that the arrays depend on.
    """
    path = cache_dir() / "features" / content[:2] / f"{content}-{digest(FORMAT, settings)}.npz"
    if (arrays := _read(path)) is not None:
        return arrays
    arrays = compute()
    try:
        with atomic(path) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)
    except OSError as error:
        messages.print(f"warning: not cached. {describe(error)}")
    return arrays


def _read(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            return dict(arrays)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile):
        messages.print(f"warning: {path} is damaged, and is made again.")
        return None
