"""The tables of what features and pixels have said of pairs of videos, and of the sound that was heard then."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .table import Table

Pair = tuple[int, int]  # videos, in the order of their digests
Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of a picture


LEAST_GAP_S = 0.6  # a shorter one is within the check's own steps
WHOLE_FRAME = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True, order=True)
class Segment:
    a_start_s: float
    a_end_s: float
    b_start_s: float
    b_end_s: float

    @classmethod
    def whole(cls, duration_s: float) -> Segment:
        return cls(0, duration_s, 0, duration_s)

    @property
    def speed(self) -> float:
        """Seconds of b for each second of a."""
        return (self.b_end_s - self.b_start_s) / (self.a_end_s - self.a_start_s)

    def time_in_b[Time: (float, NDArray[np.floating[Any]])](self, a_s: Time) -> Time:
        return self.b_start_s + (a_s - self.a_start_s) * self.speed

    def swapped(self) -> Segment:
        return Segment(self.b_start_s, self.b_end_s, self.a_start_s, self.a_end_s)


@dataclass(frozen=True)
class Proposed:
    """What the features say."""

    score: float
    segments: list[Segment]


class Framing(NamedTuple):
    """One side of a match.

    Attributes:
        picture: the share of its frame that is picture, and not bars or other surroundings.
        view: how much that picture shows, on a scale that the two sides share. A cropped copy has less.
    """

    picture: float = 1.0
    view: float = 1.0


UNFRAMED = Framing()


@dataclass(frozen=True)
class Checked:
    """What the pixels say. It has no segments if they differ. The boxes are the shared part of each picture."""

    score: float
    segments: list[Segment]
    box_a: Box = WHOLE_FRAME
    box_b: Box = WHOLE_FRAME
    sound: str | None = None
    framings: tuple[Framing, Framing] = UNFRAMED, UNFRAMED

    def swapped(self) -> Checked:
        segments, framings = swapped(self.segments), self.framings[::-1]
        return replace(self, segments=segments, box_a=self.box_b, box_b=self.box_a, framings=framings)

    @property
    def framing_of_b(self) -> Framing:
        """The framing of side b, on a scale on which a's view is 1."""
        ours, theirs = self.framings
        return Framing(theirs.picture, theirs.view / ours.view)


def swapped(segments: Iterable[Segment]) -> list[Segment]:
    return sorted(segment.swapped() for segment in segments)


def joined(segments: Iterable[Segment]) -> list[Segment]:
    """Make one of all segments that continue each other."""
    result: list[Segment] = []
    for segment in sorted(segments):
        for place in range(max(len(result) - 8, 0), len(result)):
            earlier = result[place]
            gaps_s = segment.a_start_s - earlier.a_end_s, segment.b_start_s - earlier.b_end_s
            if max(map(abs, gaps_s)) < LEAST_GAP_S and 0.8 < segment.speed / earlier.speed < 1.25:
                result[place] = replace(earlier, a_end_s=segment.a_end_s, b_end_s=segment.b_end_s)
                break
        else:
            result.append(segment)
    return result


class Comparisons(Table):
    """Each row has the version of the code that made it. Rows of another version are passed over."""

    def proposals(self, version: int) -> dict[Pair, Proposed | None]:
        rows = self.database.execute("SELECT a, b, proposed FROM comparisons WHERE version = ?", [version])
        return {(a, b): text and Proposed(*_from_json(text)) for a, b, text in rows}

    def checks(self, version: int) -> dict[Pair, Checked]:
        query, checks = "SELECT a, b, checked FROM comparisons WHERE version = ? AND checked NOT NULL", {}
        for a, b, text in self.database.execute(query, [version]):
            *fields, (ours, theirs) = _from_json(text)
            checks[a, b] = replace(Checked(*fields), framings=(Framing(*ours), Framing(*theirs)))
        return checks

    def save_proposals(self, version: int, proposals: Mapping[Pair, Proposed | None]) -> None:
        """Keep proposals, but for those of a video that an indexer has just removed."""
        both_exist = "(SELECT count(*) FROM videos WHERE id IN (?1, ?2)) = 2"
        statement = f"REPLACE INTO comparisons SELECT ?1, ?2, ?3, ?4, NULL WHERE {both_exist}"
        rows = [(*pair, version, each and _as_json(each)) for pair, each in proposals.items()]
        self._keep("the checks are not kept", (statement, rows))

    def save_checks(self, checks: Mapping[Pair, Checked]) -> None:
        rows = [(_as_json(each), *pair) for pair, each in checks.items()]
        self._keep(
            "the checks are not kept", ("UPDATE comparisons SET checked = ? WHERE a = ? AND b = ?", rows)
        )


class Sounds(Table):
    """The levels of videos' sound, as bytes. Those that cannot be written are held while the library is open."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        super().__init__(folder, database)
        self._unsaved: dict[int, bytes] = {}

    def of(self, video: int) -> bytes:
        """A video's levels, which are empty if it has no track or has not been heard."""
        stored = self._column("SELECT levels FROM sounds WHERE video = ?", video)
        packed = stored[0] if stored else self._unsaved.get(video)
        return zlib.decompress(packed) if packed else b""

    def lacking(self, videos: Iterable[int]) -> list[int]:
        return sorted(set(videos) - {*self._column("SELECT video FROM sounds"), *self._unsaved})

    def save(self, levels: Mapping[int, NDArray[np.uint8]]) -> None:
        packed = {video: zlib.compress(each.tobytes(), 1) for video, each in levels.items()}
        statement = "INSERT OR IGNORE INTO sounds SELECT id, ?2 FROM videos WHERE id = ?1"
        if not self._keep("the videos' sound is not kept", (statement, list(packed.items()))):
            self._unsaved |= packed


def _as_json(result: Proposed | Checked) -> str:
    return json.dumps(astuple(result), separators=(",", ":"))


def _from_json(text: str) -> list[Any]:
    score, segments, *rest = json.loads(text)
    return [score, [Segment(*times_s) for times_s in segments], *rest]
