"""Cutting a video into clips at exact frames. That needs re-encoding: cuts seldom fall on key frames."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .audio import Samples, Soundtrack
from .frames import Frame, Sound
from .opening import VideoFile
from .reader import Fidelity, VideoInfo
from .scan import Consumer, feed
from .writer import SOUND_RATE, VideoWriter, open_writer

SOUND_LAG_S = 10  # how far behind its pictures a file may store the sound


@dataclass(frozen=True)
class Clip:
    path: Path
    start_s: float
    end_s: float


@dataclass
class _OpenClip:
    clip: Clip
    writer: VideoWriter
    closing: ExitStack


def write_clips(video: Path, clips: Sequence[Clip], fps: float) -> None:
    """Write clips that follow each other without a gap from time zero, in one pass."""
    with VideoFile(video) as file:
        layout = None
        if file.sound and file.sound.codec_context:
            layout = "mono" if file.sound.channels == 1 else "stereo"
    with ExitStack() as closing:
        feed(video, [_Splitter(clips, fps, layout, closing)])


class _Splitter(Consumer):
    """A clip stays open after its last frame until its sound has come too."""

    with_sound, fidelity = True, Fidelity.EXACT

    def __init__(self, clips: Sequence[Clip], fps: float, layout: str | None, closing: ExitStack) -> None:
        self.fps, self.layout, self.closing = fps, layout, closing
        self.waiting, self.opened = deque(clips), deque[_OpenClip]()
        self.sound: deque[tuple[int, Samples]] = deque()  # pieces, each with the number of its first sample
        self.track = Soundtrack(SOUND_RATE, layout or "mono", self._queue_sound)

    def _queue_sound(self, piece: Samples) -> None:
        self.sound.append((self.track.position - piece.shape[1], piece))

    def hear(self, sound: Sound) -> None:
        self.track.add(sound)

    def see(self, frame: Frame) -> None:
        size = frame.display.width, frame.display.height
        if self.waiting and frame.time_s >= self.waiting[0].start_s:
            clip, closing = self.waiting.popleft(), self.closing.enter_context(ExitStack())
            writer = closing.enter_context(open_writer(clip.path, size, self.fps, self.layout))
            self.opened.append(_OpenClip(clip, writer, closing))
        current = self.opened[-1]
        start_s = current.clip.start_s
        current.writer.add_picture(frame.picture(*size), frame.time_s - start_s, frame.end_s - start_s)
        while self.opened and self._is_complete(self.opened[0], frame.end_s):
            self.opened.popleft().closing.close()

    def _is_complete(self, first: _OpenClip, now_s: float) -> bool:
        has_sound = _pour(self.sound, first) or not self.layout or now_s > first.clip.end_s + SOUND_LAG_S
        is_last = not self.waiting and len(self.opened) == 1
        return has_sound and now_s >= first.clip.end_s and not is_last

    def finish(self, info: VideoInfo) -> None:
        super().finish(info)
        for rest in self.opened:
            _pour(self.sound, rest)


def _pour(sound: deque[tuple[int, Samples]], into: _OpenClip) -> bool:
    """Move a clip's share of the waiting sound into it. Returns whether it now has all of that."""
    start, end = round(into.clip.start_s * SOUND_RATE), round(into.clip.end_s * SOUND_RATE)
    while sound:
        position, piece = sound[0]
        if (share := piece[:, max(start - position, 0) : max(end - position, 0)]).size:
            into.writer.add_sound(share)
        if position + piece.shape[1] > end:
            sound[0] = max(end, position), piece[:, max(end - position, 0) :]
            return True
        sound.popleft()
    return False
