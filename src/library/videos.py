"""The tables of a video's content: its facts, its frames' features and its fingerprints."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from ..features.key_stills import KeyStills
from ..video.facts import Facts
from ..video.info import VideoInfo
from .fingerprints import Fingerprints, as_text
from .frame_features import Codes, FrameFeatures, probe_type
from .table import Table, checksum

CONTENTS = """
SELECT group_concat(id || digest || ifnull(frames_crc || rest_crc, '')) FROM videos LEFT JOIN details ON id = video
UNION ALL SELECT count(*) || ' ' || max(id) FROM fingerprints
"""


@dataclass(frozen=True)
class Description:
    """All that a library keeps of one video's content."""

    info: VideoInfo
    facts: Facts
    features: FrameFeatures
    fingerprints: Fingerprints
    stills: KeyStills


class Videos(Table):
    def with_digest(self, digest: str) -> int | None:
        return next(iter(self._column("SELECT id FROM videos WHERE digest = ?", digest)), None)

    def durations_s(self) -> dict[int, float]:
        """The length of each video that is not blank."""
        return dict(self.database.execute("SELECT id, duration_s FROM videos WHERE NOT blank"))

    def shapes(self) -> list[float]:
        """Each ratio of width to height that some video has."""
        return self._column("SELECT DISTINCT 1.0 * width / height FROM videos")

    def contents(self) -> object:
        """A key that changes whenever any video's features do."""
        return self.database.execute(CONTENTS).fetchall()

    def unread(self) -> list[int]:
        """The videos whose features were lost to damage."""
        return self._column("SELECT id FROM videos WHERE id NOT IN (SELECT video FROM frames)")

    def features(self, video: int) -> FrameFeatures | None:
        """A video's frame features, or None if it is `unread` or a writer has just removed it."""
        query = (
            "SELECT samples, views, vectors, duration_s, probes, frames_crc FROM frames JOIN videos ON id = video "
            "LEFT JOIN probes USING (video) LEFT JOIN details USING (video) WHERE video = ?"
        )
        if (row := self._row(query, video)) is None:
            return None
        samples, views, vectors, duration_s, probes, crc = row
        self._check(crc, vectors, probes)
        codes = np.frombuffer(vectors, np.int8).reshape(samples, views, -1)
        return FrameFeatures(codes, duration_s, np.frombuffer(probes or b"", probe_type(codes.shape[2])))

    def fingerprint_batches(
        self, after: int = 0
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64], Codes]]:
        """Ids, their videos and their vectors, for every fingerprint with an id above `after`."""
        query = "SELECT id, video, vector FROM fingerprints WHERE id > ? ORDER BY id LIMIT 16384"
        while rows := self.database.execute(query, [after]).fetchall():
            ids, videos, vectors = zip(*rows, strict=True)
            codes = np.frombuffer(b"".join(vectors), np.int8).reshape(len(ids), -1)
            yield np.array(ids), np.array(videos), codes
            after = ids[-1]

    def fingerprint_count(self, up_to: int = 2**62) -> int:
        return int(self._row("SELECT count(*) FROM fingerprints WHERE id <= ?", up_to)[0])

    def save(self, digest: str, description: Description, probes_are_fingerprints: bool) -> int:
        if (video := self.with_digest(digest)) is not None:
            self.forget_features(video)
        features, fingerprints, info = description.features, description.fingerprints, description.info
        text = as_text(fingerprints.vectors[0]) if len(fingerprints.vectors) else ""
        picture = info.duration_s, info.frames, info.width, info.height, info.fps
        video = self._put("videos", video, digest, *picture, not text, text)
        frames, probes = features.codes.tobytes(), features.probes.tobytes()
        self._put("frames", video, *features.codes.shape[:2], frames)
        self._put("probes", video, probes)
        spans = list(zip(fingerprints.spans_s.tolist(), fingerprints.vectors, strict=True))
        if probes_are_fingerprints:
            spans += [(features.span_s(sample, sample), code) for sample, _, code in features.probes]
        for span_s, vector in spans:
            self._put("fingerprints", None, video, *span_s, vector.tobytes())
        facts = json.dumps(asdict(description.facts))
        self._put("details", video, facts, checksum(frames, probes), self._rest_crc(video, facts))
        return video

    def forget_features(self, video: int) -> None:
        """Delete all that was made from a video. Its files stay, and `index` reads one of them again."""
        for table in ("frames", "probes", "fingerprints", "details", "stills", "looks", "sounds"):
            self.database.execute(f"DELETE FROM {table} WHERE video = ?", [video])
        self.database.execute("DELETE FROM comparisons WHERE a = ?1 OR b = ?1", [video])

    def broken(self) -> list[int]:
        """The videos that disagree with their checksums."""
        rows = self.database.execute(
            "SELECT video, facts, frames_crc, rest_crc, vectors, probes FROM details "
            "LEFT JOIN frames USING (video) LEFT JOIN probes USING (video)"
        )
        return [
            video
            for video, facts, frames_crc, rest_crc, *blobs in rows
            if (frames_crc, rest_crc) != (checksum(*blobs), self._rest_crc(video, facts))
        ]

    def _rest_crc(self, video: int, facts: str) -> int:
        row = self._row("SELECT * FROM videos WHERE id = ?", video)
        vectors = self._column("SELECT vector FROM fingerprints WHERE video = ? ORDER BY id", video)
        return checksum(json.dumps([row, facts], default=str).encode(), *vectors)
