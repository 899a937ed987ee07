"""A clip's file, and what it takes from its source besides pictures and sound: tags, subtitles and fonts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from ...core.console import messages
from ...core.errors import ShotlabError
from ...core.files import atomic
from ..opening import VideoFile

FORMATS = {
    ".avi": "avi",
    ".flv": "flv",
    ".mkv": "matroska",
    ".mov": "mov",
    ".mp4": "mp4",
    ".ts": "mpegts",
    ".webm": "webm",
    ".wmv": "asf",
}
# These describe the source's own bytes. The last four are statistics of Matroska tracks.
STALE_TAGS = ("encoder", "major_brand", "minor_version", "compatible_brands", "vendor_id", "timecode")
STALE_PREFIXES = ("duration", "bps", "number_of_", "_statistics")
# Any other tag needs QuickTime's keys, which fewer programs read.
MP4_TAGS = {
    "album",
    "artist",
    "comment",
    "copyright",
    "creation_time",
    "date",
    "description",
    "genre",
    "title",
}


@dataclass(frozen=True)
class Clip:
    """A file that holds its video from `start_s` until `end_s`. `number` is its shot's or scene's, from 1."""

    video: Path
    number: int
    path: Path
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Cue:
    """One subtitle, timed by the file's own timestamps. A picture subtitle may have no duration."""

    stream: int
    start_s: float
    end_s: float
    content: bytes


def subtitle_tracks(source: VideoFile) -> list[Any]:
    return [stream for stream in source.container.streams.subtitles if stream.codec_context]


def sound_tracks(source: VideoFile) -> list[Any]:
    tracks = source.container.streams.audio
    return [track for track in tracks if track.codec_context and track.codec_context.sample_rate]


def read_cues(path: Path) -> list[Cue]:
    with VideoFile(path) as source:
        if not (wanted := {stream.index for stream in subtitle_tracks(source)}):
            return []
        return [
            Cue(
                packet.stream_index,
                float(packet.pts * packet.time_base),
                float((packet.pts + (packet.duration or 0)) * packet.time_base),
                bytes(packet),
            )
            for packet in source.packets()
            if packet.stream_index in wanted and packet.pts is not None and packet.size
        ]


def warn_of_lost_tracks(source: VideoFile, suffix: str) -> None:
    """Warn of the streams that clips cannot hold. A timecode track is written anew, and so is not lost."""
    streams = source.container.streams
    kept = [source.stream, *sound_tracks(source), *subtitle_tracks(source)]
    kept += streams.attachments if suffix == ".mkv" else []
    kept += [stream for stream in streams.data if "timecode" in stream.metadata]
    if lost := [f"{stream.index} ({stream.type})" for stream in streams if stream not in kept]:
        messages.print(f"warning: {source.path}: its clips cannot hold stream {', '.join(lost)}.")


def take_tags(track: Any, source_track: Any) -> None:
    """Copy a track's tags, such as its language and title, and whether it is the default."""
    track.metadata.update(_without_stale_tags(source_track.metadata))
    track.disposition = source_track.disposition


def _without_stale_tags(tags: dict[str, str]) -> dict[str, str]:
    kept = [key for key in tags if key.lower() not in STALE_TAGS]
    return {key: tags[key] for key in kept if not key.lower().startswith(STALE_PREFIXES)}


@contextmanager
def open_clip(path: Path, source: VideoFile, timecode: str | None) -> Iterator[av.container.OutputContainer]:
    """Open a clip's container, with its source's tags. The file appears at `path` once it is whole."""
    tags = _without_stale_tags(source.container.metadata)
    options = {}
    if path.suffix in (".mp4", ".mov"):
        has_own_keys = any(key.lower() not in MP4_TAGS and not key.startswith("location") for key in tags)
        options = {"movflags": "+use_metadata_tags"} if has_own_keys else {}
    try:
        with (
            atomic(path) as scratch,
            av.open(f"file:{scratch}", "w", FORMATS[path.suffix], container_options=options) as container,
        ):
            container.metadata.update(tags | ({"timecode": timecode} if timecode else {}))
            yield container
    except (av.FFmpegError, ValueError) as error:
        if isinstance(error, OSError):
            raise
        raise ShotlabError(
            f"{path}: FFmpeg cannot write the tracks of {source.path} to it ({error}). "
            "Try the other way of cutting: with or without --copy."
        ) from None


def add_subtitles(
    container: av.container.OutputContainer, source: VideoFile, cues: list[Cue], start_s: float, end_s: float
) -> None:
    """Add subtitles, as the last tracks, with their cues between two timestamps. One across a cut is in both clips."""
    tracks = {each.index: container.add_stream_from_template(each) for each in subtitle_tracks(source)}
    for index, track in tracks.items():
        take_tags(track, source.container.streams[index])
    for font in source.container.streams.attachments if container.format.name == "matroska" else ():
        container.add_stream_from_template(font)
    for cue in cues:
        within_s = (min(max(time_s, start_s), end_s) for time_s in (cue.start_s, cue.end_s))
        first_ms, last_ms = (round(1000 * (time_s - start_s)) for time_s in within_s)
        if first_ms < last_ms or start_s <= cue.start_s == cue.end_s < end_s:
            packet: Any = av.Packet(cue.content)
            packet.stream, packet.time_base, packet.is_keyframe = tracks[cue.stream], Fraction(1, 1000), True
            packet.pts, packet.dts, packet.duration = first_ms, first_ms, last_ms - first_ms
            container.mux(packet)
