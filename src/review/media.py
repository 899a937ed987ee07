"""What the review page shows of a file: the file itself where a browser keeps our times, a still, or a preview."""

from contextlib import closing
from itertools import pairwise
from pathlib import Path

from ..core.errors import ShotlabError
from ..video.frames import Frame
from ..video.opening import VideoFile
from ..video.pictures import to_jpeg
from ..video.reader import VideoReader

MIME_TYPES = {"mp4": "video/mp4", "webm": "video/webm"}  # by one of FFmpeg's names for the container
STILL_SIDE, STILL_QUALITY = 960, 88
SOUND_LEAD_S = 0.1  # encoders start their sound this much early, at most
SPARE_FRAMES = 8  # an edit list may hide these at the end, which shifts nothing


def mime_type_if_in_step(path: Path) -> str | None:
    """A file's MIME type, or None if a browser cannot play it or may shift its times (an edit list, a late start)."""
    with VideoFile(path) as file:
        names, stream = file.container.format.name.split(","), file.stream
        kind = next((MIME_TYPES[name] for name in names if name in MIME_TYPES), None)
        start_s = (file.container.start_time or 0) / 1e6
        starts_at_zero = stream.start_time == 0 and -SOUND_LEAD_S <= start_s <= 0
        if not (kind and starts_at_zero):
            return None
        entries = list(stream.index_entries)
        hides_frames = any(entry.is_discard for entry in entries[:-SPARE_FRAMES])
        skips_frames = "mp4" in names and len(entries) < stream.frames - SPARE_FRAMES
        reorders = any(one.pos > other.pos for one, other in pairwise(entries))
        return None if hides_frames or skips_frames or reorders else kind


def still_at(path: Path, time_s: float) -> bytes:
    """The frame that is shown at a time, as a JPEG. Decoding stops there."""
    with VideoReader(path) as reader, closing(reader.decode(lambda _, end_s: end_s > time_s)) as frames:
        for frame in frames:
            if isinstance(frame, Frame) and frame.end_s > time_s:
                return to_jpeg(frame.fitted(STILL_SIDE), STILL_QUALITY)
    raise ShotlabError(f"{path}: ends before {time_s} s. Run `shotlab index` again.")
