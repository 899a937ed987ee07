"""The page of a video's shots or scenes."""

from contextlib import suppress
from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import csv_bytes
from ..core.pages import relative_url, write_page
from ..shots.detect import ShotList
from ..video.source import Video
from ..video.stills import pick
from .spans import kind_of, shot_ranges

# The stills are as large as a page of about 20 MB allows.
SQUARED_SIDES = 2.5e8
SMALLEST_SIDE, LARGEST_SIDE, PAGE_QUALITY = 192, 800, 70


def write_segment_page(path: Path, result: ShotList) -> None:
    _, video_cell = csv_bytes([{"video": result.video}]).decode().removesuffix("\r\n").split("\r\n", 1)
    data = {
        "edges_s": [*(shot.start_s for shot in result.shots), result.duration_s],
        "firstShots": [shots.start for shots in shot_ranges(result)],
        "editable": kind_of(result) == "scene",
        "csvVideo": video_cell,
        "csvName": f"{result.video.stem}.scenes.csv",
    }
    values = {"kind": kind_of(result), "stills": _stills(result), "source": relative_url(result.video, path)}
    write_page(path, "reports/templates/segments.html", result=result, data=data, **values)


def _stills(result: ShotList) -> list[bytes]:
    """A JPEG of the middle of each shot. If the video has gone since, the thumbnails serve."""
    side = min(max(int((SQUARED_SIDES / len(result.shots)) ** 0.5), SMALLEST_SIDE), LARGEST_SIDE)
    middles_s = [(shot.start_s + shot.end_s) / 2 for shot in result.shots]
    with suppress(ShotlabError, OSError):
        return [still.jpeg() for still in pick(Video.at(result.video), middles_s, side, PAGE_QUALITY)]
    return result.thumbnails
