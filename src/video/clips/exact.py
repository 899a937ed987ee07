"""Cutting at exact frames. That needs re-encoding: cuts seldom fall on key frames."""

from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.console import progress
from ..audio import Samples, Soundtrack
from ..frames import Frame, Sound
from ..opening import VideoFile
from ..reader import VideoReader
from ..timecodes import Timecodes
from .encoders import PictureEncoder, SoundEncoder, layout_of
from .files import Clip, add_subtitles, open_clip, read_cues, sound_tracks, subtitle_tracks

SOUND_LAG_S = 10  # how far behind its pictures a file may store the sound


def encoded_suffix(source: VideoFile) -> str:
    """The suffix of re-encoded clips: `.mp4`, or `.mkv` for subtitles of a kind that MP4 does not hold."""
    fits_mp4 = all(track.codec_context.name == "mov_text" for track in subtitle_tracks(source))
    return ".mp4" if fits_mp4 else ".mkv"


def encode_clips(video: Path, clips: Sequence[Clip], timecodes: Timecodes) -> None:
    """Write clips that are in order and do not overlap, in one pass."""
    with VideoReader(video) as reader, ExitStack() as files, progress(video.name, clips[-1].end_s) as report:
        splitter = _Splitter(reader, clips, timecodes, files)
        with closing(reader.decode(splitter.wants, list(splitter.queues))) as decoded:
            for piece in decoded:
                if isinstance(piece, Sound):
                    splitter.queues[piece.track].soundtrack.add(piece)
                    continue
                splitter.see(piece)
                report(piece.time_s)
                if not (splitter.waiting or splitter.opened):
                    return
        splitter.close_clips(now_s=float("inf"))


class _SoundQueue:
    """One track's samples, until their clip takes them."""

    def __init__(self, source: Any) -> None:
        self.source, self.rate = source, source.codec_context.sample_rate
        self.soundtrack = Soundtrack(self.rate, layout_of(source.codec_context), self._append)
        self.pieces: deque[tuple[int, Samples]] = deque()  # each with the number of its first sample

    def _append(self, piece: Samples) -> None:
        self.pieces.append((self.soundtrack.position - piece.shape[1], piece))

    def drop_before(self, time_s: float) -> None:
        while self.pieces and self.pieces[0][0] + self.pieces[0][1].shape[1] < time_s * self.rate - 1:
            self.pieces.popleft()

    def drain(self, clip: Clip, into: SoundEncoder) -> bool:
        """Move a clip's samples into its encoder. Returns whether that now has them all."""
        start, end = round(clip.start_s * self.rate), round(clip.end_s * self.rate)
        while self.pieces:
            position, piece = self.pieces[0]
            if (share := piece[:, max(start - position, 0) : max(end - position, 0)]).size:
                into.add(share)
            if position + piece.shape[1] > end:
                self.pieces[0] = max(end, position), piece[:, max(end - position, 0) :]
                return True
            self.pieces.popleft()
        return False


@dataclass
class _OpenClip:
    clip: Clip
    pictures: PictureEncoder
    sounds: list[SoundEncoder]
    file: ExitStack


class _Splitter:
    """Sends frames and sound to their clips. A clip stays open after its last frame until its sound has come too."""

    def __init__(
        self, reader: VideoReader, clips: Sequence[Clip], timecodes: Timecodes, files: ExitStack
    ) -> None:
        self.reader, self.clips, self.timecodes, self.files = reader, clips, timecodes, files
        self.waiting, self.opened = deque(clips), deque[_OpenClip]()
        self.cues, usable = read_cues(reader.path), sound_tracks(reader)
        audio = enumerate(reader.container.streams.audio)
        self.queues = {number: _SoundQueue(track) for number, track in audio if track in usable}

    def wants(self, start_s: float, end_s: float) -> bool:
        after = bisect_right(self.clips, start_s, key=lambda clip: clip.start_s)
        return after > 0 and start_s < self.clips[after - 1].end_s

    def see(self, frame: Frame) -> None:
        if self.waiting and frame.time_s >= self.waiting[0].start_s:
            self.opened.append(self._open(self.waiting.popleft(), frame))
        if self.opened and frame.time_s < (current := self.opened[-1]).clip.end_s:
            start_s = current.clip.start_s
            current.pictures.add(frame.raw, frame.time_s - start_s, frame.end_s - start_s)
        self.close_clips(frame.end_s)
        if self.waiting and not self.opened:
            for queue in self.queues.values():
                queue.drop_before(self.waiting[0].start_s)

    def _open(self, clip: Clip, first: Frame) -> _OpenClip:
        file, source = self.files.enter_context(ExitStack()), self.reader
        timecode = source.timecode and self.timecodes.at(clip.start_s)
        container = file.enter_context(open_clip(clip.path, source, timecode))
        pictures = PictureEncoder(container, source.stream, first, self.timecodes.fps)
        sounds = [SoundEncoder(container, queue.source) for queue in self.queues.values()]
        origin_s = source.timeline.clock.origin_s
        add_subtitles(container, source, self.cues, origin_s + clip.start_s, origin_s + clip.end_s)
        return _OpenClip(clip, pictures, sounds, file)

    def close_clips(self, now_s: float) -> None:
        """Give the earliest clips their sound, and close those that are complete."""
        while self.opened:
            first = self.opened[0]
            tracks = zip(self.queues.values(), first.sounds, strict=True)
            complete = [queue.drain(first.clip, sound) for queue, sound in tracks]
            if now_s < first.clip.end_s + (0 if all(complete) else SOUND_LAG_S):
                return
            first.pictures.flush()
            for sound in first.sounds:
                sound.flush()
            self.opened.popleft().file.close()
