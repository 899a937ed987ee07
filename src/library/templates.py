"""Templates: a few pictures of one thing, to be found among a library's frames."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from ..core.files import Location
from ..core.vectors import unit
from ..features.regions import embed_examples
from ..features.views import SOURCE_SIDE, WHOLE
from ..video.pictures import PICTURE_SUFFIXES, read_picture, to_jpeg
from .decisions import Decisions
from .encoder import Encoder
from .frame_features import Codes, FrameFeatures, from_codes, to_codes
from .opening import open_library
from .store import Store

SAME_PICTURE = 0.98  # a similarity
SAVED = "SELECT name, title, folder, pictures, vectors, kinds, thumbnail FROM templates LEFT JOIN examples USING (name)"


@dataclass(frozen=True)
class Template:
    """One of format 1 has no `folder` and no `kinds`.

    Attributes:
        key: its name in the library and in decisions. That is `name`, with a number if another template has that.
        codes, kinds: (pictures, width) each: the features of copies, and what the pictures show.
        thumbnail: a JPEG of the first picture.
    """

    key: str
    name: str
    folder: Path | None
    codes: Codes
    kinds: Codes | None
    thumbnail: bytes

    def is_version_of(self, other: Template) -> bool:
        """A folder may gain pictures, or move. One that only has the same name is another template."""
        if self.name != other.name:
            return False
        shares_a_picture = (from_codes(self.codes) @ from_codes(other.codes).T).max() >= SAME_PICTURE
        return self.folder == other.folder or bool(shares_a_picture)

    def similarities(self, features: FrameFeatures) -> NDArray[np.float32]:
        """(samples,): to the mean of the pictures, or to the nearest of them if that is higher."""
        pictures = from_codes(self.codes)
        queries = np.vstack([pictures, unit(pictures.mean(0))])
        best: NDArray[np.float32] = (features.vectors @ queries.T).max((1, 2))
        return best


def template_folders(root: Path) -> dict[str, tuple[Path, list[Path]]]:
    """Each subfolder and its pictures, at any depth, by its name. Pictures in `root` itself are one more."""

    def pictures(paths: Iterator[Path]) -> list[Path]:
        return sorted(p for p in paths if p.suffix.lower() in PICTURE_SUFFIXES and not p.name.startswith("."))

    if not root.is_dir():
        raise ShotlabError(f"{root}: no such folder. Give one that has a folder of pictures per template.")
    found = {
        sub.name: (sub, pictures(sub.rglob("*")))
        for sub in sorted(root.iterdir())
        if sub.is_dir() and sub.name[0] != "."
    }
    if loose := pictures(root.iterdir()):
        found[root.resolve().name if root.resolve().name not in found else "."] = root, loose
    if empty := [folder for folder, paths in found.values() if not paths] or ([] if found else [root]):
        raise ShotlabError(f"{empty[0]}: holds no picture. Add some {', '.join(PICTURE_SUFFIXES)} files.")
    return found


def make_templates(store: Store, root: Path) -> list[Template]:
    """Each under the key of the saved one that it is a version of, or else under a new key."""
    folders, encoder, saved = template_folders(root), Encoder.of(store), saved_templates(store)
    made, taken = [], {template.key for template in saved}
    for name, (folder, paths) in folders.items():
        template = _make_template(name, folder.resolve(), paths, encoder)
        keys = chain([name], (f"{name} ({number})" for number in count(2)))
        earlier = sorted(
            filter(template.is_version_of, saved), key=lambda each: each.folder != template.folder
        )
        key = earlier[0].key if earlier else next(key for key in keys if key not in taken)
        taken.add(key)
        made.append(replace(template, key=key))
    return made


def _make_template(name: str, folder: Path, paths: list[Path], encoder: Encoder) -> Template:
    pictures = [read_picture(path, SOURCE_SIDE) for path in paths]
    vectors = encoder.whitening(encoder.extractor.of_pictures(pictures))[:, WHOLE]
    if not (shown := vectors.any(1)).any():
        raise ShotlabError(f"{folder}: every picture is blank. Add some that show the thing.")
    kinds = embed_examples([pictures[number] for number in np.flatnonzero(shown)])
    return Template(name, name, folder, to_codes(vectors[shown]), to_codes(kinds), to_jpeg(pictures[0]))


def save_templates(store: Store, templates: list[Template]) -> None:
    with store.database as database:
        for each in templates:
            assert each.folder and each.kinds is not None
            key, name, folder = map(os.fsencode, (each.key, each.name, str(each.folder)))
            row = key, len(each.codes), each.codes.tobytes(), each.thumbnail
            database.execute("REPLACE INTO templates VALUES (?, ?, ?, ?)", row)
            database.execute(
                "REPLACE INTO examples VALUES (?, ?, ?, ?)", [key, name, folder, each.kinds.tobytes()]
            )


def saved_templates(store: Store) -> list[Template]:
    return [
        Template(
            os.fsdecode(key),
            os.fsdecode(name or key),
            folder and Path(os.fsdecode(folder)),
            np.frombuffer(codes, np.int8).reshape(pictures, -1),
            kinds and np.frombuffer(kinds, np.int8).reshape(pictures, -1),
            thumbnail,
        )
        for key, name, folder, pictures, codes, kinds, thumbnail in store.database.execute(
            f"{SAVED} ORDER BY name"
        )
    ]


@dataclass(frozen=True)
class ListedTemplate:
    """With the counts of its reviewed hits."""

    name: str
    folder: Path | None
    pictures: int
    accepted: int
    rejected: int


def list_templates(library: Location) -> list[ListedTemplate]:
    """The templates that a library has been searched for, and so offers for review."""
    with open_library(Path(library)) as store:
        verdicts = Counter((decision.subject.a, decision.accepted) for decision in Decisions(store))
        return [
            ListedTemplate(
                each.key, each.folder, len(each.codes), verdicts[each.key, True], verdicts[each.key, False]
            )
            for each in saved_templates(store)
        ]


def remove_template(library: Location, name: str) -> ListedTemplate:
    """Take a template and the decisions on its hits out of a library. Its pictures are not deleted."""
    if (listed := next((each for each in list_templates(library) if each.name == name), None)) is None:
        raise ShotlabError(f"{library}: has no template {name!r}. `shotlab templates` lists them.")
    with open_library(Path(library)) as store, store.database as database:
        database.execute("DELETE FROM templates WHERE name = ?", [os.fsencode(name)])
        database.execute("DELETE FROM decisions WHERE a = ? AND start_s IS NOT NULL", [os.fsencode(name)])
    return listed
