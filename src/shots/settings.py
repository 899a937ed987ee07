"""What a user may set of the shot detector."""

from dataclasses import dataclass, field

from ..core.errors import ShotlabError
from ..video.frames import THUMBNAIL, Frame, Picture
from .boundaries import DEFAULT_SENSITIVITY
from .detector import ShotNet

Region = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the picture
LEAST_REGION_SIDE = 0.05


@dataclass(frozen=True)
class ShotSettings:
    """The shot detector's net, sensitivity and region. See `detect_shots`."""

    net: ShotNet = field(default_factory=ShotNet.shipped)
    sensitivity: float = DEFAULT_SENSITIVITY
    region: Region | None = None

    def __post_init__(self) -> None:
        if not 0 < self.sensitivity < 1:
            raise ShotlabError(
                f"A sensitivity of {self.sensitivity} does not exist. Give one between 0 and 1."
            )
        if self.region is not None and not _is_region(self.region):
            raise ShotlabError(
                f"The region {self.region} is no part of a picture. Give its left, top, right and bottom as "
                f"shares from 0 to 1, at least {LEAST_REGION_SIDE} apart, as in 0,0,1,0.8."
            )

    @property
    def key(self) -> object:
        return self.net.key, self.sensitivity, self.region

    def thumbnail_of(self, frame: Frame) -> Picture:
        if self.region is None:
            assert frame.thumbnail is not None
            return frame.thumbnail
        (left, top, right, bottom), (width, height) = self.region, THUMBNAIL
        columns, rows = round(width / (right - left)), round(height / (bottom - top))
        x, y = min(round(left * columns), columns - width), min(round(top * rows), rows - height)
        return frame.picture(columns, rows)[y : y + height, x : x + width].copy()


def _is_region(region: Region) -> bool:
    if len(region) != 4 or not all(0 <= share <= 1 for share in region):
        return False
    left, top, right, bottom = region
    return round(min(right - left, bottom - top), 6) >= LEAST_REGION_SIDE
