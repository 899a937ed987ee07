"""Cutting a video into clips at exact frames. That needs re-encoding: cuts seldom fall on key frames."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ..core.console import progress
from .audio import Samples, Soundtrack
from .frames import Frame
from .reader import VideoReader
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
    with VideoReader(video) as reader, ExitStack() as stack, progress("Splitting", clips[-1].end_s) as report:
        has_sound = reader.sound is not None and reader.sound.codec_context is not None
        layout = ("mono" if reader.sound.channels == 1 else "stereo") if reader.sound and has_sound else None
        waiting, opened = deque(clips), deque[_OpenClip]()
        sound: deque[tuple[int, Samples]] = deque()  # pieces, each with the number of its first sample
        track = Soundtrack(
            SOUND_RATE, layout or "mono", lambda piece: sound.append((track.position - piece.shape[1], piece))
        )

        def show(frame: Frame, end_s: float) -> None:
            if waiting and frame.time_s >= waiting[0].start_s:
                clip, closing = waiting.popleft(), stack.enter_context(ExitStack())
                size = frame.display.width, frame.display.height
                opened.append(
                    _OpenClip(clip, closing.enter_context(open_writer(clip.path, size, fps, layout)), closing)
                )
            start_s = opened[-1].clip.start_s
            picture = frame.picture(frame.display.width, frame.display.height)
            opened[-1].writer.add_picture(picture, frame.time_s - start_s, end_s - start_s)
            while opened:
                first = opened[0]
                if not (_pour(sound, first) or not layout or end_s > first.clip.end_s + SOUND_LAG_S):
                    break
                if end_s < first.clip.end_s or not (waiting or len(opened) > 1):
                    break
                opened.popleft().closing.close()
            report(end_s)

        frames = reader.frames(track.add)
        previous = next(frames)
        for frame in frames:
            show(previous, frame.time_s)
            previous = frame
        show(previous, reader.info.duration_s)
        for rest in opened:
            _pour(sound, rest)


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
