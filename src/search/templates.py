"""Making templates from folders of pictures."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import numpy as np

from ..core.errors import ShotlabError
from ..features.regions import embed_examples
from ..features.views import SOURCE_SIDE, WHOLE
from ..library.encoder import Encoder
from ..library.frame_features import to_codes
from ..library.store import Store
from ..library.templates import Template
from ..video.pictures import PICTURE_SUFFIXES, read_picture, to_jpeg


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
    """Make each folder's template, under the key of the saved one that it is a version of, or else a new key."""
    folders, encoder, saved = template_folders(root), Encoder.of(store), store.templates.all()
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
