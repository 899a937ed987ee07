"""The feature cache: arrays under a key of file content, extractor and settings."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.cache import cache_dir, has_entry, new_entry
from ..core.console import messages
from ..core.errors import describe
from ..core.files import digest

FORMAT = 2
Arrays = dict[str, NDArray[Any]]


def cached(content: str, settings: object, compute: Callable[[], Arrays]) -> Arrays:
    """What `compute` returns, from the cache if any process has put it there.

    Args:
        content: the `file_digest` of the video.
        settings: everything else that the arrays depend on.
    """
    path = cache_dir() / "features" / content[:2] / f"{content}-{digest(FORMAT, settings)}.npz"
    if has_entry(path):
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    arrays = compute()
    try:
        with new_entry(path) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)
    except OSError as error:
        messages.print(f"warning: not cached. {describe(error)}")
    return arrays
