"""Importing the classes that a user names, and W&B."""

import os
import pkgutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .errors import ShotlabError, one_line


def import_named(path: str) -> Any:
    """What `package.module.Name` stands for. A module that is not installed may lie in the current folder."""
    package = path.replace(":", ".").partition(".")[0]
    try:
        if package not in sys.modules and not find_spec(package) and str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ShotlabError(
            f"{path} cannot be imported ({one_line(error)}). Check the name, and install its package."
        ) from None


def import_wandb() -> Any:
    """Import W&B, with its error reports off unless the user has turned them on."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb


def import_path(kind: Any) -> str:
    """Where a class or a function is defined."""
    return f"{kind.__module__}.{kind.__qualname__}"
