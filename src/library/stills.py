"""The tables of each video's stills, and of what models have seen in them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..features.key_stills import KeyStills
from .frame_features import Codes
from .table import Table, checksum

EMBEDDINGS = (
    "SELECT video, stills.samples, codes, looks.crc FROM looks JOIN stills USING (video) WHERE model = ?"
)


class Stills(Table):
    def of(self, video: int) -> KeyStills | None:
        if (row := self._row("SELECT crc, samples, ends, jpegs FROM stills WHERE video = ?", video)) is None:
            return None
        self._check(*row)
        return KeyStills(np.frombuffer(row[1], np.int64), np.frombuffer(row[2], np.int64), row[3])

    def lacking(self) -> list[int]:
        """The videos that have no stills, as none of format 1 has."""
        return self._column("SELECT id FROM videos WHERE id NOT IN (SELECT video FROM stills)")

    def save(self, video: int, stills: KeyStills) -> None:
        self._put("stills", video, *_columns(stills))

    def add_later(self, video: int, stills: KeyStills) -> bool:
        """Commit the stills of a video that was indexed without. Returns whether they could be written."""
        statement = "REPLACE INTO stills VALUES (?, ?, ?, ?, ?)"
        return self._keep("the stills are not kept", (statement, [(video, *_columns(stills))]))

    def broken(self) -> list[int]:
        """The videos whose stills disagree with their checksum."""
        query = "SELECT video, crc, samples, ends, jpegs FROM details LEFT JOIN stills USING (video)"
        return [video for video, crc, *blobs in self.database.execute(query) if crc != checksum(*blobs)]


def _columns(stills: KeyStills) -> tuple[object, ...]:
    parts = stills.samples.tobytes(), stills.ends.tobytes(), stills.jpegs
    return checksum(*parts), *parts


@dataclass(frozen=True)
class StillEmbeddings:
    """A model's `codes` (stills, values) for one video. Still n stands for the samples from `samples[n]` on."""

    video: int
    samples: NDArray[np.int64]
    codes: Codes


class Embeddings(Table):
    """The table `looks`, by the digest that names a model."""

    def of(self, model: str, video: int | None = None) -> Iterator[StillEmbeddings]:
        """A model's embeddings of all videos, or of one."""
        condition, values = ("", [model]) if video is None else (" AND video = ?", [model, video])
        for owner, samples, codes, crc in self.database.execute(EMBEDDINGS + condition, values):
            self._check(crc, codes)
            numbers = np.frombuffer(samples, np.int64)
            yield StillEmbeddings(owner, numbers, np.frombuffer(codes, np.int8).reshape(len(numbers), -1))

    def lacking(self, model: str) -> list[int]:
        """The videos whose stills this model has not seen."""
        query = "SELECT video FROM stills WHERE video NOT IN (SELECT video FROM looks WHERE model = ?)"
        return self._column(query, model)

    def save(self, model: str, embeddings: StillEmbeddings) -> None:
        row = embeddings.video, model, checksum(content := embeddings.codes.tobytes()), content
        statement = "REPLACE INTO looks SELECT id, ?2, ?3, ?4 FROM videos WHERE id = ?1"
        self._keep("what was seen in its videos is not kept", (statement, [row]))

    def broken(self) -> list[int]:
        """The rows that disagree with their checksums. A search makes them again from the stills."""
        rows = self.database.execute("SELECT rowid, crc, codes FROM looks")
        return [row for row, crc, codes in rows if crc != checksum(codes)]
