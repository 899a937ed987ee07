"""What a check reads of a video: small grey frames at a steady rate, and the levels of its sound."""

from functools import cached_property, lru_cache
from typing import Self

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from ...core.cache.archives import Archive, Arrays
from ...core.vectors import Values
from ...video.audio import Soundtrack
from ...video.borders import FRAMES_COMPARED, Box, Frames, content_box, is_flat_around
from ...video.frames import Frame, Sound, fitted_size
from ...video.info import VideoInfo
from ...video.reader import Fidelity
from ...video.sampling import Sampler
from ...video.scan import recorded, scan
from ...video.source import Video
from ...video.stills import StillRecorder
from . import sound

Grey = NDArray[np.uint8]  # (height, width)

VERSION = 1
GREY_FPS, GREY_SIDE, GREY_QUALITY = 12, 320, 80
# JPEG would flatten dark footage, so shadows are lifted first.
LIFTED = (255 * (np.arange(256) / 255) ** 0.6).astype(np.uint8)
THUMBNAIL_SIZE = (32, 18)
LEAST_WITH_BARS = 2  # of the frames compared; one may be black
FRAMES_KEPT = 256


class GreyFrameRecorder(Sampler, StillRecorder):
    sound_tracks, fidelity = (0,), Fidelity.FINE
    rate, side, quality = GREY_FPS, GREY_SIDE, GREY_QUALITY

    def __init__(self) -> None:
        super().__init__("reel", VERSION, GREY_FPS)
        self.bands = sound.BandLevels()
        self.soundtrack = Soundtrack(sound.ANALYSED_HZ, "mono", self.bands.add)
        self.shown: list[int] = []
        self.changes: list[float] = []
        self.details: list[float] = []
        self._thumbnails: list[Grey] = []

    def hear(self, sound: Sound) -> None:
        self.soundtrack.add(sound)

    def encode(self, frame: Frame) -> bytes:
        grey = cv2.LUT(frame.grey(*fitted_size(frame.display.width, frame.display.height, GREY_SIDE)), LIFTED)
        self._thumbnails.append(cv2.resize(grey, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA))
        jpeg: bytes = simplejpeg.encode_jpeg(grey[..., None], GREY_QUALITY, "GRAY", fastdct=True)
        return jpeg

    def take(self, frame: Frame, repeats: int) -> None:
        self.keep(frame)
        del self._thumbnails[:-2]
        earlier, thumbnail = self._thumbnails[0], self._thumbnails[-1]
        detail = cv2.norm(cv2.Laplacian(thumbnail[2:-2, 2:-2], cv2.CV_16S), cv2.NORM_L1)
        self.shown += [len(self.kept_s) - 1] * repeats
        self.changes += [cv2.norm(earlier, thumbnail)] + [0.0] * (repeats - 1)
        self.details += [detail] * repeats

    def arrays(self) -> Arrays:
        return {
            "shown": np.array(self.shown),
            "changes": np.array(self.changes, np.float32),
            "details": np.array(self.details, np.float32),
            "sound": self.bands.levels(),
        }


class GreyFrames:
    """A video as small grey frames at a steady rate. Frame n shows the time (n + 0.5) / GREY_FPS.

    Attributes:
        changes: how much each frame differs from the one before.
        details: how much there is to see in each.
        size: a frame's width and height.
    """

    def __init__(self, archive: Archive) -> None:
        self._archive, self._shown = archive, archive.arrays["shown"]
        self.changes, self.details = archive.arrays["changes"], archive.arrays["details"]
        self.sound = archive.arrays["sound"]
        self.duration_s = VideoInfo.from_arrays(archive.arrays).duration_s
        self.frame = lru_cache(FRAMES_KEPT)(self._decode)
        self.size = self.frame(0).shape[::-1]

    @classmethod
    def of(cls, video: Video) -> Self:
        return cls(scan(video, GreyFrameRecorder()))

    @classmethod
    def in_cache(cls, digest: str) -> Self | None:
        archive = recorded(digest, GreyFrameRecorder())
        return cls(archive) if archive else None

    @cached_property
    def rhythm(self) -> Values:
        """`changes` as ups and downs, which every copy shares however it was framed or coloured."""
        changes = np.r_[self.changes[1:2], self.changes[1:]] if len(self) > 1 else self.changes
        smooth = cv2.GaussianBlur(changes[None], (3, 1), 0)  # a change of frame rate leaves a judder
        levels = np.log(smooth + 0.3 * np.median(changes) + 1)
        rhythm: Values = (levels - cv2.blur(levels, (2 * GREY_FPS + 1, 1)))[0]
        return rhythm

    @cached_property
    def outline(self) -> Values:
        """(4, 2): the corners of the picture inside any flat bars or frame that the video has, in pixels."""
        frames = self.as_three_channels(np.linspace(0, len(self) - 1, FRAMES_COMPARED + 2)[1:-1].astype(int))
        box = content_box(frames, only_flat=True)
        # On average over several shots, the footage around an inset is flat too. Bars are flat in single frames.
        if sum(is_flat_around(box, frame) for frame in frames) < LEAST_WITH_BARS:
            box = Box(0, frames.shape[1], 0, frames.shape[2])
        corners: Values = (box.corners_in(frames) * self.size - 0.5).astype(np.float32)
        return corners

    def as_three_channels(self, numbers: NDArray[np.int64]) -> Frames:
        """These frames at half size, with three equal channels."""
        frames = np.stack([self.frame(number, True) for number in numbers.tolist()])
        return np.repeat(frames[..., None], 3, axis=3)

    def clearest(self, numbers: NDArray[np.int64]) -> int:
        """The frame that registers best: it has detail, and is calm enough for an error of timing to matter little."""
        changes = self.changes.take(numbers[:, None] + np.arange(-1, 3), mode="clip").mean(1)
        details = self.details[numbers] - self.details[numbers].min() / 2
        return int(numbers[(details / np.sqrt(changes + changes.mean() + 1)).argmax()])

    def __len__(self) -> int:
        return len(self._shown)

    def _decode(self, number: int, halved: bool = False) -> Grey:
        jpeg = self._archive.read(f"{self._shown[number]}.jpg")
        smallest = {"min_width": -(-self.size[0] // 2), "min_height": -(-self.size[1] // 2)} if halved else {}
        grey: Grey = simplejpeg.decode_jpeg(jpeg, "GRAY", fastdct=True, **smallest)[..., 0]
        return grey
