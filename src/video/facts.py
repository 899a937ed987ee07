"""What a file says of its own streams, by which people choose between copies."""

from dataclasses import dataclass
from typing import Self

from ..core.spans import Span
from .filters import HDR_TRANSFERS
from .info import VideoInfo
from .opening import VideoFile
from .source import Video

USUAL_BIT_DEPTH = 8


@dataclass(frozen=True)
class Facts:
    """A file's encoding: the picture's `bit_rate` in bits a second, each `sound` track, and a SHA-256 `checksum`."""

    codec: str
    bit_rate: int
    bit_depth: int
    hdr: str | None
    sound: str | None
    checksum: str
    damage: tuple[Span, ...] = ()

    @property
    def sound_tracks(self) -> int:
        return len(self.sound.split(", ")) if self.sound else 0

    @classmethod
    def of(cls, video: Video, info: VideoInfo) -> Self:
        with VideoFile(video.path) as file:
            picture = file.stream.codec_context
            tracks = [stream.codec_context for stream in file.container.streams.audio if stream.codec_context]
            whole_rate = 8 * video.stamp.size / info.duration_s
            unstated_rate = whole_rate - sum(track.bit_rate or 0 for track in tracks)
            is_stated = 0 < (picture.bit_rate or 0) <= whole_rate  # MPEG-2 states only an upper limit
            return cls(
                codec=picture.codec.canonical_name,
                bit_rate=picture.bit_rate or 0 if is_stated else max(round(unstated_rate), 0),
                bit_depth=picture.format.components[0].bits if picture.format else USUAL_BIT_DEPTH,
                hdr=HDR_TRANSFERS.get(picture.color_trc),
                sound=", ".join(f"{each.codec.canonical_name} {each.layout.name}" for each in tracks) or None,
                checksum=video.checksum,
                damage=info.damage,
            )
