"""From video files to their shots."""

from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays, cached
from ..core.files import Location, Locations, as_paths
from ..core.threads import map_in_threads
from ..video.batch import Results, over_videos
from ..video.folders import single_file
from ..video.frames import fitted_size
from ..video.pictures import to_jpeg
from ..video.reader import VideoInfo
from ..video.source import Video
from .detector import ShotNet
from .finder import KEY_FRAMES, find_shots, shots_key

THUMBNAIL_SIDE = 192


@dataclass(frozen=True)
class Shot:
    """Ends are exclusive. A gradual transition is divided between its two shots."""

    start_s: float
    end_s: float
    start_frame: int
    end_frame: int


@dataclass(frozen=True)
class ShotList:
    """A video's shots, which cover it without gaps. `thumbnails` holds a JPEG for each."""

    video: Path
    duration_s: float
    frames: int
    width: int
    height: int
    fps: float
    shots: list[Shot]
    thumbnails: list[bytes] = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        values = {name: value for name, value in asdict(self).items() if name != "thumbnails"}
        return values | {"video": str(self.video)}


@overload
def detect_shots(video: Location, checkpoint: Location | None = None) -> ShotList: ...
@overload
def detect_shots(video: list[str] | list[Path], checkpoint: Location | None = None) -> Results[ShotList]: ...
def detect_shots(video: Locations, checkpoint: Location | None = None) -> ShotList | Results[ShotList]:
    """Find a video's cuts, dissolves and fades.

    Args:
        video: a file. A folder, or a list of files and folders, gives `Results`, and a bad file is passed over.
        checkpoint: of `experiment=shots`; by default, the detector that ships with shotlab.
    """
    net = ShotNet.trained(Path(checkpoint)) if checkpoint else None
    if path := single_file(video):
        return list_shots(Video.at(path), net)
    return over_videos(as_paths(video), lambda each: list_shots(each, net), "Finding shots")


def list_shots(video: Video, net: ShotNet | None = None) -> ShotList:
    arrays = _listed(video, net)
    info = VideoInfo.from_arrays(arrays)
    times_s = pairwise([*arrays["start_s"].tolist(), info.duration_s])
    frames = pairwise([*arrays["start_frame"].tolist(), info.frames])
    shots = [Shot(*span_s, *span) for span_s, span in zip(times_s, frames, strict=True)]
    thumbnails = [part.tobytes() for part in np.split(arrays["jpegs"], arrays["jpeg_sizes"].cumsum()[:-1])]
    return ShotList(video.path, **asdict(info), shots=shots, thumbnails=thumbnails)


def list_key_frames(video: Video) -> NDArray[np.int64]:
    """(shots, KEY_FRAMES): the frames that describe each shot."""
    return _listed(video, None)["key_frames"]


def _listed(video: Video, net: ShotNet | None) -> Arrays:
    """The list is cached apart from the stills, and outlasts them."""
    key = "shot list", video.digest, shots_key(net), THUMBNAIL_SIDE
    return cached(key, lambda: _list_as_arrays(video, net))


def _list_as_arrays(video: Video, net: ShotNet | None) -> Arrays:
    found = find_shots(video, net)
    size = fitted_size(found.info.width, found.info.height, THUMBNAIL_SIDE)
    middles = found.stills(found.key_frames()[:, KEY_FRAMES // 2])
    jpegs = map_in_threads(lambda still: to_jpeg(still.picture(size)), middles)
    return found.info.as_arrays() | {
        "start_frame": found.starts,
        "key_frames": found.key_frames(),
        "start_s": found.times_s[found.starts],
        "jpegs": np.frombuffer(b"".join(jpegs), np.uint8),
        "jpeg_sizes": np.array([len(jpeg) for jpeg in jpegs]),
    }
