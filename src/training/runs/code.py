"""Digests of the user's own code: the modules that a config names, and all of theirs that those import."""

import ast
import subprocess
import sys
import sysconfig
import uuid
from collections.abc import Iterable
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import distributions
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from ...core.files import Stamp, digest, stamp_of
from ...core.imports import import_path

LIBRARIES = frozenset(
    {"lightning", "shotlab", "timm", "torch", "torchmetrics", "torchvision", "transformers"}
)
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
THIS_PROCESS = uuid.uuid4().hex


def code_digests(targets: Iterable[Any]) -> dict[str, str]:
    """A digest of the code behind each class or function, by module. Comments, layout and libraries do not count."""
    digests = {}
    for target in targets:
        name = getattr(target, "__module__", None) or ""
        if name not in sys.modules or name.partition(".")[0] in sys.stdlib_module_names:
            continue
        if _source_file(name) is None:  # defined in a notebook, where only the object itself can be compared
            digests[import_path(target)] = digest(THIS_PROCESS, id(target))
        elif modules := _own_modules(name):
            digests[name] = digest(modules)
    return digests


def _own_modules(start: str) -> dict[str, str]:
    """Digests of a module and the user's modules that it imports: those in its package, and those not installed."""
    package, digests, waiting, met = start.partition(".")[0], {}, [start], {start}
    while waiting:
        name = waiting.pop()
        top, parent = name.partition(".")[0], name.rpartition(".")[0] or name
        waiting += {parent} - met
        met.add(parent)
        if top in sys.stdlib_module_names or not (path := _source_file(name)):
            continue
        if _is_installed(path) and (top != package or top in LIBRARIES):
            continue
        digests[name], imported = _read_module(name, path, stamp_of(path))
        waiting += sorted(imported - met)
        met.update(waiting)
    return digests


def _is_installed(path: Path) -> bool:
    if path.is_relative_to(STANDARD_LIBRARY) or {"site-packages", "dist-packages"} & set(path.parts):
        return True
    return any(path in _installed_in(folder) for folder in path.parents)


@cache
def _installed_in(folder: Path) -> set[Path]:
    """The files that `pip install --target` put there. An editable project has no such record."""
    installed = [each for each in distributions(path=[str(folder)]) if each.read_text("RECORD")]
    return {Path(file.locate()) for each in installed for file in each.files or []}


def _source_file(name: str) -> Path | None:
    """A module's source file, found without importing anything."""
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        parent, _, child = name.rpartition(".")
        home = _source_file(parent) if parent else None
        if parent and not (home and home.name == "__init__.py"):
            return None
        # By its full name, a folder with no __init__.py would need its parent to be imported.
        spec = PathFinder.find_spec(child, [str(home.parent)] if home else None)
        origin = spec.origin if spec else None
    is_source = isinstance(origin, str) and origin.endswith(".py") and Path(origin).is_file()
    return Path(str(origin)) if is_source else None


@cache
def _read_module(name: str, path: Path, stamp: Stamp) -> tuple[str, set[str]]:
    """A module's digest, and every name that an import in it may stand for. The stamp only keys the cache."""
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError, ValueError:  # it is being edited
        return digest(stamp), set()
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    imported = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package and package.split(".")):
            module = resolve_name("." * node.level + (node.module or ""), package)
            imported |= {module, *(f"{module}.{alias.name}" for alias in node.names)}
    return digest(ast.dump(tree)), imported


def project_commit(modules: Iterable[str]) -> str | None:
    """The commit of the repository that holds the user's code or, failing that, the current folder."""
    files = [_source_file(name) for name in modules if name.partition(".")[0] != "shotlab"]
    folders = [file.parent for file in files if file and not _is_installed(file)]
    return next(filter(None, map(commit_of, [*folders, Path.cwd()])), None)


def commit_of(folder: Path) -> str | None:
    """The commit of the repository that holds a folder, marked if there are uncommitted changes."""
    command = ["git", "-C", str(folder), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None
    except FileNotFoundError:
        return None
