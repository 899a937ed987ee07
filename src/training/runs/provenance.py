"""What a run's results depend on besides its settings, so that old results never pass for new ones."""

import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from lightning import LightningDataModule
from omegaconf import OmegaConf

from ...core.cache.archives import cached
from ...core.files import digest, file_digest, stamp_of, write_json
from ...core.imports import import_named
from ...datamodules.spec import DataSpec
from ..launch.overrides import REPEATS
from .code import code_digests, commit_of, project_commit
from .earlier_runs import Basis
from .layout import JOB, PROVENANCE, RUN_FORMAT, SWEEP_CONFIG
from .settings import LINK, RUNTIME_ONLY_KEYS, Settings, flat, within, without

RECORDED_PACKAGES = ("shotlab", "torch", "lightning", "torchmetrics", "hydra-core", "numpy")
MARKS_OF_OUTPUT = {PROVENANCE, JOB, SWEEP_CONFIG}


@dataclass(frozen=True)
class Provenance:
    """What a run was made from.

    Attributes:
        overrides: those of the command line that decide what the run learns.
        digests: each key starts with what it is of: `config`, `data`, `weights` or `code`. Two runs that have
            the same key and different values saw different states of one thing.
        links: the settings that repeat another, which the saved config no longer shows.
        defaults_of: the release whose defaults the config has.
    """

    overrides: dict[str, str]
    digests: dict[str, str]
    links: Settings
    defaults_of: str

    def write(self, folder: Path) -> None:
        checkout = Path(__file__).parents[3]
        modules = [key.removeprefix("code ") for key in self.digests if key.startswith("code ")]
        packages = {name: version(name) for name in RECORDED_PACKAGES}
        environment = {
            "commit": commit_of(checkout) if (checkout / ".git").exists() else None,
            "project_commit": project_commit(modules),
            "versions": {"python": platform.python_version(), **packages},
        }
        write_json(folder / PROVENANCE, {"format": RUN_FORMAT, **environment, **vars(self), "checked": now()})


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def provenance_of(
    basis: Basis, unresolved: Settings, datamodule: LightningDataModule, spec: DataSpec
) -> Provenance:
    """Digest a run's config, data, weights and code. In the `unresolved` settings a seed or fold stands only once."""
    overrides, settings = basis.overrides, flat(OmegaConf.to_container(basis.config))
    lasting = without(settings, *RUNTIME_ONLY_KEYS)
    data = without(within(lasting, "datamodule"), *REPEATS, "datamodule.batch_size")
    unrepeated = without(unresolved, *RUNTIME_ONLY_KEYS, *REPEATS)
    digests = {
        f"config {digest(without(overrides, *REPEATS))}": digest(unrepeated),
        f"data {digest(data)}": spec.digest or _digest_of_files([*data.values(), *vars(datamodule).values()]),
    }
    if spec.extractor:
        digests[f"data extractor {digest(data)}"] = digest(without(flat(spec.extractor), "backbone.revision"))
    for path in within(settings, "ckpt_path", "init_from").values():
        digests[f"weights {path}"] = file_digest(Path(path))
    targets = [import_named(value) for key, value in lasting.items() if key.endswith("._target_")]
    digests |= {f"code {name}": each for name, each in code_digests(targets).items()}
    links = {key: value for key, value in unresolved.items() if re.fullmatch(LINK, str(value))}
    return Provenance(overrides, digests, links, basis.release)


def _digest_of_files(values: list[Any]) -> str:
    """A digest of every file and folder that these values name. Files are read again only after one has changed."""
    given = [each for value in values for each in (value if isinstance(value, list | tuple) else [value])]
    named = [Path(each).expanduser() for each in given if isinstance(each, str | Path) and each]
    existing = filter(os.path.exists, named)  # `Path.exists` raises on a text that is too long for a name
    files = sorted({(file.relative_to(path), file) for path in existing for file in _files(path)})

    def compute() -> dict[str, Any]:
        return {"digest": np.array(digest(sorted((name, file_digest(file)) for name, file in files)))}

    return str(cached(("files", [(file.absolute(), stamp_of(file)) for _, file in files]), compute)["digest"])


def _files(path: Path) -> Iterator[Path]:
    """The data files at or under a path. Hidden files, and the folders of runs and sweeps, are no data."""
    if path.is_file():
        yield path
    for folder, subfolders, names in os.walk(path, followlinks=True):
        if MARKS_OF_OUTPUT & set(names) and Path(folder) != path:
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
        visible = (Path(folder, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, visible)
