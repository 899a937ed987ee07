"""The one decode loop. Consumers attach to it, and what a recorder makes of a video is cached on its own."""

from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import batched, product
from pathlib import Path
from typing import ClassVar

from ..core.cache.archives import Archive, ArchiveWriter, Arrays
from ..core.cache.digests import check_unchanged
from ..core.cache.entries import Entry
from ..core.cache.folder import Kind
from ..core.console import progress
from ..core.threads import run_ahead
from .frames import Frame, Sound
from .info import VideoInfo
from .reader import Fidelity, VideoReader
from .source import Video

VERSION = 2  # of decoding and scaling; part of every recorder's key
BUNDLE_PIXELS, LARGEST_BUNDLE = 4_000_000, 32  # frames pass between threads in bundles
BUNDLES_AHEAD = 6


class Consumer:
    """Sees a video's frames in the order shown.

    Attributes:
        every_frame: if false, the frames that it `wants` are enough. It may still see others.
        sound_tracks: the numbers of those that it hears.
        with_thumbnails: whether it reads `Frame.thumbnail`.
        fidelity: consumers that share a decode must agree on it, or their results would depend on each other.
        info: what was decoded; set by `finish`.
    """

    every_frame: bool = True
    sound_tracks: Sequence[int] = ()
    with_thumbnails: bool = False
    fidelity = Fidelity.ROUGH
    info: VideoInfo

    def wants(self, start_s: float, end_s: float) -> bool:
        """Whether the frame shown between these times is needed. Asked ahead of `see`, and from another thread."""
        return True

    def see(self, frame: Frame) -> None:
        pass

    def hear(self, sound: Sound) -> None:
        pass

    def finish(self, info: VideoInfo) -> None:
        """Take what is known of the whole video, after its last frame."""
        self.info = info


class Recorder(Consumer):
    """A consumer whose result is cached: its `arrays`, and any pictures that it adds to `writer`."""

    kind: ClassVar[Kind] = "features"

    def __init__(self, *settings: object) -> None:
        """Make the cache key of `settings`: a name, a version, parameters, all that matters besides the video."""
        self.key: object = VERSION, self.fidelity, settings
        self.writer = ArchiveWriter()

    def arrays(self) -> Arrays:
        raise NotImplementedError


def feeding(path: Path, consumers: Sequence[Consumer]) -> Generator[None]:
    """Decode a file once, for all of these. It pauses every few frames, so that their output can be taken."""

    def wanted(start_s: float, end_s: float) -> bool:
        return any(consumer.wants(start_s, end_s) for consumer in consumers)

    (fidelity,) = {consumer.fidelity for consumer in consumers}
    sound_tracks = [track for consumer in consumers for track in consumer.sound_tracks]
    thumbnails = any(consumer.with_thumbnails for consumer in consumers)
    every_frame = any(consumer.every_frame for consumer in consumers)
    with VideoReader(path, fidelity, thumbnails) as reader, progress(path.name, reader.expected_s) as report:
        decoded = reader.decode(None if every_frame else wanted, sound_tracks)
        bundle_size = min(BUNDLE_PIXELS // max(reader.pixels, 1) + 1, LARGEST_BUNDLE)
        depth = 0 if reader.is_brief else BUNDLES_AHEAD
        with closing(decoded), run_ahead(batched(decoded, bundle_size), depth) as bundles:
            for bundle in bundles:
                for piece, consumer in product(bundle, consumers):
                    if isinstance(piece, Frame):
                        consumer.see(piece)
                    elif piece.track in consumer.sound_tracks:
                        consumer.hear(piece)
                report(bundle[-1].time_s)
                yield
    for consumer in consumers:
        consumer.finish(reader.info)
    yield


def feed(path: Path, consumers: Sequence[Consumer]) -> None:
    for _ in feeding(path, consumers):
        pass


def scan(video: Video, recorder: Recorder, also: Sequence[Recorder] = ()) -> Archive:
    """A recorder's result, from the cache or from a decode.

    Args:
        also: recorders that join that decode, unless they have their results, so that they need none later.
    """
    archive = _recorded(video, recorder) or _record(video, recorder, also)
    video.warn_of_damage(VideoInfo.from_arrays(archive.arrays))
    return archive


def _record(video: Video, recorder: Recorder, also: Sequence[Recorder]) -> Archive:
    joining = [other for other in also if not _recorded(video, other)]
    recorders = {_entry(video.digest, each).path: each for each in (*joining, recorder)}
    feed(video.path, list(recorders.values()))
    check_unchanged(video.path, video.stamp)
    for path, each in recorders.items():
        arrays = each.arrays() | each.info.as_arrays()
        video.scanned[path] = each.writer.save(_entry(video.digest, each), arrays)
    return video.scanned[_entry(video.digest, recorder).path]


def recorded(digest: str, recorder: Recorder) -> Archive | None:
    """A result that the cache holds. The video itself may be out of reach."""
    return Archive.of(_entry(digest, recorder))


def _entry(digest: str, recorder: Recorder) -> Entry:
    return Entry(recorder.kind, (digest, recorder.key), ".npz")


def _recorded(video: Video, recorder: Recorder) -> Archive | None:
    entry = _entry(video.digest, recorder)
    if entry.path not in video.scanned and (archive := Archive.of(entry)):
        video.scanned[entry.path] = archive
    return video.scanned.get(entry.path)
