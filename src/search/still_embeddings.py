"""What a model sees in a library's stills. The first search makes it, and the library keeps it."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays, cached
from ..core.console import messages, track
from ..core.files import content_digest, digest
from ..core.threads import map_ahead
from ..core.vectors import Values
from ..features.key_stills import KeyStills, stills_of
from ..library.files import StoredFile
from ..library.frame_features import Codes
from ..library.store import Damaged, Store
from ..video.batch import each_video
from ..video.frames import Picture
from ..video.source import Video

LEVELS = 320  # to a unit of a unit vector's part. Hardly any part is beyond 127 of them.
STORED = """
SELECT video, stills.samples, codes, looks.crc FROM looks JOIN stills USING (video) WHERE model = ?1
"""
LACKING = "SELECT video FROM stills WHERE video NOT IN (SELECT video FROM looks WHERE model = ?)"


@dataclass(frozen=True)
class StillEmbeddings:
    """One video's. `codes` is (stills, values), and still n stands for the samples from `samples[n]` on."""

    video: int
    samples: NDArray[np.int64]
    codes: Codes


@dataclass(frozen=True)
class StillEmbedder:
    """`key` names the model, and `embed` gives small values for each picture, such as unit vectors."""

    store: Store
    key: object
    embed: Callable[[Iterable[Picture]], Values]

    def every_video(self) -> Iterator[StillEmbeddings]:
        """All that have stills."""
        database, model = self.store.database, digest(self.key)
        lacking = [video for (video,) in database.execute(LACKING, [model])]
        yield from map(self._unpacked, database.execute(STORED, [model]))
        held = ((video, self.store.stills(video)) for video in track(lacking, "Looking at new videos"))
        can_save = True
        with map_ahead(self._look, ((video, stills) for video, stills in held if stills)) as made:
            for looks in made:
                can_save = can_save and self._save(looks)
                yield looks

    def of(self, video: int) -> StillEmbeddings | None:
        if row := self.store.database.execute(
            f"{STORED} AND video = ?2", [digest(self.key), video]
        ).fetchone():
            return self._unpacked(row)
        stills = self.store.stills(video)
        return self._look((video, stills)) if stills else None

    def _unpacked(self, row: tuple[int, bytes, bytes, int]) -> StillEmbeddings:
        video, samples, codes, crc = row
        if zlib.crc32(codes) != crc:
            raise Damaged(self.store.folder)
        numbers = np.frombuffer(samples, np.int64)
        return StillEmbeddings(video, numbers, np.frombuffer(codes, np.int8).reshape(len(numbers), -1))

    def _look(self, item: tuple[int, KeyStills]) -> StillEmbeddings:
        video, stills = item
        codes = cached((self.key, LEVELS, content_digest(stills.jpegs)), partial(self._embed, stills))[
            "codes"
        ]
        return StillEmbeddings(video, stills.samples, codes)

    def _embed(self, stills: KeyStills) -> Arrays:
        vectors = self.embed(stills.pictures()).reshape(len(stills.samples), -1)
        return {"codes": np.rint(vectors * LEVELS).clip(-127, 127).astype(np.int8)}

    def _save(self, looks: StillEmbeddings) -> bool:
        row = [looks.video, digest(self.key), zlib.crc32(content := looks.codes.tobytes()), content]
        try:
            with self.store.database as database:
                database.execute("REPLACE INTO looks SELECT id, ?2, ?3, ?4 FROM videos WHERE id = ?1", row)
        except sqlite3.OperationalError as error:
            messages.print(f"warning: {self.store.folder}: what was seen in its videos is not kept: {error}.")
            return False
        return True


def add_missing_stills(store: Store, consequence: str) -> list[int]:
    """Format 1 has none, so those videos are read once. Returns the ones that still lack them."""
    lacking = "SELECT id FROM videos WHERE id NOT IN (SELECT video FROM stills)"
    held = (store.files(video) for (video,) in store.database.execute(lacking).fetchall())
    here = {file.path: file for files in held for file in [*filter(StoredFile.is_unchanged, files)][:1]}

    def read(video: Video) -> KeyStills | None:
        return stills_of(video) if video.digest == here[video.path].digest else None

    with each_video(list(here), read, "Taking stills") as outcomes, suppress(sqlite3.OperationalError):
        for path, stills in outcomes:
            if isinstance(stills, KeyStills):
                with store.database:
                    store.save_stills(here[path].video, stills)
    if left := [video for (video,) in store.database.execute(lacking)]:
        messages.print(
            f"warning: {len(left)} video(s) have no stills yet and are out of reach, so they {consequence}."
        )
    return left
