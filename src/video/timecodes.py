"""SMPTE timecodes, with and without dropped frame numbers."""

import re
from dataclasses import dataclass
from typing import Self

TIMECODE = re.compile(r"([0-9]{2}):([0-9]{2}):([0-9]{2})([:;.])([0-9]{2,3})")
DROPPING_RATES = {30: 2, 60: 4}  # the numbers that each minute leaves out, but for every tenth


@dataclass(frozen=True)
class Timecodes:
    """The timecodes of one video. `first` is its first frame's, counted in frames from midnight."""

    fps: float
    first: int = 0
    is_drop_frame: bool = False

    @classmethod
    def starting_at(cls, timecode: str | None, fps: float) -> Self:
        if not (match := TIMECODE.fullmatch(timecode or "")):
            return cls(fps)
        hours, minutes, seconds, frames = map(int, match.group(1, 2, 3, 5))
        form = cls(fps, 0, match[4] != ":" and round(fps) in DROPPING_RATES)
        minutes += 60 * hours
        numbered = (60 * minutes + seconds) * form.per_second + frames
        return cls(fps, numbered - form.dropped * (minutes - minutes // 10), form.is_drop_frame)

    @property
    def per_second(self) -> int:
        return max(round(self.fps), 1)

    @property
    def dropped(self) -> int:
        return DROPPING_RATES[self.per_second] if self.is_drop_frame else 0

    def frame_at(self, time_s: float) -> int:
        """The number of the frame at this time of the video, counted from midnight."""
        return self.first + round(time_s * self.fps)

    def at(self, time_s: float) -> str:
        frame, short_minute = self.frame_at(time_s), 60 * self.per_second - self.dropped
        tens, rest = divmod(frame, 10 * short_minute + self.dropped)
        short_minutes = 9 * tens + max(rest - self.dropped, 0) // short_minute
        seconds, frames = divmod(frame + self.dropped * short_minutes, self.per_second)
        separator = ";" if self.is_drop_frame else ":"
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{separator}{frames:02}"
