"""From video files to their shots."""

from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays, cached
from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths
from ..core.spans import Span
from ..core.threads import map_in_threads
from ..video.batch import Results, over_videos
from ..video.folders import single_file
from ..video.frames import fitted_size
from ..video.info import VideoInfo
from ..video.pictures import to_jpeg
from ..video.source import Video
from .boundaries import DEFAULT_SENSITIVITY
from .detector import ShotNet
from .finder import KEY_FRAMES, FoundShots, find_shots, shots_key
from .settings import Region, ShotSettings

THUMBNAIL_SIDE = 192


@dataclass(frozen=True)
class Shot:
    """A shot's times and frames, with exclusive ends. A gradual transition is divided between its two shots."""

    start_s: float
    end_s: float
    start_frame: int
    end_frame: int


@dataclass(frozen=True)
class Boundary:
    """The transition between two shots. The next one starts at `time_s`, with `frame`.

    Attributes:
        kind: `cut`; `fade`, which passes through a black or flat picture; or `dissolve`, which includes wipes.
        start_s, end_s: the time that the transition takes. For a cut, both are `time_s`.
        score: the detector's confidence, from 0 to 1.
    """

    time_s: float
    frame: int
    kind: str
    start_s: float
    end_s: float
    score: float


@dataclass(frozen=True)
class ShotList:
    """A video's shots, which cover it without gaps. `thumbnails` holds a JPEG for each.

    Boundary n lies between shots n and n + 1. `timecode` is that of the first frame, if the file states one.
    """

    video: Path
    duration_s: float
    frames: int
    width: int
    height: int
    fps: float
    shots: list[Shot]
    thumbnails: list[bytes] = field(repr=False)
    boundaries: list[Boundary] = field(default_factory=list, kw_only=True)
    damage: list[Span] = field(default_factory=list, kw_only=True)
    timecode: str | None = field(default=None, kw_only=True)
    has_sound: bool = field(default=False, kw_only=True)

    def as_json(self) -> dict[str, Any]:
        values = {name: value for name, value in asdict(self).items() if name != "thumbnails"}
        return values | {"video": str(self.video)}


@overload
def detect_shots(
    video: Location,
    checkpoint: Location | None = None,
    sensitivity: float = ...,
    shortest_s: float = ...,
    region: Region | None = None,
) -> ShotList: ...
@overload
def detect_shots(
    video: list[str] | list[Path],
    checkpoint: Location | None = None,
    sensitivity: float = ...,
    shortest_s: float = ...,
    region: Region | None = None,
) -> Results[ShotList]: ...
def detect_shots(
    video: Locations,
    checkpoint: Location | None = None,
    sensitivity: float = DEFAULT_SENSITIVITY,
    shortest_s: float = 0,
    region: Region | None = None,
) -> ShotList | Results[ShotList]:
    """Find a video's cuts, dissolves and fades.

    Args:
        video: a file. A folder, or a list of files and folders, gives `Results`, and a bad file is passed over.
        checkpoint: of `experiment=shots`; by default, the detector that ships with shotlab.
        sensitivity: between 0 and 1. A higher one finds more boundaries.
        shortest_s: a shorter shot is joined to a neighbour.
        region: the only part that is looked at: its left, top, right and bottom, as shares of the picture.
    """
    if not shortest_s >= 0:
        raise ShotlabError(f"No shot lasts {shortest_s} s. Give 0 or more.")
    net = ShotNet.trained(Path(checkpoint)) if checkpoint else ShotNet.shipped()
    work = partial(list_shots, settings=ShotSettings(net, sensitivity, region), shortest_s=shortest_s)
    if path := single_file(video):
        return work(Video.at(path))
    return over_videos(as_paths(video), work, "Finding shots")


def list_shots(video: Video, settings: ShotSettings | None = None, shortest_s: float = 0) -> ShotList:
    arrays = _listed(video, settings, shortest_s)
    info, transitions = VideoInfo.from_arrays(arrays), arrays["transitions"]
    rows = zip(transitions.tolist(), arrays["transition_s"].tolist(), strict=True)
    boundaries = [
        Boundary(time_s, frame, kind, start_s, end_s, round(score, 4))
        for (frame, _, _, kind, score), (time_s, start_s, end_s) in rows
    ]
    times_s = pairwise([0.0, *(each.time_s for each in boundaries), info.duration_s])
    frames = pairwise([0, *(each.frame for each in boundaries), info.frames])
    shots = [Shot(*span_s, *span) for span_s, span in zip(times_s, frames, strict=True)]
    thumbnails = [part.tobytes() for part in np.split(arrays["jpegs"], arrays["jpeg_sizes"].cumsum()[:-1])]
    video.warn_of_damage(info)
    facts: dict[str, Any] = vars(info) | {"damage": list(info.damage)}
    return ShotList(video.path, **facts, shots=shots, thumbnails=thumbnails, boundaries=boundaries)


def list_key_frames(video: Video) -> NDArray[np.int64]:
    """(shots, KEY_FRAMES): the frames that describe each shot."""
    return _listed(video, None, 0)["key_frames"]


def _listed(video: Video, settings: ShotSettings | None, shortest_s: float) -> Arrays:
    """A video's shot list as arrays. It is cached apart from the stills, and outlasts them."""
    key = "shot list", video.digest, shots_key(settings), float(shortest_s), THUMBNAIL_SIDE
    return cached(key, lambda: _list_as_arrays(find_shots(video, settings).without_short_shots(shortest_s)))


def _list_as_arrays(found: FoundShots) -> Arrays:
    size = fitted_size(found.info.width, found.info.height, THUMBNAIL_SIDE)
    middles = found.stills(found.key_frames()[:, KEY_FRAMES // 2])
    jpegs = map_in_threads(lambda still: to_jpeg(still.picture(size)), middles)
    transition_s = [found.times_s[found.transitions[key]] for key in ("start", "first", "end")]
    return found.info.as_arrays() | {
        "transitions": found.transitions,
        "key_frames": found.key_frames(),
        "transition_s": np.stack(transition_s, 1),
        "jpegs": np.frombuffer(b"".join(jpegs), np.uint8),
        "jpeg_sizes": np.array([len(jpeg) for jpeg in jpegs]),
    }
