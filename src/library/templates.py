"""The tables of templates that a library has been searched for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.vectors import unit
from .frame_features import Codes, FrameFeatures, from_codes
from .table import Table

SAME_PICTURE = 0.98  # a similarity
SAVED = "SELECT name, title, folder, pictures, vectors, kinds, thumbnail FROM templates LEFT JOIN examples USING (name)"


@dataclass(frozen=True)
class Template:
    """A few pictures of one thing, to be found in videos. One of format 1 has no `folder` and no `kinds`.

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
        """Whether this is the other's folder, with more pictures or moved. The same name is not enough."""
        if self.name != other.name:
            return False
        shares_a_picture = (from_codes(self.codes) @ from_codes(other.codes).T).max() >= SAME_PICTURE
        return self.folder == other.folder or bool(shares_a_picture)

    def similarities(self, features: FrameFeatures) -> NDArray[np.float32]:
        """(samples,): each one's similarity to the pictures' mean, or to the nearest picture if that is higher."""
        pictures = from_codes(self.codes)
        queries = np.vstack([pictures, unit(pictures.mean(0))])
        best: NDArray[np.float32] = (features.vectors @ queries.T).max((1, 2))
        return best


class Templates(Table):
    def all(self) -> list[Template]:
        return [_template(*row) for row in self.database.execute(f"{SAVED} ORDER BY name")]

    def save(self, templates: list[Template]) -> None:
        pictures, examples = [], []
        for each in templates:
            assert each.folder and each.kinds is not None
            key, name, folder = map(os.fsencode, (each.key, each.name, str(each.folder)))
            pictures.append((key, len(each.codes), each.codes.tobytes(), each.thumbnail))
            examples.append((key, name, folder, each.kinds.tobytes()))
        statement = "REPLACE INTO {} VALUES (?, ?, ?, ?)"
        writes = (statement.format("templates"), pictures), (statement.format("examples"), examples)
        self._keep("the templates are not kept for review", *writes)

    def remove(self, key: str) -> None:
        """Forget a template, and the decisions on its hits."""
        with self.database as database:
            database.execute("DELETE FROM templates WHERE name = ?", [os.fsencode(key)])
            database.execute("DELETE FROM decisions WHERE a = ? AND start_s IS NOT NULL", [os.fsencode(key)])


def _template(*row: Any) -> Template:
    key, name, folder, pictures, *blobs, thumbnail = row
    codes, kinds = (each and np.frombuffer(each, np.int8).reshape(pictures, -1) for each in blobs)
    names = os.fsdecode(key), os.fsdecode(name or key)
    return Template(*names, folder and Path(os.fsdecode(folder)), codes, kinds, thumbnail)
