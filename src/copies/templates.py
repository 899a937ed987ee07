"""Templates: a few pictures of one thing, to be found among a library's frames."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from ..core.vectors import unit
from ..features.views import SOURCE_SIDE, WHOLE
from ..video.pictures import PICTURE_SUFFIXES, read_picture, to_jpeg
from .encoder import Encoder
from .frame_features import Codes, FrameFeatures, from_codes, to_codes
from .store import Store


@dataclass(frozen=True)
class Template:
    """`codes` is (pictures, width), and `thumbnail` is a JPEG of the first picture."""

    name: str
    codes: Codes
    thumbnail: bytes

    def similarities(self, features: FrameFeatures) -> NDArray[np.float32]:
        """(samples,): to the mean of the pictures, or to the nearest of them if that is higher."""
        pictures = from_codes(self.codes)
        queries = np.vstack([pictures, unit(pictures.mean(0))])
        best: NDArray[np.float32] = (features.vectors @ queries.T).max((1, 2))
        return best


def template_folders(root: Path) -> dict[str, list[Path]]:
    """Each subfolder's pictures, at any depth, by its name. Pictures in `root` itself are one more."""

    def pictures(paths: Iterator[Path]) -> list[Path]:
        return sorted(p for p in paths if p.suffix.lower() in PICTURE_SUFFIXES and not p.name.startswith("."))

    if not root.is_dir():
        raise ShotlabError(f"{root}: no such folder. Give one that has a folder of pictures per template.")
    found = {
        sub.name: pictures(sub.rglob("*"))
        for sub in sorted(root.iterdir())
        if sub.is_dir() and sub.name[0] != "."
    }
    if loose := pictures(root.iterdir()):
        found[root.resolve().name if root.resolve().name not in found else "."] = loose
    if empty := [root / name for name, paths in found.items() if not paths] or ([] if found else [root]):
        raise ShotlabError(f"{empty[0]}: holds no picture. Add some {', '.join(PICTURE_SUFFIXES)} files.")
    return found


def make_template(name: str, paths: list[Path], encoder: Encoder) -> Template:
    pictures = [read_picture(path, SOURCE_SIDE) for path in paths]
    vectors = encoder.whitening(encoder.extractor.of_pictures(pictures))[:, WHOLE]
    if not vectors.any():
        raise ShotlabError(f"{paths[0].parent}: every picture is blank. Add some that show the thing.")
    return Template(name, to_codes(vectors[vectors.any(1)]), to_jpeg(pictures[0]))


def save_templates(store: Store, templates: list[Template]) -> None:
    rows = [
        (os.fsencode(each.name), len(each.codes), each.codes.tobytes(), each.thumbnail) for each in templates
    ]
    with store.database as database:
        database.executemany("REPLACE INTO templates VALUES (?, ?, ?, ?)", rows)


def saved_templates(store: Store) -> list[Template]:
    return [
        Template(os.fsdecode(name), np.frombuffer(codes, np.int8).reshape(count, -1), thumbnail)
        for name, count, codes, thumbnail in store.database.execute("SELECT * FROM templates ORDER BY name")
    ]
