"""Small operations on RGB pictures."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..core.errors import ShotlabError
from ..core.files import content_digest, digest
from ..core.limits import PICTURE_PIXELS
from .frames import Picture, fitted_size

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")


def resize(
    picture: Picture, width: int, height: int, box: tuple[float, ...] = (0, 0, 1, 1), sharp: bool = False
) -> Picture:
    """Scale the part inside `box`: left, top, right and bottom, as shares of the picture.

    Args:
        sharp: for a picture that has been scaled once already, and would otherwise be softened twice.
    """
    rows, columns = picture.shape[:2]
    part = box[0] * columns, box[1] * rows, box[2] * columns, box[3] * rows
    image = Image.fromarray(np.ascontiguousarray(picture))
    resampling = Image.Resampling.LANCZOS if sharp else Image.Resampling.BILINEAR
    return np.array(image.resize((width, height), resampling, part))


def to_jpeg(picture: Picture, quality: int = 80) -> bytes:
    """Encode a picture as a JPEG. Unlike Pillow, simplejpeg lets other threads run meanwhile."""
    jpeg: bytes = simplejpeg.encode_jpeg(np.ascontiguousarray(picture), quality, colorsubsampling="422")
    return jpeg


def pictures_digest(pictures: Iterable[Picture]) -> str:
    """A short name for these pixels."""
    return digest([(picture.shape, content_digest(picture.tobytes())) for picture in pictures])


def from_jpeg(jpeg: bytes) -> Picture:
    """A picture that `to_jpeg` wrote. Users' files go through `read_picture`."""
    picture: Picture = simplejpeg.decode_jpeg(jpeg)
    return picture


def colour_histogram(picture: Picture) -> NDArray[np.float32]:
    """(256,): the shares of 16 hues by 4 saturations by 4 values."""
    hue, saturation, value = np.asarray(Image.fromarray(picture).convert("HSV")).reshape(-1, 3).T
    bins = (hue & 0xF0) | (saturation >> 6 << 2) | (value >> 6)
    return (np.bincount(bins, minlength=256) / len(bins)).astype(np.float32)


def read_picture(path: Path, longest: int) -> Picture:
    """A picture file as a viewer shows it, on white if it is transparent, at most `longest` on a side."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=PICTURE_FORMATS) as image:
            if image.width * image.height > 2 * PICTURE_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (longest, longest))
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):  # 16 bits, which `convert` would clip
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            layer = upright.convert("RGBA")
    except Image.DecompressionBombError:
        raise ShotlabError(f"{path}: has more pixels than the limit. Scale it down.") from None
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "not a whole picture"
        raise ShotlabError(f"{path}: {cause}. Replace it or remove it.") from None
    layer.thumbnail((longest, longest))
    return np.array(Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB"))


def fit_within(picture: Picture, longest: int) -> Picture:
    """The picture, scaled up or down so that its longer side is `longest`."""
    return resize(picture, *fitted_size(picture.shape[1], picture.shape[0], longest, enlarge=True))
